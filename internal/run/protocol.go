package run

import (
	"time"

	"wireproof/internal/event"
	"wireproof/internal/payload"
	"wireproof/internal/settings"
	"wireproof/internal/wire"
	"wireproof/receiver"
)

// This file holds everything that the two ends say to each other, as JSON.
// docs/protocol.md tells in what order.

// request says what a new connection is for. One field is set.
type request struct {
	Open *opening `json:",omitempty"`
	Join *joining `json:",omitempty"`
	// Enlist is a mesh's request; order.go has what follows it.
	Enlist *enlistment `json:",omitempty"`
	// Identify asks only for the reply's Instance.
	Identify bool `json:",omitempty"`
}

// opening makes a connection the control connection of a new run.
type opening struct {
	Run, Parent string
	// Leg counts the times that --reconnect has dialled anew.
	Leg int
	// Secret keys the run's frames, and names the run to later connections.
	Secret uint64
	Test   settings.Test
	// FileSize is the size of the payload file.
	FileSize int
	Injected string
	Command  string
	Dialer   greeting
}

// greeting is one end's account of itself.
type greeting struct {
	Host    event.Host
	Machine string
	Socket  event.Socket
}

// joining makes a connection a data stream of an open run.
type joining struct {
	Secret uint64
	Plan   plan
	Socket event.Socket
}

// reply answers a request.
type reply struct {
	// Instance is the same in every reply of one process.
	Instance string
	Refusal  string `json:",omitempty"`
	Greeting greeting
}

// streamID names a stream within its run. Only a retry has a First or an Attempt.
type streamID struct {
	Connection uint32
	First      uint64 `json:",omitempty"`
	Attempt    int    `json:",omitempty"`
}

// plan is what the dialling side wants of one stream.
type plan struct {
	ID        streamID
	Direction event.Direction
	Shape     settings.Shape
	Bytes     int64
	// Duration ends the stream before the run ends, unless it is zero.
	Duration time.Duration
}

// message is one frame of a control connection. One field is set.
type message struct {
	Status   *status    `json:",omitempty"`
	Mismatch *forwarded `json:",omitempty"`
	Question *question  `json:",omitempty"`
	Answer   *answer    `json:",omitempty"`
	// File is the next piece of the payload file, for a listener that must send it.
	File []byte `json:",omitempty"`
}

// status is the heartbeat. It holds all of an end's state, so the next one
// makes up for any that the path destroys.
type status struct {
	Tally   tally
	Elapsed time.Duration
	// Tick marks the end of an interval.
	Tick bool `json:",omitempty"`

	Begun       bool `json:",omitempty"`
	Stop        bool `json:",omitempty"`
	Interrupted bool `json:",omitempty"`
	// Finished says that the dialling side has ended its streams. Elapsed is
	// then the length of the run.
	Finished bool `json:",omitempty"`
	// Final says that this end is done, and holds its facts.
	Final *event.Host `json:",omitempty"`
	// Failure says why the dialling side could not set the run up.
	Failure string   `json:",omitempty"`
	Reasons []string `json:",omitempty"`
}

// perPattern has a count for each generated pattern, and one for a file.
type perPattern [payload.NotGenerated + 1]int64

// tally is what one end has sent, and what it has found in the data sent to it.
type tally struct {
	Sent, Wire        int64
	Verified, Damaged perPattern
	ControlDamaged    int64
	Retries           event.Retries
}

// forwarded tells the other end of a mismatch.
type forwarded struct {
	Event  event.Mismatch
	Halves *packedHalves `json:",omitempty"`
}

// question asks one thing of the other end.
type question struct {
	Number uint64
	// Inspect asks for a stream's socket and the host's facts.
	Inspect *streamID `json:",omitempty"`
	// Ending asks how the sender ended a stream that arrived short.
	Ending *streamID `json:",omitempty"`
	// Probe asks how much is on its way over streams that have gone quiet.
	Probe []streamID `json:",omitempty"`
	// Original asks for a payload that only the other end can rebuild.
	Original *frameRef `json:",omitempty"`
	// Resend asks the dialling side to open a retry stream and run it.
	Resend *plan `json:",omitempty"`
}

type frameRef struct {
	Connection uint32
	Mark       wire.Mark
	Length     int
}

// answer has the fields that its question asked for.
type answer struct {
	Number uint64
	Socket *event.Socket    `json:",omitempty"`
	Host   *event.Host      `json:",omitempty"`
	Ending *receiver.Ending `json:",omitempty"`
	// Offered has, for each stream probed, the bytes given to the kernel, with
	// one more for a half-close; or streamGone.
	Offered []int64 `json:",omitempty"`
	Payload []byte  `json:",omitempty"`
	Error   string  `json:",omitempty"`
}

const streamGone = -1
