// Package udp carries frames in UDP datagrams that have no checksum, so
// that all damage arrives.
//
// A flow is one source port of the dialling side, and carries frames one way,
// one in each datagram. The listening side serves all flows of all runs on one
// Port. Flows also carry the small messages of message.go, by which the ends
// prove their addresses, find the MTU and set the rate.
//
// A run uses an End, or at the dialler a Client, and they open each Session.
package udp

import (
	"errors"
	"net/netip"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/transport"
	"wireproof/receiver"
)

// ErrBlocked says that the ends could not exchange datagrams.
var ErrBlocked = errors.New("UDP is blocked")

// Config describes one end of a Session. Both ends must have the same fields from Token to Source.
type Config struct {
	// Token and Secret, a random number of the run, make the key of the messages.
	Token  string
	Secret uint64
	// Parallel flows go in each of the Directions. Their connection numbers count from First.
	Parallel   int
	Directions []event.Direction
	First      uint32
	// Format has no key. A Length of 0 fills the path's MTU.
	Format wire.Format
	// Source rebuilds what was sent. Without one, frames must be mirrored.
	Source payload.Source

	// Bytes is the payload that this end sends in all.
	Bytes int64
	// Bitrate is what this end sends at; 0 finds a rate that loses under 1%, within any bounds.
	Bitrate, MinBitrate, MaxBitrate int64
	// Sending, if set, is told the size of each batch.
	Sending func(bytes int)

	ConnectTimeout, StallTimeout time.Duration
	// Options are for the dialling side's sockets. The listening side takes only their TrafficClass.
	Options transport.Options
	// Ports, if set, has the source port of each flow.
	Ports []int

	// Inject, if set, may replace each frame that the dialling side sends or receives.
	Inject Injector

	// Routed, if set, is told each flow's addresses at this end, and how to rebuild its frames, of any length.
	Routed func(connection uint32, local, remote netip.AddrPort, frames receiver.Judge)

	// Damaged takes each damaged datagram, one at a time.
	Damaged func(Damage)
}

// Injector returns what becomes of a frame.
type Injector func(connection uint32, sourcePort int, direction event.Direction, frame []byte) []byte

// Damage is one damaged datagram.
type Damage struct {
	*receiver.Evidence
	Connection uint32
	// Pattern is as payload.Source.PatternAt gives it.
	Pattern int
	Opened  time.Time
	// Sender and Receiver are each end's view of the flow.
	Sender, Receiver event.Socket
}

func (c *Config) flows() int { return c.Parallel * len(c.Directions) }

func (c *Config) injected(f *flow, frame []byte) []byte {
	if c.Inject == nil {
		return frame
	}
	return c.Inject(f.connection, int(f.route.Load().local.Port()), f.direction, frame)
}

func (c *Config) tellRoute(f *flow, way *route) {
	if c.Routed != nil {
		format := f.keyed(c.Format)
		format.Length = Largest
		c.Routed(f.connection, way.local, way.remote, c.judge(format, f.connection))
	}
}
