package cmd

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/printable"
	"wireproof/internal/settings"
	"wireproof/investigate"
	"wireproof/investigate/recheck"
	"wireproof/report/logs"
	"wireproof/run"
)

// recheckFlags are the test flags that a recheck takes. The log decides the others.
var recheckFlags = []string{
	"time", "bytes", "bitrate", "interval", "payload-file", "capture", "max-dumps", "connect-timeout", "stall-timeout",
}

type recheckOptions struct {
	clusterOptions
	dryRun bool
}

func newRecheckCommand(out *output) *cobra.Command {
	var o recheckOptions
	command := &cobra.Command{
		Use:   "recheck FILE|DIR...",
		Short: "Say whether the damage in a saved log is fixed",
		Long: "Send a saved run's traffic again, on the flows that were bad and on fresh ones,\n" +
			"until the old rate says that the fault would have shown. It first says what\n" +
			"that takes, and whom it dials. -t, -n and -b bound the whole.\n\n" +
			"It reaches the nodes as that run did, but runs no command and reads no file that\n" +
			"the log names: give flags such as --ssh-command and --token-file again.\n\n" +
			"Exit codes: 0 fixed or rerouted, 1 not fixed, 2 could not run, 3 not shown.",
		Example: "  wireproof recheck wireproof-dumps\n  wireproof recheck locate.jsonl --dry-run",
		RunE:    func(c *cobra.Command, args []string) error { return o.run(c.Context(), out, args) },
	}
	flags := command.Flags()
	flags.BoolVar(&o.dryRun, "dry-run", false, "say what it would take, and dial nobody")
	o.bindNodes(flags)
	o.bindReach(command)
	o.bindEnd(flags)
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	o.test.bind(all, recheck.UsualTime)
	for _, name := range recheckFlags {
		flags.AddFlag(all.Lookup(name))
	}
	flags.Lookup("time").Usage = "stop after `DUR`; a bare number is seconds, 0 is no limit " +
		"(default 1h, or none with -n)"
	flags.Lookup("bytes").Usage = "send at most `SIZE` payload bytes in all"
	flags.Lookup("nodes").Usage = "take the nodes' ssh users and labels from `FILE`"
	hide(flags, "dns")
	return command
}

func (o *recheckOptions) run(ctx context.Context, out *output, paths []string) error {
	if len(paths) == 0 {
		return seeHelp(o.command, errors.New("recheck takes a saved log, or a directory of dumps"))
	}
	var log recheck.Log
	sum, err := logs.Read(ctx, logs.InputsAt(paths), out.stdio.In, &log)
	if err != nil {
		return err
	}
	config := recheck.Config{Limits: o.test.test.Lasting(recheck.UsualTime)}
	if err := config.Limits.Validate(); err != nil {
		return err
	}
	if config.Damage, err = log.Damage(&sum.Summary); err != nil {
		return err
	}
	lines, err := o.adopt(config.Damage)
	if err != nil {
		return err
	}
	config.Command = printable.Command(slices.Concat([]string{"wireproof", "recheck"}, paths, o.givenArgs())...)
	if config.Subjects[0].InCluster() {
		return o.runCluster(ctx, out, config, lines)
	}
	hosts := lines[0].test.hosts
	job, err := o.jobFor(hosts[0])
	if err != nil {
		return err
	}
	if err := o.setTests(config, lines, job.Test.Via); err != nil {
		return err
	}
	if o.announce(out, hosts, config); o.dryRun {
		return nil
	}
	return o.perform(out, hosts, job, config.RunLink)
}

// givenArgs returns the flags that a repeated command needs, without their secrets.
func (o *recheckOptions) givenArgs() []string {
	return slices.Concat(o.nodeArgs(nil), o.reach.Args(), o.test.test.Args())
}

// adopt reads how each subject was tested, and takes over the way to reach its nodes. That must be one for all.
func (o *recheckOptions) adopt(damage *recheck.Damage) (all []loggedTest, _ error) {
	parsed := map[string]loggedLine{}
	for i, s := range damage.Subjects {
		for _, line := range []string{s.Origin, s.Command} {
			if _, known := parsed[line]; !known {
				var err error
				if parsed[line], err = parseLogged(line); err != nil {
					return nil, fmt.Errorf("the log's command %.200q: %w", line, err)
				}
			}
		}
		all = append(all, loggedTest{origin: parsed[s.Origin], test: parsed[s.Command]})
		first := damage.Subjects[0]
		if s.InCluster() != first.InCluster() || !all[i].origin.reachesAs(all[0].origin) ||
			!s.InCluster() && !slices.Equal(all[i].test.hosts, all[0].test.hosts) {
			return nil, hint.With(
				fmt.Errorf("the log has the damage of unrelated tests: %.200q and %.200q", first.Origin, s.Origin),
				"recheck one at a time; among dumps, each run has its own .events.jsonl")
		}
		if !s.InCluster() && len(all[i].test.hosts) == 0 {
			return nil, fmt.Errorf("the log's command %.200q names no receiver", s.Command)
		}
	}
	for _, line := range parsed {
		if err := line.demand(o.command.Flags()); err != nil {
			return nil, err
		}
	}
	return all, all[0].origin.lend(o.command.Flags())
}

// setTests gives each subject its old traffic, with the flags that are this command's own.
func (o *recheckOptions) setTests(config recheck.Config, lines []loggedTest, via settings.Via) error {
	own := slices.DeleteFunc(slices.Clone(recheckFlags), func(name string) bool {
		isTimeout := strings.HasSuffix(name, "-timeout")
		return name == "time" || name == "bytes" || name == "bitrate" || isTimeout && !o.command.Flags().Changed(name)
	})
	for i, s := range config.Subjects {
		s.Test = lines[i].traffic(via, config.Earlier).With(o.test.test, own...)
		if !s.Test.Bidir {
			s.Test.Reverse = s.Direction == event.Reverse
		}
		if err := s.Test.Validate(); err != nil {
			return fmt.Errorf("the log's command %.200q: %w", s.Command, err)
		}
	}
	return nil
}

// announce comes before any host is dialled, since the log may be anyone's.
func (o *recheckOptions) announce(out *output, hosts []string, config recheck.Config) {
	out.console = newConsole(out)
	for _, message := range []string{"hosts to reach: " + strings.Join(hosts, ", "), config.Plan()} {
		out.Emit(event.Stamp(&event.Notice{Message: message}))
	}
	out.queue.Flush()
}

func (o *recheckOptions) runCluster(
	ctx context.Context, out *output, config recheck.Config, lines []loggedTest,
) (err error) {
	if err := o.setTests(config, lines, settings.ViaTCP); err != nil {
		return err
	}
	var cluster investigate.Cluster
	if cluster.Job, err = o.test.job(); err != nil {
		return err
	}
	// These decide how the nodes are reached.
	cluster.Job.Test = cluster.Job.Test.With(config.Subjects[0].Test, "version4", "version6")
	var spellings []string
	if len(o.nodes.Files) > 0 {
		if spellings, err = o.addresses(ctx, out, nil, cluster.Job.Test); err != nil {
			return err
		}
	}
	for _, line := range lines {
		spellings = append(append(spellings, line.test.hosts...), line.origin.hosts...)
	}
	spellings = slices.Compact(spellings)
	hosts, pinNetworks := map[event.Node]string{}, o.ssh.KeepsAddresses() && !o.command.Flags().Changed("network")
	for _, s := range config.Subjects {
		for _, node := range []event.Node{s.Dialer, s.Listener} {
			if _, known := hosts[node]; known {
				continue
			}
			if hosts[node], err = o.address(o.hostOf(node, spellings)); err != nil {
				return err
			}
			cluster.Addresses = append(cluster.Addresses, hosts[node])
			// A few hosts may share a network that the whole cluster did not.
			if ip, err := netip.ParseAddr(node.WithoutPort().Address); err == nil && pinNetworks {
				o.ssh.Networks = append(o.ssh.Networks, netip.PrefixFrom(ip, ip.BitLen()).String())
			}
		}
		s.DialerHost, s.ListenerHost = hosts[s.Dialer], hosts[s.Listener]
	}
	if o.announce(out, cluster.Addresses, config); o.dryRun {
		return nil
	}
	return o.dial(out, func(end run.End) (*event.Summary, error) {
		cluster.Reach = o.reachNodes()
		return config.RunCluster(ctx, end, cluster)
	})
}

// hostOf is a running node's address. A node that is started has the name of its host, which
// the log or --nodes may spell with a user and a port.
func (o *recheckOptions) hostOf(node event.Node, spellings []string) string {
	if !o.ssh.Wanted() {
		return node.Address
	}
	if at := slices.IndexFunc(spellings, func(host string) bool { return fleet.NameOf(host) == node.Name }); at >= 0 {
		return spellings[at]
	}
	return node.Name
}
