// Package core is what every test has at either end, whatever carries its frames:
// the clock, the ledger, faults, retries, intervals and the summary. The carriers
// are packages stream, udp and http.
package core

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"wireproof/internal/event"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/internal/phrase"
	"wireproof/internal/printable"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
)

// End is what one process brings to its runs.
type End struct {
	Name   string
	Labels event.Labels
	Token  session.Token
	// Events is called from many goroutines.
	Events event.Sink
	Dumps  evidence.Store
}

// Spec is a run as its dialler proposes it.
type Spec struct {
	ID, Parent string
	// Reconnects counts the times that --reconnect has dialled anew.
	Reconnects int `json:",omitempty"`
	Test       settings.Test
	// FastPath says that the path is known not to be slow, so senders need not begin gently.
	FastPath bool `json:",omitempty"`
	// KeepLabels lets the listener's pinned connections keep their IPv6 flow labels.
	KeepLabels bool `json:",omitempty"`
	// Itemised asks for a FlowResult of each connection.
	Itemised bool `json:",omitempty"`
	// FileSize is the size of the payload file.
	FileSize int    `json:",omitempty"`
	Injected string `json:",omitempty"`
	// Address is what was dialled. Command is the shell line that repeats the run, and begins with Words.
	Address, Command string
	Words            []string
	Dialer           Greeting
}

// CommandFor is the shell line of another test over the same path.
func (s *Spec) CommandFor(test settings.Test) string {
	return printable.Command(slices.Concat(s.Words, test.Args())...)
}

// NewID makes up the id of a run or a process.
func NewID() string {
	var id [6]byte
	_, _ = rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// Carrier moves a run's frames. The dialler opens and drives it, and the listener's follows.
type Carrier interface {
	// Open makes the first connections. It gives up when the run is stopping.
	Open() error
	// Carry returns when the test's bytes are sent, or the run is stopping and has drained.
	Carry()
	// Close returns, at either end, when the carrier's counts are final.
	Close()
}

// Run is one end of a test. Any goroutine may call it.
type Run struct {
	Spec
	*State
	*Ledger
	Role     event.Role
	Local    *Local
	Payloads *Payloads
	Faults   *evidence.Pipeline
	// Forward tells a peer of a fault that this end has found and stored.
	Forward func(*Peer, *evidence.Fault)
	// AskFacts, if set, returns the peer's facts as they are now, or nil.
	AskFacts func() *event.Host

	events     event.Sink
	intervals  intervals
	background sync.WaitGroup
}

// New takes the payload file at the end that has it, and the listener's socket if the run has only one.
func New(end End, spec Spec, local *Local, file []byte, listener event.Socket) *Run {
	r := &Run{Spec: spec, State: newState(), Ledger: newLedger(spec), Role: local.role, Local: local}
	r.events = end.Events
	r.Payloads = newPayloads(spec, file, spec.Dialer.Socket, listener)
	r.Faults = evidence.NewPipeline(end.Dumps, r, spec.Test.MaxDumps)
	r.intervals.ticks = make(chan time.Duration, 1)
	return r
}

// Emit publishes an event as the run's.
func (r *Run) Emit(e event.Event) {
	e.Head().Run, e.Head().Parent = r.ID, r.Parent
	r.events.Emit(event.Stamp(e))
}

// Outward is the direction of what this end sends.
func (r *Run) Outward() event.Direction {
	if r.Role == event.Dialer {
		return event.Forward
	}
	return event.Reverse
}

// Inward is the direction of what this end verifies.
func (r *Run) Inward() event.Direction { return r.Outward().Opposite() }

// Tests says whether data flows in a direction.
func (r *Run) Tests(direction event.Direction) bool {
	return slices.Contains(r.Test.Directions(), direction)
}

// Start sets the run's own goroutines going, until Conclude. The end of ctx drains the run.
func (r *Run) Start(ctx context.Context) {
	r.background.Go(r.reportIntervals)
	r.background.Go(func() { r.awaitStop(ctx) })
}

// Begin starts the clock, once every connection is open.
func (r *Run) Begin() {
	_, listener := event.Orient(r.Outward(), r.Local.Greeting, r.accounts()[0].Greeting)
	r.begin(func() {
		r.Emit(&event.Start{
			Role: r.Role, Dialer: r.Dialer.Host.Node, Listener: listener.Host.Node, Command: r.Command,
			Connections: r.Test.Connections(), Directions: r.Test.Directions(),
			Seconds: r.Test.Limit().Seconds(), Bytes: int64(r.Test.Bytes),
		})
	})
}

// Drive is the dialler's part, from the first data connection to the last frame. It calls
// prepare just before the clock starts. An error means that the test could not be set up.
func (r *Run) Drive(carrier Carrier, prepare func()) error {
	err := carrier.Open()
	fatal := err != nil && !errors.Is(err, transport.ErrUnreachable) && r.Stopping.Err() == nil
	if fatal {
		r.update(func(s *Status) { s.Failure = err.Error() })
		r.closeBegun()
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		r.Lose(err.Error())
	}
	if !fatal {
		err = nil
		prepare()
		r.Begin()
	}
	if limit := r.Test.Limit(); limit > 0 {
		defer time.AfterFunc(limit, r.Stop).Stop()
	}
	carrier.Carry()
	r.Finish(r.Snapshot().Elapsed())
	return err
}

// Facts describes this host, with what its counters and its connections have gained.
func (r *Run) Facts() event.Host {
	facts := r.Local.facts()
	facts.MSS, facts.Retransmissions = r.sockets()
	return facts
}

// Status is what this end has to tell a peer.
func (r *Run) Status(peer *Peer) Status {
	now := r.Snapshot()
	status := now.Ours
	status.Account, status.Connections, status.Elapsed = r.own(peer), r.Connections(), now.Elapsed()
	return status
}

// Receive takes the status of a run's only peer.
func (r *Run) Receive(peer *Peer, theirs Status) {
	r.receive(theirs, func() { peer.Report(theirs.Account, theirs.Final) })
}

// Finalise follows the carrier's Close. It waits for this end's faults, and makes its status the last.
func (r *Run) Finalise() {
	r.Faults.Wait()
	facts, flows := r.Facts(), r.flowResults()
	r.update(func(s *Status) { s.Final, s.Flows = &facts, flows })
}

// Conclude follows Finalise, once there is no more to come from any peer.
func (r *Run) Conclude() *event.Summary {
	r.Disconnect()
	r.background.Wait()
	r.Faults.Wait()
	r.Payloads.release()
	r.reportInterval(r.Snapshot().Elapsed(), true)
	return r.summary()
}

// Opened counts a data connection, and notes a buffer that the host has made smaller than -w.
func (r *Run) Opened(conn transport.Conn, direction event.Direction) {
	r.connections.Add(1)
	sending, wanted := direction == r.Outward(), int64(r.Test.Window)
	if wanted == 0 {
		return
	}
	buffer, limit := "receive", "net.core.rmem_max"
	if sending {
		buffer, limit = "send", "net.core.wmem_max"
	}
	if got := int64(transport.Window(conn, sending)); got > 0 && got < wanted {
		r.Note(fmt.Sprintf("-w asked for %s, and %s cut its %s buffers to %s. On Linux, the sysctl %s is the limit.",
			phrase.Size(wanted), r.Local.Node().Name, buffer, phrase.Size(got), limit))
	}
}

// Tuning is what a test's flags set on a data socket.
func Tuning(test settings.Test) transport.Tuning {
	return transport.Tuning{
		Window: int(test.Window), MSS: test.MSS, Congestion: test.Congestion,
		Nagle: test.Nagle, TrafficClass: test.TrafficClass(),
	}
}

// NewDialPace spaces the connections that a run opens after its first ones. It keeps a long run
// from using up the source ports: Linux has about 28,000, and holds each for 60 s after it closes.
func NewDialPace() *rate.Limiter { return rate.NewLimiter(300, 32) }

// DialsAtOnce keeps a large -P within the receiver's accept queue.
const DialsAtOnce = 64
