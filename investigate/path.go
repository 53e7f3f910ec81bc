package investigate

import (
	"context"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/trace"
)

// Network is the nodes of an investigation, and the paths between them. Two hosts have only one.
type Network interface {
	Nodes() []event.Node
	// Path is asked once for each pair of indexes into Nodes. It is nil for a pair that is not to be tested.
	Path(sender, receiver int) Path
	// Labels has those of the nodes that have been tested.
	Labels() map[event.Node]map[string]string
}

// Path is one direction between two hosts. Its methods are called one at a time.
type Path interface {
	// NewPort returns a source port that it has not returned before.
	NewPort(context.Context) (int, error)
	// Send tests flows side by side, and counts the bytes that it sent. Flows may come with an error.
	Send(context.Context, Round) (flows []Carried, sent int64, err error)
	// Probe is a trace.Prober at the end that sends the data.
	Probe(context.Context, []trace.Probe) ([]trace.Answer, error)
}

// Round is one connection from each of some ports.
type Round struct {
	Ports []int
	// Bytes is what a connection sends on average, unless Limit passes first.
	Bytes int64
	Limit time.Duration
	// Others counts the paths that are tested at the same time, and share -b.
	Others int
	// Back sends against the path's direction.
	Back bool
}

// Carried is what one connection carried.
type Carried struct {
	Port int
	// Label is an IPv6 flow label that the host drew. No later connection will have it.
	Label                     uint32
	BytesVerified, Mismatches int64
	// From, To and Hits are by the clocks of the hosts under test.
	From, To time.Time
	// Hits are the times of its mismatches, or of some of them, in order.
	Hits []time.Time
	// MSS is the sender's, or 0 if it is not known.
	MSS int
	// Captured has the place of each mismatch that captures at both ends showed.
	Captured []event.DamagePlace
}
