package cmd

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"wireproof/internal/settings"
	"wireproof/run"
)

// testOptions are the flags of every command that asks for a test.
type testOptions struct {
	test settings.Test
	// usualTime applies without -t and -n.
	usualTime time.Duration
}

func (o *testOptions) bind(flags *pflag.FlagSet, usualTime time.Duration) {
	o.test, o.usualTime = settings.Default(), usualTime
	o.test.AddFlags(flags)
	flags.Lookup("time").Usage += fmt.Sprintf(" (default %v, or none with -n)", usualTime)
}

// job returns the test and its payload file, with no address yet.
func (o *testOptions) job() (job run.Job, err error) {
	job.Test = o.test.Lasting(o.usualTime)
	if err := job.Test.Validate(); err != nil {
		return job, err
	}
	job.File, err = job.Test.ReadPayload()
	return job, err
}
