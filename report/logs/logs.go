// Package logs reads saved events and Trino logs into one report.
package logs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
	"wireproof/internal/hint"
	"wireproof/report/ledger"
	"wireproof/report/trino"
)

const (
	// drainTime is how long a pipe may go on after a signal: Ctrl-C reaches the
	// test that writes to it too, and its summary is still to come.
	drainTime = 5 * time.Second
	// memoryTarget has room for the pairs of a mesh of 1,000 nodes.
	memoryTarget = 200 << 20
)

var errInterrupted = errors.New("a signal stopped the reading")

// SpareMemory has the process collect garbage early once it is large, where it
// would otherwise let the heap double. Nothing fails for want of more.
func SpareMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryTarget)
	}
}

// Read goes through every input, whatever is wrong with one; "-" is stdin. It
// may return both a report and an error. The report is nil if there is no result.
// Each event that it finds goes to sink too.
func Read(ctx context.Context, inputs Inputs, stdin *os.File, sink event.Sink) (*ledger.Report, error) {
	r, unread := reader{events: ledger.New(), sink: sink}, inputs.unread
	var empty []string
	for _, err := range unread {
		r.events.Missing(err.Error())
	}
	for _, path := range inputs.Files {
		before := r.found + r.trino.Messages
		err := r.read(ctx, path, stdin)
		if err != nil {
			r.events.Missing(err.Error())
		}
		if errors.Is(err, errInterrupted) {
			r.interrupted = true
			break
		}
		unread = append(unread, err)
		if err == nil && r.found+r.trino.Messages == before {
			empty = append(empty, r.name)
		}
	}
	switch err := errors.Join(unread...); {
	case r.found > r.failures || r.trino.Messages > 0 || r.interrupted:
		return r.report(empty), err
	case err != nil:
		return nil, err
	case r.failures > 0:
		return nil, errors.New("the input holds no run, only an error: " + r.lastFailure)
	default:
		err = fmt.Errorf("no wireproof event and no Trino checksum failure in %s", strings.Join(empty, ", "))
		return nil, hint.With(err,
			"wireproof writes events with --json, --log FILE or --dump -; unpack a compressed log first")
	}
}

// reader is an eventlog.Handler.
type reader struct {
	events *ledger.Ledger
	sink   event.Sink
	trino  trino.Log
	// name is that of the input being read.
	name string
	// found counts events and damaged lines, and failures the error events.
	found, failures int
	lastFailure     string
	interrupted     bool
}

func (r *reader) report(empty []string) *ledger.Report {
	if r.trino.Messages > 0 {
		r.events.AddForeign(r.trino.Result())
	}
	// Most of a Trino cluster's logs have no failure, but a host that ran
	// wireproof and logged nothing is missing from the result.
	if r.found > 0 {
		for _, name := range empty {
			r.events.Missing(name + " holds no event")
		}
	}
	return r.events.Close()
}

func (r *reader) read(ctx context.Context, path string, file *os.File) (err error) {
	r.name = "standard input"
	if path != "-" {
		r.name = path
		file, err = os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	grace := drainTime
	if info.Mode().IsRegular() {
		grace = 0
	}
	defer r.trino.Flush()
	if err := readUntil(ctx, grace, file, r); err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	return nil
}

// readUntil gives up some time after ctx ends, even if a read is blocked.
func readUntil(ctx context.Context, grace time.Duration, file io.Reader, h eventlog.Handler) error {
	from, to := io.Pipe()
	defer func() { _ = from.Close() }()
	go func() {
		_, err := io.Copy(to, file)
		to.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, func() { to.CloseWithError(errInterrupted) }) })
	defer stop()
	return eventlog.Read(from, h)
}

func (r *reader) Emit(e event.Event) {
	r.found++
	if failure, ok := e.(*event.Error); ok {
		r.failures, r.lastFailure = r.failures+1, failure.Message
	}
	r.events.Emit(e)
	r.sink.Emit(e)
}

func (r *reader) Text(line []byte) { r.trino.Line(line) }

// Damaged rules out an intact result, since the line may have been a mismatch.
func (r *reader) Damaged(line int) {
	r.found++
	r.events.Missing(eventlog.EventTorn(line, r.name))
}
