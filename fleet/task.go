package fleet

import (
	"context"
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/settings"
	"wireproof/internal/tracer"
	"wireproof/investigate/locate"
	"wireproof/investigate/triage"
	"wireproof/run"
)

func jobOf(t control.CommandLine) run.Job {
	return run.Job{Address: t.Address, Test: t.Test, File: t.File, Words: t.Words}
}

// Perform runs a command on this host, with or without ssh. It takes the address and the test from the job.
func Perform(ctx context.Context, end run.End, job run.Job, t control.CommandLine) (*event.Summary, error) {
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
