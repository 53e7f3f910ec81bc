package stream

import (
	"sync/atomic"
	"time"

	"wireproof/internal/frame"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/run/core"
	"wireproof/sender"
)

// This file feeds the senders' windows: an end that reads says how far it has got.

var reaching = control.Message[reached]{Name: "reached"}

type reached struct {
	// Verified is the payload of all streams, and Offsets has the stream offset of each one that is running.
	Verified int64
	Offsets  map[uint32]int64
}

const (
	// maxWindowed bounds a message. More connections than this are for fast paths.
	maxWindowed = 256
	// crowded is a window of so few packets that TCP recovers from a loss only by time-outs.
	crowded = 8 * sender.ShortFrame
)

// windows measures all that this end sends.
type windows struct {
	delivered sender.Meter
	// usual is one stream's share of that.
	usual atomic.Int64
}

// isWindowed says that senders stay close to their receivers, and may begin with
// short frames. A test that only -n ends has no time to keep.
func (c *Carrier) isWindowed() bool {
	test := &c.Run.Test
	return !c.Run.FastPath && test.Connections() <= maxWindowed && (test.Limit() > 0 || test.Bytes == 0)
}

// newWindow is nil in a run without them.
func (c *Carrier) newWindow() *sender.Window {
	if !c.isWindowed() {
		return nil
	}
	return sender.NewWindow(c.Channel.Conn.RoundTrip, c.windows.usual.Load())
}

// serveWindows opens the windows of the streams that this end sends.
func (c *Carrier) serveWindows() {
	roundTrip := c.Channel.Conn.RoundTrip
	c.windows.delivered = sender.NewMeter(roundTrip)
	reaching.Handle(c.Channel, func(theirs reached) {
		delivered, settled := c.windows.delivered.Measure(theirs.Verified)
		usual := delivered / int64(c.Run.Test.Parallel)
		c.windows.usual.Store(usual)
		for connection, offset := range theirs.Offsets {
			s := c.streams.find(frame.StreamID{Connection: connection})
			if s == nil || s.window == nil {
				continue
			}
			s.window.Advance(offset)
			if settled && usual < crowded {
				transport.LimitBackOff(s.conn.Conn, roundTrip)
			}
		}
	})
}

// reportReached reports at each heartbeat, and whenever the streams have gone a quarter further.
func (c *Carrier) reportReached() {
	if !c.isWindowed() || !c.Run.Tests(c.Run.Inward()) || !c.Run.AwaitBegin() {
		return
	}
	began, sent, sum := time.Now(), time.Now(), int64(0)
	for {
		// The pause is short at first, when the windows grow with each message.
		pause := min(control.Heartbeat-time.Since(sent), max(time.Since(began)/16, c.pacedWindow()/2))
		select {
		case <-c.Run.Connected.Done():
			return
		case <-time.After(max(time.Millisecond, pause)):
		}
		now, total := c.reached()
		if time.Since(sent) < control.Heartbeat && total <= sum+sum/4 {
			continue
		}
		if sent = time.Now(); len(now.Offsets) > 0 && !c.Channel.Backlogged() {
			sum = total
			_ = reaching.Send(c.Channel, now) // numbers can always be encoded
		}
	}
}

// pacedWindow is how long the first windows last at the test's rate, or zero without one.
func (c *Carrier) pacedWindow() time.Duration {
	test := &c.Run.Test
	if test.Bitrate == 0 {
		return 0
	}
	return time.Duration(8 * sender.ShortFrame * int64(test.Connections()) * int64(time.Second) / int64(test.Bitrate))
}

func (c *Carrier) reached() (now reached, sum int64) {
	var account core.Account
	c.streams.addTo(&account)
	now = reached{Verified: account.Of(c.Run.Inward()).Verified.Total(), Offsets: map[uint32]int64{}}
	for _, s := range c.streams.list() {
		if !s.sending && s.isFirst() {
			// Once bytes are lost, the next frame's offset runs ahead of what has arrived.
			now.Offsets[s.ID.Connection] = max(s.arrived.Load(), s.tally.Due.Load())
			sum += now.Offsets[s.ID.Connection]
		}
	}
	return now, sum
}
