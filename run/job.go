package run

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/printable"
	"wireproof/internal/settings"
	"wireproof/internal/tracer"
	"wireproof/run/udp"
	"wireproof/sender"
)

// Job is a test to run against a receiver.
type Job struct {
	// Address is the receiver's, as a command line gives it.
	Address string
	// Transport reaches the receiver; by default, TCP to Address.
	Transport transport.Dialer
	// Permits, if set, refuses a test that makes no sense on that transport.
	Permits func(settings.Test) error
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
	// OnOpened, if set, is called for each of the first data connections.
	OnOpened func(event.Flow)
	// OnStream, if set, is called for each data connection when the run has ended.
	OnStream func(control.StreamResult)
	// MaxTime is the --max-time of a receiver that dials for a mesh.
	MaxTime settings.Duration
	// FastPath says that the path is known not to be slow, so senders need not begin gently.
	FastPath bool
	// Injected names the damage that the caller itself puts on the path.
	Injected string
	// Inject, if set, is how it does that to datagrams.
	Inject udp.Injector
}

// NewID makes up a run id.
func NewID() string {
	var id [6]byte
	_, _ = rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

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
		Options: transport.Options{Family: j.Test.Family(), Bind: j.Test.Bind, Device: j.Test.BindDevice},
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
func (j Job) Target(token session.Token) tracer.Target {
	return tracer.Target{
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

// Dial runs a job as the client. It emits every event but the summary, which it
// returns. An error means that the test could not run. The end of ctx drains the run.
func Dial(ctx context.Context, end End, job Job) (*event.Summary, error) {
	summary, err := dialJob(ctx, end, job)
	if summary != nil && job.Parent == "" {
		summary.Setup = job.setup(summary)
	}
	return summary, err
}

func dialJob(ctx context.Context, end End, job Job) (*event.Summary, error) {
	job.Test = job.Test.Seeded()
	open := control.Open{
		Run: NewID(), Parent: job.Parent, Test: job.Test, FileSize: len(job.File), Injected: job.Injected,
		Address: job.Address, Command: job.Command(),
		Windowed: !job.FastPath && needsWindows(job.Test), Itemised: job.OnStream != nil,
	}
	if err := check(open, event.Forward); err != nil {
		return nil, err
	}
	if job.Permits != nil {
		if err := job.Permits(job.Test); err != nil {
			return nil, err
		}
	}
	if job.Ports != nil && len(job.Ports) != job.Test.Connections() {
		return nil, fmt.Errorf("%d source ports were given for %d connections", len(job.Ports), job.Test.Connections())
	}
	if runner, ok := job.Transport.(Runner); ok {
		return runner.Run(ctx, end, job, open)
	}
	c, err := dial(ctx, end, job, open, 0)
	if err != nil {
		return nil, err
	}
	summary, err := c.test(ctx)
	if err != nil || !job.Test.Reconnect {
		return summary, err
	}
	return reconnect(ctx, end, c, summary), nil
}

// check says why this host cannot take its part in a run, in which it sends in
// the outward direction.
func check(open control.Open, outward event.Direction) error {
	test, size, ids := open.Test, open.FileSize, open.Run+open.Parent
	if err := test.Validate(); err != nil {
		return err
	}
	if size < 0 || settings.Size(size) > settings.MaxPayloadFile || (size > 0) != (test.PayloadFile != "") {
		return fmt.Errorf("a payload file must have 1 byte to %v, not %d bytes", settings.MaxPayloadFile, size)
	}
	if _, err := hex.DecodeString(ids); err != nil || open.Run == "" || len(ids) > 64 {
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

func tuning(test settings.Test) transport.Tuning {
	return transport.Tuning{
		Window: int(test.Window), MSS: test.MSS, Congestion: test.Congestion,
		Nagle: test.Nagle, TrafficClass: test.TrafficClass(),
	}
}
