package cmd

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"wireproof/internal/endpoint"
	"wireproof/internal/event"
	"wireproof/internal/launch"
	"wireproof/internal/run"
	"wireproof/internal/session"
)

// dialOptions are the flags of the commands that dial receivers.
type dialOptions struct {
	test      testOptions
	node      nodeOptions
	tokenFile string
	report    reportFile
	reach     endpoint.Options
	ssh       launch.Options
	// command is the one that has these flags.
	command *cobra.Command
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

// jobFor returns the test that the flags describe. With --ssh, launch adds the receiver's address later.
func (o *dialOptions) jobFor(address string) (run.Job, error) {
	job, err := o.test.job()
	if err != nil || o.ssh.Wanted() {
		return job, err
	}
	receiver, err := o.endpoint(address)
	if err == nil {
		err = receiver.Aim(&job)
	}
	return job, err
}

func (o *dialOptions) bindEnd(flags *pflag.FlagSet) {
	bindTokenFile(flags, &o.tokenFile)
	o.node.bind(flags)
	o.report.bind(flags)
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
	return summarise(out, &o.report, func() (*event.Summary, error) { return test(end) })
}

// summarise runs a test, and publishes its summary and any --report.
func summarise(out *output, report *reportFile, test func() (*event.Summary, error)) error {
	if err := report.open(out); err != nil {
		return err
	}
	// The report is written at exit, so that it has the error of a run that fails.
	out.lastly = report.write
	summary, err := test()
	if err != nil {
		return err
	}
	out.Emit(summary)
	out.conclude(summary.Verdict)
	return nil
}
