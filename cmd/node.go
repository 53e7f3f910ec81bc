package cmd

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/pflag"

	"wireproof/internal/event"
	"wireproof/internal/link/session"
	"wireproof/internal/settings"
	"wireproof/mirror"
	"wireproof/receiver/evidence"
	"wireproof/report"
	"wireproof/run"
)

// nodeOptions are the flags of every command that takes part in runs.
type nodeOptions struct {
	name         string
	labels       []string
	dump         string
	maxDumpBytes settings.Size
}

func (o *nodeOptions) bind(flags *pflag.FlagSet) {
	o.maxDumpBytes = 1 << 30
	flags.StringVar(&o.name, "name", "", "this node's `NAME` in reports (default the host name)")
	flags.StringArrayVar(&o.labels, "label", nil,
		"record `KEY=VALUE`, such as zone=b, with this node's facts; repeatable")
	flags.StringVar(&o.dump, "dump", "wireproof-dumps", "keep evidence in `DIR`; - is standard output")
	flags.Var(&o.maxDumpBytes, "max-dump-bytes", "let the dumps in that directory take at most `SIZE`")
}

func bindTokenFile(flags *pflag.FlagSet, path *string) {
	flags.StringVar(path, "token-file", "", "read the shared token from `FILE`, not from "+session.TokenVariable)
}

func bindReport(flags *pflag.FlagSet, path *string) {
	flags.StringVar(path, "report", "", "also write a report to `FILE`: .html, .zip, .xml (JUnit), .json or .txt")
}

// open sets up the console and the dumps, and returns this node's side of a run.
func (o *nodeOptions) open(out *output, token session.Token) (run.End, error) {
	end := run.End{Name: o.name, Token: token, Events: out}
	if end.Name == "" {
		end.Name, _ = os.Hostname()
	}
	if err := settings.CheckName(end.Name); err != nil {
		return end, err
	}
	if o.dump == "" {
		return end, errors.New("--dump needs a directory, or - for standard output")
	}
	end.Dumps = o.store(out)
	out.console = newConsole(out)
	var err error
	end.Labels, err = settings.ParseLabels(o.labels)
	return end, err
}

func (o *nodeOptions) store(out *output) *evidence.Directory {
	store := &evidence.Directory{Dir: o.dump, Fallback: out.stderr, MaxBytes: int64(o.maxDumpBytes)}
	store.Warn = func(message string) { out.Emit(event.Stamp(&event.Notice{Message: message})) }
	if o.dump == "-" {
		store.Dir, store.Stream, out.results = "", out.stdout, out.stderr
		out.add(event.SinkFunc(func(e event.Event) {
			if summary, ok := e.(*event.Summary); ok {
				_ = mirror.WriteVerdict(out.stdout, summary) // stdout keeps the error
			}
		}))
	} else {
		out.journal = evidence.NewJournal(store, report.WriteJSON)
	}
	return store
}

func newConsole(out *output) *report.Console {
	results, style, progress := out.results, styleFor(out.stdio.Out), styleFor(out.stdio.Err)
	dumping := results == io.Writer(out.stderr)
	if out.json && (dumping || style.Terminal) || dumping && style.Terminal {
		// JSON or dumps on the same terminal would be written over the bar.
		progress.Terminal = false
	}
	if dumping {
		style = progress
	}
	if out.json {
		results = io.Discard
	}
	c := report.NewConsole(results, style, out.stderr, progress)
	c.Log = out.logPath
	return c
}
