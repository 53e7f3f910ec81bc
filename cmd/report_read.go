package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
	"wireproof/internal/phrase"
	"wireproof/report/ledger"
	"wireproof/report/trino"
)

// drainTime is how long a pipe may go on after a signal: Ctrl-C reaches the
// test that writes to it too, and its summary is still to come.
const drainTime = 5 * time.Second

var errInterrupted = errors.New("a signal stopped the reading")

// reportInput reads logs into a ledger. It is an eventlog.Handler.
type reportInput struct {
	out    *output
	events *ledger.Ledger
	trino  trino.Log

	name string
	// found counts events and damaged lines, and failures the error events.
	found, failures int
	lastFailure     string
	stopped         bool
}

// read goes through every input, whatever is wrong with one.
func (in *reportInput) read(ctx context.Context, paths []string) error {
	if len(paths) == 0 && isTerminal(in.out.streams.In) {
		return errors.New("nothing to report on\ngive a file from --log, or pipe in --json; see 'wireproof report --help'")
	} else if len(paths) == 0 {
		paths = []string{"-"}
	}
	var unread []error
	var empty []string
	for _, path := range paths {
		before := in.found + in.trino.Messages
		if err := in.readOne(ctx, path); err != nil {
			cause := phrase.Cause(err)
			in.events.Missing(cause)
			if errors.Is(err, errInterrupted) {
				in.stopped = true
				break
			}
			unread = append(unread, err)
		} else if in.found+in.trino.Messages == before {
			empty = append(empty, in.name)
		}
	}
	if len(unread) > 0 && !in.holdsResult() {
		return errors.Join(unread...)
	}
	return errors.Join(append(unread, in.finish(empty))...)
}

func (in *reportInput) holdsResult() bool {
	return in.found > in.failures || in.trino.Messages > 0 || in.stopped
}

func (in *reportInput) finish(empty []string) error {
	switch {
	case in.holdsResult():
	case in.failures > 0:
		return errors.New("the input holds no run, only an error: " + in.lastFailure)
	default:
		return fmt.Errorf("no wireproof event and no Trino checksum failure in %s\n"+
			"wireproof writes events with --json, --log FILE or --dump -; unpack a compressed log first", strings.Join(empty, ", "))
	}
	if in.trino.Messages > 0 {
		in.events.AddForeign(in.trino.Result())
	}
	// Most of a Trino cluster's logs have no failure, but a host that ran
	// wireproof and logged nothing is missing from the result.
	if in.found > 0 {
		for _, name := range empty {
			in.events.Missing(name + " holds no event")
		}
	}
	return nil
}

func (in *reportInput) readOne(ctx context.Context, path string) error {
	file := in.out.streams.In
	if in.name = "standard input"; path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = opened.Close() }()
		file, in.name = opened, path
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a directory\nname the files in it", in.name)
	case in.out.logFile != nil && sameFile(path, in.out.logFile):
		return fmt.Errorf("--log would append to the input %s", in.name)
	}
	grace := drainTime
	if info.Mode().IsRegular() {
		grace = 0
	}
	defer in.trino.Flush()
	if err := readUntil(ctx, grace, file, in); err != nil {
		return fmt.Errorf("%s: %w", in.name, err)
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

// Emit implements eventlog.Handler.
func (in *reportInput) Emit(e event.Event) {
	in.found++
	if failure, ok := e.(*event.Error); ok {
		in.failures, in.lastFailure = in.failures+1, failure.Message
	}
	in.events.Emit(e)
}

// Text implements eventlog.Handler.
func (in *reportInput) Text(line []byte) { in.trino.Line(line) }

// Damaged implements eventlog.Handler. The line may have been a mismatch.
func (in *reportInput) Damaged(line int) {
	in.found++
	in.events.Missing(fmt.Sprintf("the event on line %d of %s is cut off or damaged", line, in.name))
}
