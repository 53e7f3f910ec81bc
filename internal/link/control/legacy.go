package control

import (
	"context"
	"encoding/json"
	"net/netip"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/hint"
	"wireproof/internal/link/session"
	"wireproof/internal/settings"
	"wireproof/internal/trace"
	"wireproof/receiver"
	"wireproof/receiver/capture"
	"wireproof/receiver/evidence"
)

// Legacy is one message on a channel. One field is set.
type Legacy struct {
	Open   *Open   `json:",omitempty"`
	Accept *Accept `json:",omitempty"`
	// Streams says what the data connections that have just joined are to carry.
	Streams []Plan `json:",omitempty"`
	// File is the next piece of the payload file.
	File []byte `json:",omitempty"`
	// Begin starts the clock and the streams.
	Begin    bool             `json:",omitempty"`
	Status   *Status          `json:",omitempty"`
	Fault    *evidence.Packed `json:",omitempty"`
	Question *Question        `json:",omitempty"`
	Answer   *Answer          `json:",omitempty"`
	// BadRecord is damage that the dialler's TLS found, in either direction.
	BadRecord *event.Mismatch `json:",omitempty"`

	// Trace asks a receiver to probe for the dialler. Test is that of the flows.
	Trace *Open `json:",omitempty"`

	// Enrol asks a receiver to be a mesh's agent. Run is the mesh's id, and Test that of every task.
	Enrol  *Open   `json:",omitempty"`
	Task   *Task   `json:",omitempty"`
	Update *Update `json:",omitempty"`
	// Dismiss has an agent drain its tasks, report them, and leave.
	Dismiss bool `json:",omitempty"`

	Launch *Launch `json:",omitempty"`
}

// priority keeps large messages, and those that must follow them, out of the way of the rest.
func (m *Legacy) priority() priority {
	last := m.Status != nil && (m.Status.Finished || m.Status.Final != nil)
	pcapng := m.Answer != nil && m.Answer.Sighting != nil
	if last || pcapng || m.File != nil || m.Begin || m.Fault != nil || m.BadRecord != nil ||
		m.Task != nil || m.Update != nil {
		return bulk
	}
	return urgent
}

// Open proposes a run.
type Open struct {
	Run, Parent string
	// Reconnects counts the times that --reconnect has dialled anew.
	Reconnects int `json:",omitempty"`
	Test       settings.Test
	// Windowed says that senders stay close to their receivers, and may begin with short frames.
	Windowed bool `json:",omitempty"`
	// Itemised asks for the Streams of each end's final status.
	Itemised bool `json:",omitempty"`
	// FileSize is the size of the payload file.
	FileSize int    `json:",omitempty"`
	Injected string `json:",omitempty"`
	// Address is what was dialled, and Command the line that repeats the run.
	Address, Command string
	Dialer           Greeting
}

// Greeting is one end's account of itself.
type Greeting struct {
	Host event.Host
	// Machine is the host name, whatever --name says.
	Machine string
	// Socket is the channel's.
	Socket event.Socket
}

// Accept answers an Open or an Enrol.
type Accept struct {
	Listener Greeting
	// Refusal is the cause if the answer is no, and Hint what to do about it.
	Refusal, Hint string `json:",omitempty"`
}

// StreamID names a stream within its run. Only a retry has a Frame or an Attempt.
type StreamID struct {
	Connection uint32
	Frame      uint64 `json:",omitempty"`
	Attempt    int    `json:",omitempty"`
}

// Plan is what one stream carries.
type Plan struct {
	ID        StreamID
	Direction event.Direction
	Shape     settings.Shape
	// First is the place of a retry's frame.
	First wire.Mark `json:",omitzero"`
	Bytes int64
	// Duration ends the stream before the run ends, unless it is zero.
	Duration time.Duration `json:",omitempty"`
	// Pinned says that the source port was chosen, and must decide the route.
	Pinned bool `json:",omitempty"`
}

// Status is all of one end's state. It goes four times a second, and on each change.
type Status struct {
	Counts  Counts
	Elapsed time.Duration
	// Tick marks the end of an interval.
	Tick bool `json:",omitempty"`
	// Reached has the stream offset of each connection that this end reads, in a windowed run.
	Reached map[uint32]int64 `json:",omitempty"`

	// Stop asks senders to finish. Interrupted says that a signal caused it.
	Stop, Interrupted bool `json:",omitempty"`
	// Failure says why the dialler could not set the run up.
	Failure string `json:",omitempty"`
	// Finished says that the dialler has ended its streams. Elapsed is then the length of the run.
	Finished bool `json:",omitempty"`
	// Final says that this end is done, and holds its host's facts.
	Final *event.Host `json:",omitempty"`
	// Streams has what each stream that this end read came to, if the run is itemised.
	Streams []StreamResult `json:",omitempty"`
	// ChecksumErrors is what this host's count of them had gained when last read.
	ChecksumErrors int64 `json:",omitempty"`
	// FollowUps is what the dialler found out about either end's.
	FollowUps []FollowUp `json:",omitempty"`
	// Reasons say what this end lost, and Notes what else the summary should say.
	Reasons, Notes []string `json:",omitempty"`
}

// FollowUp is the result for one direction.
type FollowUp struct {
	Direction event.Direction
	event.FollowUp
}

// StreamResult is what one data connection verified.
type StreamResult struct {
	Connection uint32
	Direction  event.Direction
	// SourcePort is the dialler's own view.
	SourcePort                int
	BytesVerified, Mismatches int64
	// MSS is the sender's, when the connection opened.
	MSS int `json:",omitempty"`
}

// Counts are what one end has sent, and what it has found in the data sent to it.
type Counts struct {
	Sent, Wire        int64
	Verified, Damaged PerPattern
	// Discarded counts those of Damaged that a checksum threw away.
	Discarded int64 `json:",omitempty"`
	// Redials counts the handshakes that were damaged.
	Redials   int64           `json:",omitempty"`
	Retries   event.Retries   `json:",omitzero"`
	Datagrams event.Datagrams `json:",omitzero"`
}

// PerPattern has a count for each generated pattern, and one for a file.
type PerPattern [payload.NotGenerated + 1]int64

// Total is the sum over all patterns.
func (p PerPattern) Total() (sum int64) {
	for _, count := range p {
		sum += count
	}
	return sum
}

// Question asks one thing of the other end.
type Question struct {
	Number uint64
	// Inspect asks for a stream's socket and the host's facts.
	Inspect *StreamID `json:",omitempty"`
	// Cut says that a stream ended before its trailer, and asks whether a time-out could explain it.
	Cut *Cut `json:",omitempty"`
	// Ending asks, after Cut and the receiver's close, how the stream ended for its sender.
	Ending *StreamID `json:",omitempty"`
	// Probe asks how much is on its way over streams that have gone quiet.
	Probe []StreamID `json:",omitempty"`
	// Original asks for a payload that only the other end can rebuild.
	Original *Frame `json:",omitempty"`
	// Look asks what the sender's capture holds of a damaged byte.
	Look *Look `json:",omitempty"`
	// Resend asks the dialler to open a retry stream and run it.
	Resend *Plan `json:",omitempty"`
	// ChecksumErrors asks what the host's count of them has gained.
	ChecksumErrors bool `json:",omitempty"`
	// Capture has the listener capture from now on, if it does not yet, and asks what that has seen.
	Capture bool `json:",omitempty"`
	// OpenFlows has the listener expect datagrams. SendFlows is answered when it
	// has sent its own, and EndFlows with its counts.
	OpenFlows           *Flows `json:",omitempty"`
	SendFlows, EndFlows bool   `json:",omitempty"`
	// Trace asks the listener to send probes, on a channel for tracing.
	Trace []trace.Probe `json:",omitempty"`
}

// Look is a spot in a stream.
type Look struct {
	ID   StreamID
	Spot capture.Spot
}

// Flows is Parallel source ports for each direction, numbered as connections from First.
type Flows struct {
	First      uint32
	Parallel   int
	Directions []event.Direction
	// MinBitrate keeps a follow-up going beside streams that fill the path, and so cause loss at any rate.
	MinBitrate int64 `json:",omitempty"`
}

// Cut is a stream that ended after Bytes.
type Cut struct {
	ID    StreamID
	Bytes int64
}

// Frame names one frame's payload.
type Frame struct {
	Connection uint32
	Mark       wire.Mark
	Length     int
}

// Answer has the fields that its Question asked for.
type Answer struct {
	Number   uint64
	Socket   *event.Socket    `json:",omitempty"`
	Host     *event.Host      `json:",omitempty"`
	TimedOut bool             `json:",omitempty"`
	Ending   *receiver.Ending `json:",omitempty"`
	// Sighting is nil from an end that does not capture.
	Sighting *capture.Sighting `json:",omitempty"`
	// Offered has, for each stream probed, the bytes given to the kernel, with
	// one more for a half-close; or StreamGone.
	Offered []int64        `json:",omitempty"`
	Traced  []trace.Answer `json:",omitempty"`
	Payload []byte         `json:",omitempty"`
	Error   string         `json:",omitempty"`
	// Captured counts the packets that a capture has seen, Missed those that it has not, and Resent as capture.Stats.
	Captured, Missed, Resent int64 `json:",omitempty"`
	// TimeLeft answers OpenFlows: how long --max-time lets datagrams flow.
	TimeLeft time.Duration `json:",omitempty"`
	// Blocked says that the Error is that no datagram arrived.
	Blocked        bool            `json:",omitempty"`
	Datagrams      event.Datagrams `json:",omitzero"`
	ChecksumErrors int64           `json:",omitempty"`
}

// StreamGone stands in Offered for a stream that has ended.
const StreamGone = -1

// Task tells an agent to test the path to another node.
type Task struct {
	Number  uint64
	Address string
	// Instance is the process that must answer at Address.
	Instance string
	// Dumps is how many dumps the coordinator wants.
	Dumps int
	// Trace asks for no test, but for the route of a connection of an earlier one, in this direction.
	Trace event.Direction `json:",omitempty"`
}

// Update tells the coordinator of one task. One field besides Task is set.
type Update struct {
	Task uint64
	// Reached says that the right receiver answered, and Begun that data flows.
	Reached, Begun bool              `json:",omitempty"`
	Interval       *event.Interval   `json:",omitempty"`
	Fault          *evidence.Packed  `json:",omitempty"`
	Traced         *event.TracedFlow `json:",omitempty"`
	Summary        *event.Summary    `json:",omitempty"`
	Failure        string            `json:",omitempty"`
}

// Launch sets up and drives a node that --ssh has started. One field is set.
type Launch struct {
	Setup   *Setup           `json:",omitempty"`
	Ready   *Ready           `json:",omitempty"`
	Task    *CommandLine     `json:",omitempty"`
	Stop    bool             `json:",omitempty"`
	Event   json.RawMessage  `json:",omitempty"`
	Fault   *evidence.Packed `json:",omitempty"`
	Stored  *Stored          `json:",omitempty"`
	Summary *event.Summary   `json:",omitempty"`
	Failure *Failure         `json:",omitempty"`
}

// Setup tells a node who it is.
type Setup struct {
	Token  session.Token
	Name   string
	Labels event.Labels
	// Listen is false for a node that only dials. Port 0 is the default port, or any if that is taken.
	Listen bool
	Port   int
}

// Ready says where a node can be dialled.
type Ready struct {
	Port int
	// Instance is as in Reply.
	Instance string
	Machine  Machine
	// Arrival is the node's address on the ssh connection.
	Arrival netip.Addr
}

// Machine is a host's name and its own addresses. Hosts in separate private networks may share the latter.
type Machine struct {
	Name      string
	Addresses []netip.Prefix
}

// CommandLine is a command that dials one receiver, in a form that another host can run.
type CommandLine struct {
	// Command is send, triage or locate.
	Command string
	// These are as in run.Job.
	Address string
	Test    settings.Test
	File    []byte
	Words   []string
	// Routes has send trace them, for a report.
	Routes bool
	// These are as in triage.Config, with each overlay as it was typed.
	Budget         settings.Duration
	Overlays, Only []string
	Files          map[string][]byte
}

// Stored has a fault's event as the store left it, with the dump's path.
type Stored struct {
	Kept  bool
	Event event.Mismatch
}

// Send is to be replaced by typed messages.
func (c *Channel) Send(m *Legacy) error {
	return Message[*Legacy]{Name: "legacy", Bulk: m.priority() == bulk}.Send(c, m)
}

// Receive is to be replaced by typed messages.
func (c *Channel) Receive() (*Legacy, error) {
	e, err := c.receive(urgent)
	if err != nil {
		return nil, err
	}
	return open[*Legacy](e)
}

// ListenLegacy is to be replaced by typed messages.
func (c *Channel) ListenLegacy(handle func(*Legacy)) error {
	Message[*Legacy]{Name: "legacy"}.Handle(c, handle)
	return c.Listen()
}

// Asking is to be replaced by typed methods.
var Asking = Method[Question, *Answer]{Name: "ask"}

// Ask is to be replaced by typed methods.
func (c *Channel) Ask(q Question, timeout time.Duration) *Answer {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	a, err := Asking.Call(ctx, c, q)
	if err != nil {
		return &Answer{Error: err.Error()}
	}
	return a
}

// These are to move to their features.
var (
	Running     = Service[Open, Greeting]{Name: "run"}
	Enrolling   = Service[Open, Greeting]{Name: "enrol"}
	Tracing     = Service[settings.Test, None]{Name: "trace"}
	PayloadFile = Upload{Name: "file"}
)

// Start is the event with which either end begins the run.
func (o *Open) Start(role event.Role, listener event.Node) *event.Start {
	return &event.Start{
		Role: role, Dialer: o.Dialer.Host.Node, Listener: listener, Command: o.Command,
		Connections: o.Test.Connections(), Directions: o.Test.Directions(),
		Seconds: o.Test.Limit().Seconds(), Bytes: int64(o.Test.Bytes),
	}
}

// Refusal is the answer no.
func Refusal(cause error) *Accept { return &Accept{Refusal: cause.Error(), Hint: hint.Of(cause)} }

// Err is a refusal as the dialler's error.
func (a Accept) Err(address string) error { return (&Failure{a.Refusal, a.Hint}).Refusal(address) }
