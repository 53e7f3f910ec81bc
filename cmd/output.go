package cmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/receiver/evidence"
	"wireproof/report"
)

// output is where every command's events and verdict go.
type output struct {
	stdio Stdio
	// stdout is standard output; a failed write to it fails the command.
	stdout *stream
	stderr *stream
	// results is stdout, unless dumps have taken that over.
	results io.Writer
	json    bool
	logPath string
	logFile *os.File
	log     *stream
	// report is written at exit, so that it has the error of a run that fails.
	report *report.File
	// console and journal, if there are any, are set before the first event.
	console *report.Console
	journal *evidence.Journal
	// view, if set, stands before the console.
	view event.Sink
	// queue leads to show, which may block.
	queue   *report.Queue
	verdict event.Verdict

	mu    sync.Mutex
	sinks []event.Sink
}

// newOutput stops waiting for a blocked standard stream once terminated is closed.
func newOutput(stdio Stdio, terminated <-chan struct{}) *output {
	stdout := &stream{name: "standard output", to: stdio.Out, terminated: terminated}
	stderr := &stream{name: "standard error", to: stdio.Err, terminated: terminated}
	o := &output{stdio: stdio, stdout: stdout, stderr: stderr, results: stdout}
	o.queue = report.NewQueue(event.SinkFunc(o.show))
	return o
}

func (o *output) bind(flags *pflag.FlagSet) {
	flags.BoolVarP(&o.json, "json", "J", false, "print events as JSON Lines")
	flags.StringVar(&o.logPath, "log", "", "append JSON events to `FILE` as they happen")
}

// open starts the log, unless some output of the command would spoil one of its other files.
func (o *output) open(command *cobra.Command, args []string) error {
	if o.logPath == "" {
		return checkFiles(command, args, o.stdio.In)
	}
	// The log must exist to be recognised under another name.
	file, err := os.OpenFile(o.logPath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("--log: %w", err)
	}
	if err := checkFiles(command, args, o.stdio.In); err != nil {
		return errors.Join(err, file.Close())
	}
	o.logFile, o.log = file, &stream{name: "the log", to: file}
	return nil
}

// add gives later events to sink as well, one at a time.
func (o *output) add(sink event.Sink) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sinks = append(o.sinks, sink)
}

// Emit gives a stamped event to the journal, the log and the added sinks now, and
// to the console and the --json results in order. Any goroutine may call it.
func (o *output) Emit(e event.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.journal != nil {
		kept, err := o.journal.Add(e)
		if err != nil {
			o.publish(event.Stamp(&event.Notice{Message: err.Error()}))
		}
		if summary, ok := e.(*event.Summary); ok && kept != "" {
			own := *summary
			own.Kept, e = kept, &own
		}
	}
	o.publish(e)
}

func (o *output) publish(e event.Event) {
	if o.log != nil {
		_ = report.WriteJSON(o.log, e) // the log keeps the error
	}
	for _, sink := range o.sinks {
		sink.Emit(e)
	}
	o.queue.Emit(e)
}

func (o *output) show(e event.Event) {
	if o.view != nil {
		o.view.Emit(e)
	} else if o.console != nil {
		o.console.Emit(e)
	}
	if o.json {
		_ = report.WriteJSON(o.results, e)
	}
}

// summarise runs a test, and publishes its summary and any --report.
func (o *output) summarise(reportPath string, test func() (*event.Summary, error)) (err error) {
	if reportPath != "" {
		o.report, err = report.Create(reportPath)
		if err != nil {
			return fmt.Errorf("--report: %w", err)
		}
		o.add(o.report)
		if format, _ := report.FormatOf(reportPath); format == report.FormatHTML || format == report.FormatZip {
			o.console.Ticket = reportPath
		}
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
	printError(o.stderr, err)
}

// close reports the results that could not be written. A reader that has left, as head does, wanted no more.
func (o *output) close() error {
	o.queue.Flush()
	err := o.stdout.failure()
	if isBrokenPipe(err) {
		err = nil
	}
	if o.report != nil {
		if unwritten := o.report.Close(); unwritten != nil {
			err = errors.Join(err, fmt.Errorf("--report: %w", unwritten))
		}
	}
	if o.journal != nil {
		o.mu.Lock()
		err = errors.Join(err, o.journal.Close())
		o.mu.Unlock()
	}
	if o.log != nil {
		err = errors.Join(err, o.log.failure(), o.logFile.Close())
	}
	return err
}
