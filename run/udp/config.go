// Package udp carries frames in UDP datagrams that have no checksum, so
// that all damage arrives.
//
// A flow is one source port of the dialling side, and carries frames one way,
// one in each datagram. The listening side serves all flows of all runs on one
// Port. Flows also carry the small messages of message.go, by which the ends
// prove their addresses, find the MTU and set the rate.
//
// A run uses a Carrier, which opens one Session.
package udp

import (
	"errors"
	"net/netip"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/transport"
	"wireproof/run/core"
)

// ErrBlocked says that the ends could not exchange datagrams.
var ErrBlocked = errors.New("UDP is blocked")

// SessionConfig describes one end of a Session. Both ends must have the same fields from Token to Frames.
type SessionConfig struct {
	// Token and Secret, a random number of the run, make the key of the messages.
	Token  string
	Secret uint64
	// Parallel flows go in each of the Directions. Their connection numbers count from First.
	Parallel   int
	Directions []event.Direction
	First      uint32
	// Frames lacks the key and the connection. A Length of 0 fills the path's MTU.
	// Without a Source, they must be mirrored.
	Frames frame.Stream
	// Longest, if set, bounds a datagram's size, as -M does a segment's.
	Longest int

	// Bytes is the payload that this end sends in all.
	Bytes int64
	// Bitrate is what this end sends at; 0 finds a rate that loses under 1%.
	Bitrate int64
	// Allowance, if set, says how much payload this end may have sent by now.
	Allowance func() int64
	// Sending, if set, is told the size of each batch, and Delivered of payload that is newly known to be verified.
	Sending   func(bytes int)
	Delivered func(direction event.Direction, bytes int64)

	ConnectTimeout, StallTimeout time.Duration
	// Options are for the dialling side's sockets. The listening side takes only their TrafficClass.
	Options transport.Options
	// Ports, if set, has the source port of each flow.
	Ports []int

	// Inject, if set, may replace each frame that the dialling side sends or receives.
	Inject Injector

	// Routed, if set, is told each flow's addresses at this end, and how to rebuild its frames, of any length.
	Routed func(local, remote netip.AddrPort, frames frame.Stream)

	// Damaged takes each damaged datagram, one at a time.
	Damaged func(Damage)
}

// Injector returns what becomes of a frame.
type Injector func(connection uint32, sourcePort int, direction event.Direction, frame []byte) []byte

// Damage is one damaged datagram.
type Damage struct {
	*frame.Evidence
	// Frames are its flow's, and At is its place among them.
	Frames  frame.Stream
	At      wire.Mark
	Sockets core.Sockets
}

func (c *SessionConfig) flows() int { return c.Parallel * len(c.Directions) }

func (c *SessionConfig) injected(f *flow, frame []byte) []byte {
	if c.Inject == nil {
		return frame
	}
	return c.Inject(f.connection, int(f.route.Load().local.Port()), f.direction, frame)
}

func (c *SessionConfig) tellRoute(f *flow, way *route) {
	if c.Routed != nil {
		format := c.Frames.Format
		format.Length = Largest
		c.Routed(way.local, way.remote, c.framesOf(f, format))
	}
}

func (c *SessionConfig) framesOf(f *flow, format wire.Format) frame.Stream {
	frames := c.Frames
	frames.Format, frames.Connection = format, f.connection
	frames.Format.Key = f.key
	return frames
}

func (c *SessionConfig) deliver(direction event.Direction, bytes int64) {
	if c.Delivered != nil {
		c.Delivered(direction, bytes)
	}
}
