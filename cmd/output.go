package cmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/spf13/pflag"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/report"
)

// output is where every command's events and verdict go.
type output struct {
	streams Streams
	// stdout is standard output; a failed write to it fails the command.
	stdout *watchedWriter
	// results is stdout, unless dumps have taken that over.
	results io.Writer
	json    bool
	logPath string
	logFile *os.File
	log     *watchedWriter
	// lastly, if set, writes a result that needs every event.
	lastly func() error

	mu      sync.Mutex
	sinks   []event.Sink
	console event.Sink
	queue   *report.Queue
	verdict event.Verdict
}

func newOutput(streams Streams) *output {
	stdout := &watchedWriter{name: "standard output", to: streams.Out}
	return &output{streams: streams, stdout: stdout, results: stdout, queue: report.NewQueue()}
}

func (o *output) bind(flags *pflag.FlagSet) {
	flags.BoolVarP(&o.json, "json", "J", false, "print events as JSON Lines")
	flags.StringVar(&o.logPath, "log", "", "append JSON events to `FILE` as they happen")
}

func (o *output) openLog() error {
	if o.logPath == "" {
		return nil
	}
	file, err := os.OpenFile(o.logPath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("--log: %w", err)
	}
	o.logFile, o.log = file, &watchedWriter{name: "the log", to: file}
	return nil
}

// isLog says whether path is the file of --log.
func (o *output) isLog(path string) bool {
	named, err := os.Stat(path)
	if err != nil || o.logFile == nil {
		return false
	}
	open, err := o.logFile.Stat()
	return err == nil && os.SameFile(named, open)
}

// add gives later events to sink as well, one at a time.
func (o *output) add(sink event.Sink) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sinks = append(o.sinks, sink)
}

// display is add for a sink that writes to a terminal, and so may block.
func (o *output) display(console event.Sink) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.console = console
}

// Emit gives a stamped event to the log and the added sinks now, and to the
// console and the --json results in order. Any goroutine may call it.
func (o *output) Emit(e event.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.log != nil {
		report.NewJSON(o.log).Emit(e)
	}
	for _, sink := range o.sinks {
		sink.Emit(e)
	}
	var slow []event.Sink
	if o.console != nil {
		slow = append(slow, o.console)
	}
	if o.json {
		slow = append(slow, report.NewJSON(o.results))
	}
	o.queue.Push(e, slow...)
}

// flush waits until everything emitted has been shown.
func (o *output) flush() { o.queue.Flush() }

// conclude sets the verdict that the process exits by.
func (o *output) conclude(verdict event.Verdict) {
	o.verdict = o.verdict.Worse(verdict)
}

func (o *output) fail(err error) {
	o.Emit(event.Stamp(&event.Error{Message: hint.Text(err)}))
	o.flush()
	printError(o.streams.Err, err)
}

// close reports the results that could not be written.
func (o *output) close() error {
	o.flush()
	err := o.stdout.failure()
	if o.lastly != nil {
		err = errors.Join(err, o.lastly())
	}
	if o.log != nil {
		err = errors.Join(err, o.log.failure(), o.logFile.Close())
	}
	return err
}

// watchedWriter remembers its first error, so that renderers need not.
type watchedWriter struct {
	name string
	to   io.Writer
	mu   sync.Mutex
	err  error
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n, err := w.to.Write(p)
	if err != nil && w.err == nil {
		w.err = fmt.Errorf("cannot write to %s: %w", w.name, err)
	}
	return n, err
}

func (w *watchedWriter) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}
