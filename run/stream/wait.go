package stream

import (
	"context"
	"slices"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/link/control"
	"wireproof/internal/settings"
	"wireproof/run/core"
	"wireproof/sender"
)

// This file has the shapes in which one end waits: for a half-close before it replies, or before it
// reads. A healthy path may end such a connection. That loses nothing but the test of that
// shape, so the receiver alone judges the stream, and tells the sender how much of it counts as sent.

// waits has a row for each such shape.
var waits = map[settings.Shape]struct {
	length   time.Duration
	untested string
}{
	// The reply is late enough that a path without half-close passes none of it.
	settings.HalfClose: {
		100 * time.Millisecond, "a reply after a half-close, as the path ended that connection early",
	},
	settings.StoppedReader: {
		settings.ReaderStop,
		"a reader that stops for " + settings.ReaderStop.String() + ", as the path ended that connection early",
	},
}

// halfCloseLimit is how long a half-close may take to arrive. Some paths never pass it on.
const halfCloseLimit = 3 * time.Second

var settling = control.Method[settlement, control.None]{Name: "settled"}

// settlement is the receiver's word on a stream with a wait.
type settlement struct {
	ID      frame.StreamID
	Shape   settings.Shape
	Carried int64
	// CutShort says that the path ended the stream, and that this is no damage.
	CutShort bool `json:",omitempty"`
}

// disallowed lists the shapes that the path has cut short.
type disallowed struct {
	mu     sync.Mutex
	shapes []settings.Shape
}

func (d *disallowed) add(s settlement) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.CutShort && !slices.Contains(d.shapes, s.Shape) {
		d.shapes = append(d.shapes, s.Shape)
	}
}

// Untested lists the shapes that the path did not allow. It is empty after a loss, which may be what ended them.
func (c *Carrier) Untested() (all []event.Untested) {
	if c.Run.HasLost() {
		return nil
	}
	c.disallowed.mu.Lock()
	defer c.disallowed.mu.Unlock()
	for _, shape := range slices.Sorted(slices.Values(c.disallowed.shapes)) {
		all = append(all, event.Untested{Kind: event.UntestedKind(shape), Text: waits[shape].untested})
	}
	return all
}

func (c *Carrier) serveSettlements() {
	settling.Handle(c.Channel, func(theirs settlement) (control.None, error) {
		s := c.streams.find(theirs.ID)
		if s == nil || !s.sending || s.Wait == 0 {
			return control.None{}, nil
		}
		c.Peer.Count(s.Direction, func(counts *core.Counts) { counts.Sent += theirs.Carried })
		c.disallowed.add(theirs)
		if theirs.CutShort {
			s.reset()
		}
		select {
		case s.settled <- theirs:
		default:
		}
		return control.None{}, nil
	})
}

// settle is the receiver's last step with a stream that had a wait.
func (c *Carrier) settle(s *stream) {
	ours := settlement{ID: s.ID, Shape: s.Shape, Carried: s.carried, CutShort: s.cutShort}
	c.disallowed.add(ours)
	s.settled <- ours
	ctx, cancel := c.Run.Within(c.Run.Test.StallTimeout.Std())
	defer cancel()
	_, _ = settling.Call(ctx, c.Channel, ours) // a loss shows on the channel
}

// awaitSettlement says what a stream that has ended came to. That no longer matters once the run is stopping.
func (c *Carrier) awaitSettlement(s *stream) settlement {
	if s.Wait > 0 {
		select {
		case settled := <-s.settled:
			return settled
		case <-c.Run.Stopping.Done():
		}
	}
	return settlement{Carried: s.carried}
}

// beforeSending holds a reply back until after the dialler's half-close.
func (c *Carrier) beforeSending(ctx context.Context, s *stream) error {
	if s.Shape != settings.HalfClose {
		return nil
	}
	_ = s.conn.SetReadDeadline(time.Now().Add(min(halfCloseLimit, c.Run.Test.StallTimeout.Std()/2)))
	if err := sender.AwaitClose(s.conn); err != nil {
		return err
	}
	_ = s.conn.SetReadDeadline(time.Time{})
	sleep(ctx, s.Wait)
	return nil
}

// beforeReading makes the half-close, or the stop. An error of the first shows in the reading.
func beforeReading(ctx context.Context, s *stream) {
	switch s.Shape {
	case settings.HalfClose:
		_ = s.conn.CloseWrite()
	case settings.StoppedReader:
		sleep(ctx, s.Wait)
	}
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
