package cmd

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"wireproof/internal/run"
	"wireproof/internal/settings"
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

// job has the test and its payload file, and lacks an address.
func (o *testOptions) job() (run.Job, error) {
	job := run.Job{Test: o.test.Lasting(o.usualTime)}
	err := job.Test.Validate()
	if err != nil || job.Test.PayloadFile == "" {
		return job, err
	}
	job.File, err = readAtMost(job.Test.PayloadFile, int64(settings.MaxPayloadFile))
	if err != nil {
		return job, fmt.Errorf("--payload-file: %w", err)
	} else if len(job.File) == 0 {
		return job, fmt.Errorf("--payload-file: %s is empty", job.Test.PayloadFile)
	}
	return job, nil
}
