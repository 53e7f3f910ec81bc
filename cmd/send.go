package cmd

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/trace"
	"wireproof/run"
)

func newSendCommand(out *output) *cobra.Command {
	var o dialOptions
	command := &cobra.Command{
		Use:   "send HOST[:PORT]",
		Short: "Dial a receiver and test the path to it",
		Long: "Dial a running 'wireproof receive' and test the path to it. Every setting is\n" +
			"given here. Sizes count in 1024s and rates in 1000s.\n\n" + sshHelp,
		Example: "  wireproof send vm2\n  wireproof send --ssh vm1 vm2\n" +
			"  wireproof send vm2 -t 8h -b 1G --on-mismatch continue --log night.jsonl",
		RunE: func(_ *cobra.Command, args []string) error {
			job, err := o.jobFor(args[0])
			if err != nil {
				return err
			}
			return o.perform(out, args, job, o.send)
		},
	}
	o.bind(command, 10*time.Second)
	return command
}

// send makes one run. For a report, it then traces the damaged connections.
func (o *dialOptions) send(ctx context.Context, runner fleet.Runner, end run.End, job run.Job) (*event.Summary, error) {
	summary, err := runner.Run(ctx, end, job)
	if err == nil && o.report != "" && ctx.Err() == nil {
		trace.AddRoutes(summary, func(flows []event.Flow) ([]event.TracedFlow, error) {
			return runner.Routes(ctx, end, job, flows)
		})
	}
	return summary, err
}
