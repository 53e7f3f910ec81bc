package launch

import (
	"context"
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/locate"
	"wireproof/internal/printable"
	"wireproof/internal/run"
	"wireproof/internal/settings"
	"wireproof/internal/tracer"
	"wireproof/internal/triage"
)

// Task is a command that dials one receiver, in a form that another host can run.
type Task struct {
	// Command is send, triage or locate.
	Command string
	// These are as in run.Job.
	Address string
	Test    settings.Test
	File    []byte
	Words   []string
	// Routes has send trace them, for a report.
	Routes bool
	// These are as in triage.Config, with each overlay as it was typed.
	Budget         settings.Duration
	Overlays, Only []string
	Files          map[string][]byte
}

// start describes the task's run, for a summary in case that never begins.
func (t Task) start(dialer, listener event.Node) event.Start {
	return event.Start{
		Header: event.Header{Run: run.NewID()}, Dialer: dialer, Listener: listener, Directions: t.Test.Directions(),
		Command: printable.Command(slices.Concat(t.Words, t.Test.Args())...),
	}
}

func (t Task) run(ctx context.Context, end run.End) (*event.Summary, error) {
	job := run.Job{Address: t.Address, Test: t.Test, File: t.File, Words: t.Words}
	switch t.Command {
	case "send":
		summary, err := run.Dial(ctx, end, job)
		if err == nil && t.Routes {
			tracer.AddRoutes(ctx, job.Target(end.Token), summary)
		}
		return summary, err
	case "locate":
		return locate.Run(ctx, end, job)
	case "triage":
		config := triage.Config{Job: job, Dial: run.Dial, Budget: t.Budget, Only: t.Only, Files: t.Files}
		for _, text := range t.Overlays {
			custom, err := settings.ParseOverlay(text)
			if err != nil {
				return nil, err
			}
			config.Custom = append(config.Custom, custom)
		}
		return triage.Run(ctx, end, config)
	default:
		return nil, fmt.Errorf("this wireproof cannot run %s over ssh", t.Command)
	}
}
