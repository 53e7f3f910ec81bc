package run

import (
	"time"

	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/sender"
)

// This file feeds the senders' windows: each status says how far its end has read.

// maxWindowed bounds a status. More connections than this are for fast paths.
const maxWindowed = 256

// crowded is a window of so few packets that TCP recovers from a loss only by time-outs.
const crowded = 8 * sender.ShortFrame

// needsWindows is false for a test that only -n ends, as it has no time to keep.
func needsWindows(test settings.Test) bool {
	return !test.UDP && test.Connections() <= maxWindowed && (test.Limit() > 0 || test.Bytes == 0)
}

// pacedWindow is how long the first windows last at the test's rate, or zero without one.
func pacedWindow(test settings.Test) time.Duration {
	if test.Bitrate == 0 {
		return 0
	}
	return time.Duration(8 * sender.ShortFrame * int64(test.Connections()) * int64(time.Second) / int64(test.Bitrate))
}

// reached has the stream offset of each connection that this end reads.
func (all *streams) reached() map[uint32]int64 {
	if !all.open.Windowed {
		return nil
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	offsets := map[uint32]int64{}
	for id, s := range all.running {
		if !s.sending && id.Attempt == 0 {
			offsets[id.Connection] = max(s.read.arrived.Load(), s.read.due.Load())
		}
	}
	return offsets
}

// advance opens the windows of the streams that this end sends.
func (all *streams) advance(theirs *control.Status) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delivered, settled := all.delivered.Measure(theirs.Counts.Verified.Total())
	all.usualWindow = delivered / int64(all.open.Test.Parallel)
	for connection, offset := range theirs.Reached {
		s := all.running[control.StreamID{Connection: connection}]
		if s == nil || s.window == nil {
			continue
		}
		s.window.Advance(offset)
		if settled && all.usualWindow < crowded {
			transport.LimitBackOff(s.conn.Conn, all.roundTrip)
		}
	}
}
