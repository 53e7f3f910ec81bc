package cmd

import (
	"strconv"

	"github.com/spf13/cobra"

	"wireproof/internal/settings"
	"wireproof/investigate/locate"
)

func newLocateCommand(out *output) *cobra.Command {
	var o dialOptions
	command := &cobra.Command{
		Use:   "locate HOST[:PORT]",
		Short: "Find the route and the hop that do the damage",
		Long: "Test many flows to a running 'wireproof receive', each held to one route, until\n" +
			"each is bad or clean. Then trace them, and name the hops that only bad flows\n" +
			"cross. It needs no root. -t and -n bound the whole search.\n\n" + sshHelp,
		Example: "  wireproof locate vm2\n  wireproof locate vm2 -R -t 5m --report ticket.html",
		RunE: func(_ *cobra.Command, args []string) error {
			if o.test.test.Time == settings.Unset {
				o.test.test.Time = settings.Duration(locate.UsualTime)
			}
			job, err := o.jobFor(args[0])
			if err != nil {
				return err
			}
			return o.perform(out, args, job, locate.Run)
		},
	}
	flags := command.Flags()
	o.bind(command, locate.UsualTime)
	o.test.test.Parallel = locate.UsualParallel
	parallel := flags.Lookup("parallel")
	parallel.Usage = "test `N` flows side by side, and 8 at least"
	parallel.DefValue = strconv.Itoa(locate.UsualParallel)
	flags.Lookup("time").Usage = "search for `DUR` at most; a bare number is seconds, 0 is until found (default 30s)"
	// These are accepted so that a send line needs no editing.
	hide(flags, "on-mismatch", "retries", "reconnect")
	return command
}
