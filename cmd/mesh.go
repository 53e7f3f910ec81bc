package cmd

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"wireproof/internal/event"
	"wireproof/internal/mesh"
	"wireproof/internal/printable"
	"wireproof/internal/run"
	"wireproof/internal/settings"
)

type meshOptions struct {
	nodes  meshNodes
	config mesh.Config
	dryRun bool
	dialOptions
}

func newMeshCommand(out *output) *cobra.Command {
	var o meshOptions
	command := &cobra.Command{
		Use:   "mesh [HOST[:PORT]...]",
		Short: "Test every directed pair of running receivers, and name the culprit",
		Long: "Have each running 'wireproof receive' send to each other one, and name the fewest\n" +
			"causes that explain the result. N nodes take N-1 rounds, in each of which every\n" +
			"node sends once and receives once. The test flags describe one pair. Without -b\n" +
			"or --concurrency, a mesh can fill every NIC involved.\n\n" + settings.Help(),
		Example: "  wireproof mesh vm1 vm2 vm3\n  wireproof mesh --nodes cluster.txt -b 1G --repeat 10 --report mesh.html",
		RunE:    func(c *cobra.Command, args []string) error { return o.run(c.Context(), out, args) },
	}
	flags := command.Flags()
	o.nodes.bind(flags)
	o.bindReach(command)
	flags.IntVar(&o.config.Expect, "expect", 0, "with fewer than `N` nodes, the result is incomplete at best")
	flags.IntVar(&o.config.Rounds, "rounds", 0, "sample the pairs: run only `K` rounds, drawn at random")
	flags.IntVar(&o.config.Repeat, "repeat", 1, "test the pairs `N` times over, and add up the passes")
	flags.IntVar(&o.config.Concurrency, "concurrency", 0, "run at most `N` pairs at once (default one for each node)")
	flags.BoolVar(&o.dryRun, "dry-run", false, "print the pairs, duration and load, and dial nobody")
	o.test.bind(flags, 5*time.Second)
	o.bindEnd(flags)
	// These are taken only to be refused with the reason.
	for _, name := range []string{"bind", "name", "label", "proxy-command"} {
		flags.Lookup(name).Hidden = true
	}
	return command
}

func (o *meshOptions) run(ctx context.Context, out *output, args []string) error {
	job, err := o.test.job()
	if err != nil {
		return err
	}
	if o.node.name != "" || len(o.node.labels) > 0 {
		return errors.New("--name and --label describe a node, and a mesh's coordinator is none\ngive them to each 'wireproof receive'")
	}
	config := o.config
	o.nodes.port, o.nodes.parse = o.reach.Port, o.endpoint
	config.Test, config.File, config.DumpBytes = job.Test, job.File, int64(o.node.maxDumpBytes)
	config.Command = printable.Command(slices.Concat([]string{"wireproof", "mesh"}, args, o.args(), job.Test.Args())...)
	if config.Addresses, err = o.nodes.addresses(ctx, out.streams.In, args, job.Test); err != nil {
		return err
	}
	if o.dryRun {
		plan, err := mesh.DryRun(config)
		if err == nil {
			out.display(console(out))
			out.Emit(plan)
		}
		return err
	}
	return o.dial(out, func(end run.End) (*event.Summary, error) { return mesh.Run(ctx, end, config) })
}

// args returns the flags that choose the nodes and the pairs.
func (o *meshOptions) args() []string {
	args := o.nodes.args()
	for _, flag := range []struct {
		name         string
		value, usual int
	}{
		{"--expect", o.config.Expect, 0}, {"--rounds", o.config.Rounds, 0},
		{"--repeat", o.config.Repeat, 1}, {"--concurrency", o.config.Concurrency, 0},
	} {
		if flag.value != flag.usual {
			args = append(args, flag.name, strconv.Itoa(flag.value))
		}
	}
	return args
}
