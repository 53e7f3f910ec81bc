package cmd

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"wireproof/internal/event"
	"wireproof/internal/run"
	"wireproof/internal/settings"
	"wireproof/internal/transport"
)

type sendOptions struct {
	dialOptions
	port int
}

func newSendCommand(out *output) *cobra.Command {
	var o sendOptions
	command := &cobra.Command{
		Use:   "send HOST[:PORT]",
		Short: "Dial a receiver and test the path to it",
		Long: "Dial a running 'wireproof receive' and test the path to it. Every setting is\n" +
			"given here. Sizes count in 1024s and rates in 1000s.\n\n" + settings.Help(),
		Example: "  wireproof send vm2\n  wireproof send vm2 -t 8h -b 1G --on-mismatch continue --log night.jsonl",
		Args:    oneReceiver,
		RunE:    func(c *cobra.Command, args []string) error { return o.run(c.Context(), out, args[0]) },
	}
	flags := command.Flags()
	o.test.bind(flags, 10*time.Second)
	flags.IntVarP(&o.port, "port", "p", transport.DefaultPort, "the receiver's port `N`, unless the address has one")
	o.bindEnd(flags)
	return command
}

func oneReceiver(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New(command.Name() + " takes one receiver, as HOST or HOST:PORT\nsee '" + command.CommandPath() + " --help'")
	}
	return nil
}

func (o *sendOptions) run(ctx context.Context, out *output, address string) error {
	job, err := o.test.job()
	if err != nil {
		return err
	}
	if job.Address, err = transport.Target(address, o.port); err != nil {
		return err
	}
	return o.dial(out, func(end run.End) (*event.Summary, error) { return run.Dial(ctx, end, job) })
}
