package cmd

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"wireproof/cmd/endpoint"
	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/link/session"
	"wireproof/run"
)

// dialOptions are the flags of the commands that dial receivers.
type dialOptions struct {
	test      testOptions
	node      nodeOptions
	tokenFile string
	report    string
	reach     endpoint.Options
	ssh       fleet.Options
	// command is the one that has these flags.
	command *cobra.Command
}

// receiverArgs takes one receiver, or with --ssh also the host that dials it.
func (o *dialOptions) receiverArgs(command *cobra.Command, args []string) error {
	switch {
	case !o.ssh.Wanted():
		return oneReceiver(command, args)
	case len(args) != 1 && len(args) != 2:
		return seeHelp(command, errors.New(command.Name()+" --ssh takes the host to dial, or two hosts: FROM and TO"))
	}
	return nil
}

func oneReceiver(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return seeHelp(command, errors.New(command.Name()+" takes one receiver, as HOST or HOST:PORT"))
	}
	return nil
}

// bind adds the flags of a command that dials one receiver.
func (o *dialOptions) bind(command *cobra.Command, usualTime time.Duration) {
	command.Args = o.receiverArgs
	o.test.bind(command.Flags(), usualTime)
	o.bindReach(command)
	o.bindEnd(command.Flags())
}

// hide keeps flags out of the help.
func hide(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.Lookup(name).Hidden = true
	}
}

// bindReach adds the flags that say how to reach a receiver.
func (o *dialOptions) bindReach(command *cobra.Command) {
	o.command = command
	o.reach.AddFlags(command.Flags())
	o.ssh.AddFlags(command.Flags())
}

// endpoint refuses the flags that make no sense on the way to address.
func (o *dialOptions) endpoint(address string) (endpoint.Endpoint, error) {
	return endpoint.Parse(o.command.Name(), address, o.reach, o.command.Flags().Changed)
}

// jobFor returns the test that the flags describe. With --ssh, fleet adds the receiver's address later.
func (o *dialOptions) jobFor(address string) (run.Job, error) {
	if o.ssh.Wanted() {
		return o.test.job()
	}
	receiver, err := o.endpoint(address)
	if err != nil {
		return run.Job{}, err
	}
	o.test.test = o.test.test.Over(receiver.Via(), o.command.Flags().Changed)
	job, err := o.test.job()
	if err == nil {
		err = receiver.Aim(&job)
	}
	job.Words = append(job.Words, o.tokenArgs()...)
	return job, err
}

// tokenArgs give a repeated command the same token.
func (o *dialOptions) tokenArgs() []string {
	if o.tokenFile == "" {
		return nil
	}
	return []string{"--token-file", o.tokenFile}
}

func (o *dialOptions) bindEnd(flags *pflag.FlagSet) {
	bindTokenFile(flags, &o.tokenFile)
	o.node.bind(flags)
	bindReport(flags, &o.report)
}

// perform aims a command at the last host. It dials from here, or with --ssh from the first of two hosts.
func (o *dialOptions) perform(out *output, hosts []string, job run.Job, command fleet.Command) error {
	ctx := o.command.Context()
	if !o.ssh.Wanted() {
		return o.dial(out, func(end run.End) (*event.Summary, error) { return command(ctx, fleet.Local{}, end, job) })
	}
	for _, host := range hosts {
		if err := o.destination(host); err != nil {
			return err
		}
	}
	return o.dial(out, func(end run.End) (*event.Summary, error) { return o.ssh.Run(ctx, end, job, hosts, command) })
}

// dial gives test this node's side of its runs, and publishes its summary.
func (o *dialOptions) dial(out *output, test func(run.End) (*event.Summary, error)) error {
	if err := o.checkSSH(out); err != nil {
		return err
	}
	token, err := session.ReadToken(o.tokenFile)
	if err != nil && !o.ssh.Wanted() {
		return err
	}
	end, err := o.node.open(out, token)
	if err != nil {
		return err
	}
	return out.summarise(o.report, func() (*event.Summary, error) { return test(end) })
}
