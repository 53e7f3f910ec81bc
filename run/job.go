// Package run is one test between two processes, for either end: Dial, and Server.
//
// Package core has what every run has, and three carriers move its frames: stream,
// udp and http. This package chooses among them, and joins the two ends of a
// run over a control channel (link.go). Over HTTP, requests do that too.
package run

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/printable"
	"wireproof/internal/settings"
	"wireproof/internal/trace"
	"wireproof/run/core"
	"wireproof/run/udp"
	"wireproof/sender"
)

// End is what one process brings to its runs.
type End = core.End

// FlowResult is what one data connection, or one flow of datagrams, verified.
type FlowResult = core.FlowResult

// Job is a test to run against a receiver.
type Job struct {
	// Address is the receiver's, as a command line gives it.
	Address string
	// Transport reaches the receiver; by default, TCP to Address.
	Transport transport.Dialer
	// Permits, if set, refuses a test that makes no sense on that transport.
	Permits func(settings.Test) error
	// TransportFor, if set, gives the transport as a test's flags have it, such as --http.
	TransportFor func(settings.Test) (transport.Dialer, error)
	// Test runs until ctx ends if it has no limit of its own.
	Test settings.Test
	// File holds the bytes of Test.PayloadFile.
	File []byte
	// Parent is the run id of the command that this job is part of.
	Parent string
	// Words begin the command line that repeats the job; by default "wireproof send ADDRESS".
	Words []string

	// Instance, if set, is the process that must answer. OnReached is called when one has.
	Instance  string
	OnReached func()
	// Ports, if set, has the source port of each connection, in place of --cport.
	Ports []int
	// KeepLabels lets the listener's connections keep the IPv6 flow labels that Linux draws for them, as some
	// routers hash nothing else. Their ports then no longer decide their routes. OnStream gives the labels.
	KeepLabels bool
	// OnOpened, if set, is called for each of the first data connections.
	OnOpened func(event.Flow)
	// OnStream, if set, is called for each data connection when the run has ended.
	OnStream func(FlowResult)
	// FastPath says that the path is known not to be slow, so senders need not begin gently.
	FastPath bool
	// Injected names the damage that the caller itself puts on the path.
	Injected string
	// Inject, if set, is how it does that to datagrams.
	Inject udp.Injector
}

// NewID makes up a run id.
func NewID() string { return core.NewID() }

// Command is the shell line that repeats the job.
func (j Job) Command() string { return printable.Command(slices.Concat(j.words(), j.Test.Args())...) }

func (j Job) words() []string {
	if j.Words == nil {
		return []string{"wireproof", "send", j.Address}
	}
	return j.Words
}

// Dialer is the way that the job's flags say to dial a control connection.
func (j Job) Dialer(token session.Token) session.Dialer {
	dialer := session.Dialer{
		Token: token, Transport: j.Transport, Timeout: j.Test.ConnectTimeout.Std(), First: j.Instance == "",
		Patience: j.Test.StallTimeout.Std(),
		Options:  transport.Options{Family: j.Test.Family(), Bind: j.Test.Bind, Device: j.Test.BindDevice},
	}
	if dialer.Transport == nil {
		dialer.Transport = transport.TCP(j.Address)
	}
	if ports := j.ports(); ports != nil {
		dialer.Reserved = func(port int) bool { return slices.Contains(ports, port) }
	}
	return dialer
}

// Pinned says whether the job chooses its source ports.
func (j Job) Pinned() bool { return j.ports() != nil }

// Target is what it takes to trace the job's flows.
func (j Job) Target(token session.Token) trace.Target {
	return trace.Target{
		Address: j.Address, Dialer: j.Dialer(token), Instance: j.Instance, Test: j.Test, Pinned: j.Pinned(),
	}
}

// ports is nil if the host chooses the source ports.
func (j Job) ports() (ports []int) {
	if j.Ports != nil || j.Test.ClientPort == 0 {
		return j.Ports
	}
	for i := range j.Test.Connections() {
		ports = append(ports, j.Test.ClientPort+i)
	}
	return ports
}

// check says why this host cannot take its part in a run, in which it sends in
// the outward direction.
func check(spec core.Spec, outward event.Direction) error {
	test, size, ids := spec.Test, spec.FileSize, spec.ID+spec.Parent
	if err := test.Validate(); err != nil {
		return err
	}
	if size < 0 || settings.Size(size) > settings.MaxPayloadFile || (size > 0) != (test.PayloadFile != "") {
		return fmt.Errorf("a payload file must have 1 byte to %v, not %d bytes", settings.MaxPayloadFile, size)
	}
	if _, err := hex.DecodeString(ids); err != nil || spec.ID == "" || len(ids) > 64 {
		return errors.New("the run id is malformed")
	}
	if slices.Contains(test.Directions(), outward) {
		if err := sender.Supports(test.Write); err != nil {
			return err
		}
	}
	return CheckDescriptors(test, 1)
}

// spareDescriptors are for the standard streams, the poller, logs and dumps.
const spareDescriptors = 24

// CheckDescriptors is for a process that holds the given number of a test's ends.
func CheckDescriptors(test settings.Test, ends int) error {
	need, limit := ends*test.Descriptors()+spareDescriptors, transport.DescriptorLimit()
	if need <= limit {
		return nil
	}
	err := fmt.Errorf("%d connections need %d file descriptors, and the limit is %d", test.Connections(), need, limit)
	return hint.With(err, "raise 'ulimit -n' or lower -P")
}
