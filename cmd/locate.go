package cmd

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"wireproof/internal/event"
	"wireproof/internal/launch"
	"wireproof/internal/locate"
	"wireproof/internal/run"
	"wireproof/internal/settings"
)

type locateOptions struct{ dialOptions }

func newLocateCommand(out *output) *cobra.Command {
	var o locateOptions
	command := &cobra.Command{
		Use:   "locate HOST[:PORT]",
		Short: "Find the route and the hop that do the damage",
		Long: "Test many flows to a running 'wireproof receive', each held to one route, until\n" +
			"each is bad or clean. Then trace them, and name the hops that only bad flows\n" +
			"cross. It takes send's flags and needs no root. -t and -n bound the whole search.\n\n" + sshHelp + "\n\n" +
			settings.Help(),
		Example: "  wireproof locate vm2\n  wireproof locate vm2 -R -t 5m --report ticket.html",
		Args:    o.receiverArgs,
		RunE:    func(c *cobra.Command, args []string) error { return o.run(c.Context(), out, args) },
	}
	flags := command.Flags()
	o.test.bind(flags, locate.UsualTime)
	o.bindReach(command)
	o.bindEnd(flags)
	o.test.test.Parallel = locate.UsualParallel
	parallel := flags.Lookup("parallel")
	parallel.Usage = "test `N` flows side by side, and 8 at least"
	parallel.DefValue = strconv.Itoa(locate.UsualParallel)
	flags.Lookup("time").Usage = "search for `DUR` at most; a bare number is seconds, 0 is until found (default 30s)"
	for _, name := range []string{"on-mismatch", "retries", "reconnect"} {
		// They are accepted so that a send line needs no editing.
		flags.Lookup(name).Hidden = true
	}
	return command
}

func (o *locateOptions) run(ctx context.Context, out *output, args []string) error {
	if o.test.test.Time == settings.Unset {
		o.test.test.Time = settings.Duration(locate.UsualTime)
	}
	job, err := o.jobFor(args[0])
	if err != nil {
		return err
	} else if o.ssh.Wanted() {
		return o.dialOverSSH(ctx, out, args, job, launch.Task{})
	}
	return o.dial(out, func(end run.End) (*event.Summary, error) { return locate.Run(ctx, end, job) })
}
