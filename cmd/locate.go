package cmd

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/investigate/locate"
	"wireproof/run"
)

// locateOptions take a cluster as a mesh does.
type locateOptions struct{ clusterOptions }

func newLocateCommand(out *output) *cobra.Command {
	var o locateOptions
	command := &cobra.Command{
		Use:   "locate HOST[:PORT]...",
		Short: "Find the node, the route or the hop that does the damage",
		Long: "Test and trace many flows until it is sure where the damage happens. With one\n" +
			"host it searches the path to it, and with more it searches between them. It\n" +
			"needs no root. -t, -n and -b bound the whole search.\n\n" +
			"With --ssh or --kube, nothing needs to run on the hosts beforehand. Given\n" +
			"exactly two ssh hosts, it searches the path from the first to the second.",
		Example: "  wireproof locate vm2 -R -t 5m\n  wireproof locate --ssh db1 db2 db3 db4 --report ticket.zip",
		RunE:    func(_ *cobra.Command, args []string) error { return o.run(out, args) },
	}
	flags := command.Flags()
	o.bind(command, locate.UsualTime)
	o.bindNodes(flags)
	command.Args = nil
	o.test.test.Parallel = locate.UsualParallel
	parallel := flags.Lookup("parallel")
	parallel.Usage = "test `N` flows of a pair side by side: 8 at least, and in a cluster by default"
	parallel.DefValue = strconv.Itoa(locate.UsualParallel)
	flags.Lookup("time").Usage = "search for `DUR` at most; a bare number is seconds, 0 is until found (default 30s)"
	// These are accepted so that a send line needs no editing.
	hide(flags, "on-mismatch", "retries", "reconnect")
	return command
}

func (o *locateOptions) run(out *output, args []string) error {
	test := &o.test.test
	if test.Time == settings.Unset {
		test.Time = settings.Duration(locate.UsualTime)
	}
	test.Capture = test.Capture || o.ssh.Sudo && !o.command.Flags().Changed("capture")
	switch {
	case o.listsNodes() || len(args) > 2 || len(args) == 2 && !o.ssh.Wanted():
		return o.searchCluster(out, args)
	case len(args) == 0:
		return seeHelp(o.command, errors.New("locate takes one receiver as HOST or HOST:PORT, or those of a cluster"))
	}
	job, err := o.jobFor(args[0])
	if err != nil {
		return err
	}
	return o.perform(out, args, job, locate.Run)
}

func (o *locateOptions) searchCluster(out *output, args []string) (err error) {
	ctx, flags := o.command.Context(), o.command.Flags()
	if !flags.Changed("parallel") {
		o.test.test.Parallel = locate.MinFlows
	}
	// Every pair is searched both ways.
	o.test.test.Reverse, o.test.test.Bidir = false, false
	var cluster locate.Cluster
	if cluster.Job, err = o.test.job(); err != nil {
		return err
	}
	if cluster.Addresses, err = o.addresses(ctx, out, args, cluster.Job.Test); err != nil {
		return err
	}
	cluster.Words = o.nodeArgs(cluster.Addresses)
	return o.dial(out, func(end run.End) (*event.Summary, error) {
		cluster.Reach = o.reachNodes()
		summary, err := cluster.Run(ctx, end)
		if err == nil && summary.Verdict == event.Corrupt && o.ssh.InKube() && !o.ssh.HostNetwork {
			// A pod cannot see whether its node wraps its packets.
			summary.Notes = append(summary.Notes, "If the pods' network is an overlay, it hides the routers under it. "+
				"Search the nodes' own network next: "+summary.Command+" --host-network")
		}
		return summary, err
	})
}
