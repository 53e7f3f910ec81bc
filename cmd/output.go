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
	stdio Stdio
	// stdout is standard output; a failed write to it fails the command.
	stdout *watchedWriter
	// results is stdout, unless dumps have taken that over.
	results io.Writer
	json    bool
	logPath string
	logFile *os.File
	log     *watchedWriter
	// report is written at exit, so that it has the error of a run that fails.
	report *report.File
	// console, if there is one, is set before the first event.
	console *report.Console
	// queue leads to show, which may block.
	queue   *report.Queue
	verdict event.Verdict

	mu    sync.Mutex
	sinks []event.Sink
}

func newOutput(stdio Stdio) *output {
	stdout := &watchedWriter{name: "standard output", to: stdio.Out}
	o := &output{stdio: stdio, stdout: stdout, results: stdout}
	o.queue = report.NewQueue(event.SinkFunc(o.show))
	return o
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

// Emit gives a stamped event to the log and the added sinks now, and to the
// console and the --json results in order. Any goroutine may call it.
func (o *output) Emit(e event.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.log != nil {
		_ = report.WriteJSON(o.log, e) // the log keeps the error
	}
	for _, sink := range o.sinks {
		sink.Emit(e)
	}
	o.queue.Emit(e)
}

func (o *output) show(e event.Event) {
	if o.console != nil {
		o.console.Emit(e)
	}
	if o.json {
		_ = report.WriteJSON(o.results, e)
	}
}

// summarise runs a test, and publishes its summary and any --report.
func (o *output) summarise(reportPath string, test func() (*event.Summary, error)) (err error) {
	if o.isLog(reportPath) {
		return errors.New("--report would overwrite the file of --log")
	} else if reportPath != "" {
		o.report, err = report.Create(reportPath)
		if err != nil {
			return fmt.Errorf("--report: %w", err)
		}
		o.add(o.report)
	}
	summary, err := test()
	if err != nil {
		return err
	}
	o.Emit(summary)
	o.conclude(summary.Verdict)
	return nil
}

// conclude sets the verdict that the process exits by.
func (o *output) conclude(verdict event.Verdict) {
	o.verdict = o.verdict.Worse(verdict)
}

func (o *output) fail(err error) {
	o.Emit(event.Stamp(&event.Error{Message: hint.Text(err)}))
	o.queue.Flush()
	printError(o.stdio.Err, err)
}

// close reports the results that could not be written.
func (o *output) close() error {
	o.queue.Flush()
	err := o.stdout.failure()
	if o.report != nil {
		if unwritten := o.report.Close(); unwritten != nil {
			err = errors.Join(err, fmt.Errorf("--report: %w", unwritten))
		}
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
