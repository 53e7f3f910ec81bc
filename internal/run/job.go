package run

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/printable"
	"wireproof/internal/session"
	"wireproof/internal/settings"
	"wireproof/sender"
)

// Job is a test to run against a receiver.
type Job struct {
	// Address is the receiver's host:port.
	Address string
	// Test runs until ctx ends if it has no limit of its own.
	Test settings.Test
	// File holds the bytes of Test.PayloadFile.
	File []byte
	// Parent is the run id of the mesh or triage that this job is part of.
	Parent string
	// Injected names the damage that the caller itself puts on the path.
	Injected string
	// Words begin the command line that repeats the job; by default
	// "wireproof send ADDRESS".
	Words []string
}

// NewID makes up a run id.
func NewID() string {
	var id [6]byte
	_, _ = rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// Command is the shell line that repeats the job.
func (j Job) Command() string {
	words := j.Words
	if words == nil {
		words = []string{"wireproof", "send", j.Address}
	}
	return printable.Command(slices.Concat(words, j.Test.Args())...)
}

// Dial runs a job as the dialling side. It emits every event but the summary,
// which it returns. An error means that the test could not run. The end of ctx
// drains the run.
func Dial(ctx context.Context, end End, job Job) (*event.Summary, error) {
	job.Test = job.Test.Seeded()
	open := opening{
		Run: NewID(), Parent: job.Parent, Test: job.Test, FileSize: len(job.File), Injected: job.Injected, Command: job.Command(),
	}
	if err := open.check(event.Forward); err != nil {
		return nil, err
	}
	d := &dialler{end: end, address: job.Address, file: job.File}
	summary, err := d.runLeg(ctx, open)
	if err != nil {
		return nil, err
	}
	if job.Test.Reconnect {
		d.reconnect(ctx, open, summary)
	}
	return event.Stamp(summary), nil
}

// spareDescriptors are for the standard streams, the poller, logs and dumps.
const spareDescriptors = 24

// check says why this host cannot take its part in a run, in which it sends in
// the outward direction.
func (o opening) check(outward event.Direction) error {
	if err := o.Test.Validate(); err != nil {
		return err
	}
	if o.FileSize < 0 || settings.Size(o.FileSize) > settings.MaxPayloadFile || (o.FileSize > 0) != (o.Test.PayloadFile != "") {
		return fmt.Errorf("a payload file must have 1 byte to %v, not %d bytes", settings.MaxPayloadFile, o.FileSize)
	}
	if _, err := hex.DecodeString(o.Run + o.Parent); err != nil || o.Run == "" || len(o.Run+o.Parent) > 64 {
		return errors.New("the run id is malformed")
	}
	if slices.Contains(o.Test.Directions(), outward) {
		if err := sender.Supports(o.Test.Write); err != nil {
			return err
		}
	}
	return checkDescriptors(o.Test, 1)
}

// checkDescriptors is for a process that holds the given number of a test's ends.
func checkDescriptors(test settings.Test, ends int) error {
	if need, limit := ends*test.Descriptors()+spareDescriptors, session.DescriptorLimit(); need > limit {
		return fmt.Errorf("%d connections need %d file descriptors, and the limit is %d\nraise 'ulimit -n' or lower -P", test.Lanes(), need, limit)
	}
	return nil
}

func socketOptions(test settings.Test) session.Options {
	return session.Options{Window: int(test.Window), MSS: test.MSS, Congestion: test.Congestion}
}
