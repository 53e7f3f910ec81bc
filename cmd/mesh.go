package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"wireproof/internal/event"
	"wireproof/internal/printable"
	"wireproof/investigate/mesh"
	"wireproof/run"
)

type meshOptions struct {
	config mesh.Config
	dryRun bool
	// only is --node, as it was typed.
	only    string
	verdict string
	clusterOptions
}

func newMeshCommand(out *output) *cobra.Command {
	var o meshOptions
	command := &cobra.Command{
		Use:   "mesh [HOST[:PORT]...]",
		Short: "Test every pair of a cluster, and name the suspects",
		Long: "Have each running 'wireproof receive' send to each other one, and name the\n" +
			"suspects. N nodes take N-1 rounds, and -t and -b describe one pair. Without -b\n" +
			"or --concurrency, a mesh can fill every NIC involved.\n\n" +
			"With --ssh or --kube, nothing needs to run on the hosts beforehand.\n\n" +
			"With --node, only that node's pairs are tested, both ways, and the last line\n" +
			"is one sentence for a health check.",
		Example: "  wireproof mesh vm1 vm2 vm3\n  wireproof mesh --ssh vm1 vm2\n" +
			"  wireproof mesh --nodes cluster.txt -b 1G --repeat 10 --report mesh.html\n" +
			"  wireproof mesh --nodes cluster.txt --node vm9 --min-bytes 100M",
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Context(), out, args) },
	}
	flags := command.Flags()
	o.bindNodes(flags)
	o.bindReach(command)
	flags.IntVar(&o.config.Expect, "expect", 0, "with fewer than `N` nodes, the result is incomplete at best")
	flags.StringVar(&o.only, "node", "", "test only the pairs of `HOST`, with a sample of the others")
	flags.IntVar(&o.config.Rounds, "rounds", 0, fmt.Sprintf(
		"sample the pairs: run only `K` rounds, drawn at random; with --node, K peers (default %d)", mesh.UsualPeers))
	flags.Var(&o.config.MinBytes, "min-bytes", "a pair that verified less than `SIZE` is incomplete")
	flags.IntVar(&o.config.Repeat, "repeat", 1, "test the pairs `N` times over, and add up the passes")
	flags.IntVar(&o.config.Concurrency, "concurrency", 0, "run at most `N` pairs at once (default one for each node)")
	flags.BoolVar(&o.dryRun, "dry-run", false, "print the pairs, duration and load, and dial nobody")
	flags.StringVar(&o.verdict, "verdict", "",
		"write the summary's first 4 KiB to `FILE`, such as /dev/termination-log")
	o.test.bind(flags, 5*time.Second)
	o.bindEnd(flags)
	// These exist so that using one gets a reason, not "unknown flag".
	hide(flags, "bind", "name", "label", "proxy-command")
	return command
}

func (o *meshOptions) run(ctx context.Context, out *output, args []string) error {
	job, err := o.test.job()
	if err != nil {
		return err
	}
	if len(args) == 0 && !o.listsNodes() {
		return seeHelp(o.command, errors.New("mesh takes receivers as arguments, from --nodes FILE or from --dns NAME"))
	}
	config := o.config
	config.Test, config.File, config.DumpBytes = job.Test, job.File, int64(o.node.maxDumpBytes)
	config.Addresses, err = o.addresses(ctx, out, args, job.Test)
	if err != nil {
		return err
	}
	if o.command.Flags().Changed("node") {
		// An empty value, as from a variable that is not set, must not start a mesh of the whole cluster.
		config.Node, err = o.address(strings.TrimSpace(o.only))
		if err != nil {
			return fmt.Errorf("--node: %w", err)
		}
	}
	config.Command = printable.Command(
		slices.Concat([]string{"wireproof", "mesh"}, o.args(config.Addresses), job.Test.Args())...)
	config.Locate = o.locateWords
	if o.dryRun {
		plan, err := mesh.DryRun(config)
		if err == nil {
			out.console = newConsole(out)
			out.Emit(plan)
		}
		return err
	}
	return o.dial(out, func(end run.End) (*event.Summary, error) {
		if err := keepVerdict(out, o.verdict); err != nil {
			return nil, err
		}
		config.Reach = o.reachNodes()
		return mesh.Run(ctx, end, config)
	})
}

// locateWords begin the command that searches the hosts that were tested, and loads no others.
func (o *meshOptions) locateWords(hosts []string) []string {
	cluster := o.clusterOptions
	if o.only != "" {
		cluster.nodes = mesh.List{Given: hosts}
	}
	return slices.Concat([]string{"wireproof", "locate"}, cluster.nodeArgs(hosts))
}

// args returns the words that choose the nodes and the pairs.
func (o *meshOptions) args(addresses []string) []string {
	args := o.nodeArgs(addresses)
	if o.only != "" {
		args = append(args, "--node", o.only)
	}
	if o.config.MinBytes > 0 {
		args = append(args, "--min-bytes", o.config.MinBytes.String())
	}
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
