package cmd

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"wireproof/cmd/endpoint"
	"wireproof/internal/event"
	"wireproof/internal/link/session"
	"wireproof/run/smoke"
)

type smokeOptions struct {
	test   testOptions
	node   nodeOptions
	report string
	fault  *faultOptions
}

func newSmokeCommand(out *output) *cobra.Command {
	var o smokeOptions
	command := &cobra.Command{
		Use:   "smoke",
		Short: "Run both ends here, over loopback",
		Long: "Run both ends in this process, over loopback, with send's flags. It tests this\n" +
			"host's TCP stack and no network. --inject shows what damage looks like.",
		Example: "  wireproof smoke\n  wireproof smoke --inject displaced --dump - | wireproof diff",
		Args:    cobra.NoArgs,
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(c.Context(), out) },
	}
	flags := command.Flags()
	o.test.bind(flags, 2*time.Second)
	o.node.bind(flags)
	bindReport(flags, &o.report)
	o.fault = bindInjection(flags)
	return command
}

func (o *smokeOptions) run(ctx context.Context, out *output) error {
	job, err := o.test.job()
	if err != nil {
		return err
	}
	if err := endpoint.PermitsOverTCP(job.Test); err != nil {
		return err
	}
	plan, err := o.fault.plan()
	if err != nil {
		return err
	}
	end, err := o.node.open(out, session.NewToken())
	if err != nil {
		return err
	}
	return out.summarise(o.report, func() (*event.Summary, error) { return smoke.Run(ctx, end, job, plan) })
}
