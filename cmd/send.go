package cmd

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"wireproof/internal/event"
	"wireproof/internal/launch"
	"wireproof/internal/run"
	"wireproof/internal/settings"
	"wireproof/internal/tracer"
)

type sendOptions struct{ dialOptions }

func newSendCommand(out *output) *cobra.Command {
	var o sendOptions
	command := &cobra.Command{
		Use:   "send HOST[:PORT]",
		Short: "Dial a receiver and test the path to it",
		Long: "Dial a running 'wireproof receive' and test the path to it. Every setting is\n" +
			"given here. Sizes count in 1024s and rates in 1000s.\n\n" + sshHelp + "\n\n" +
			settings.Help(),
		Example: "  wireproof send vm2\n  wireproof send --ssh vm1 vm2\n" +
			"  wireproof send vm2 -t 8h -b 1G --on-mismatch continue --log night.jsonl",
		Args: o.receiverArgs,
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Context(), out, args) },
	}
	flags := command.Flags()
	o.test.bind(flags, 10*time.Second)
	o.bindReach(command)
	o.bindEnd(flags)
	return command
}

func oneReceiver(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return seeHelp(command, errors.New(command.Name()+" takes one receiver, as HOST or HOST:PORT"))
	}
	return nil
}

func (o *sendOptions) run(ctx context.Context, out *output, args []string) error {
	job, err := o.jobFor(args[0])
	if err != nil {
		return err
	} else if o.ssh.Wanted() {
		return o.dialOverSSH(ctx, out, args, job, launch.Task{Routes: o.report.path != ""})
	}
	return o.dial(out, func(end run.End) (*event.Summary, error) {
		summary, err := run.Dial(ctx, end, job)
		if err == nil && o.report.path != "" {
			tracer.AddRoutes(ctx, job.Target(end.Token), summary)
		}
		return summary, err
	})
}
