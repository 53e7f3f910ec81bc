package cmd

import (
	"github.com/spf13/pflag"

	"wireproof/internal/event"
	"wireproof/internal/run"
)

// dialOptions are the flags of the commands that dial receivers.
type dialOptions struct {
	test   testOptions
	node   nodeOptions
	token  tokenOptions
	report reportFile
}

func (o *dialOptions) bindEnd(flags *pflag.FlagSet) {
	o.token.bind(flags)
	o.node.bind(flags)
	o.report.bind(flags)
}

// dial gives test this node's side of its runs, and publishes its summary.
func (o *dialOptions) dial(out *output, test func(run.End) (*event.Summary, error)) error {
	token, err := o.token.read()
	if err != nil {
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
	// Last of all, so that a run that fails is in the report too.
	out.lastly = report.write
	summary, err := test()
	if err != nil {
		return err
	}
	out.Emit(summary)
	out.conclude(summary.Verdict)
	return nil
}
