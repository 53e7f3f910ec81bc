package stream

import (
	"fmt"
	"time"

	"wireproof/internal/frame"
	"wireproof/internal/link/control"
)

// This file finds stalled streams. Silence alone is no stall, as a paced or idle
// sender is silent too, so it asks the peer about every stream that stands still.

// probing asks how much is on its way over some streams.
var probing = control.Method[[]frame.StreamID, []offered]{Name: "probe"}

// offered is what a stream's other end has given to its kernel.
type offered struct {
	Bytes int64 `json:",omitempty"`
	// Closed says that a half-close follows the bytes, and Gone that the stream has ended there.
	Closed, Gone bool `json:",omitempty"`
}

func (c *Carrier) serveProbes() {
	probing.Handle(c.Channel, func(ids []frame.StreamID) (all []offered, _ error) {
		for _, id := range ids {
			if s := c.streams.find(id); s == nil || s.isDone() {
				all = append(all, offered{Gone: true})
			} else {
				all = append(all, offered{Closed: s.sent.Closed.Load(), Bytes: s.sent.Offered.Load()})
			}
		}
		return all, nil
	})
}

// standstill is a stream as the watchdog last saw it.
type standstill struct {
	moved int64
	// overdue is when the peer was first known to have sent more, or given up.
	overdue time.Time
}

func (c *Carrier) watchForStalls() {
	if !c.Run.AwaitBegin() {
		return
	}
	timeout, seen := c.Run.Test.StallTimeout.Std(), map[*stream]*standstill{}
	for ticks := time.Tick(min(time.Second, timeout/8)); ; {
		select {
		case <-c.Run.Connected.Done():
			return
		case <-ticks:
		}
		c.streams.forgetOld()
		var still []*stream
		var ids []frame.StreamID
		before := seen
		seen = map[*stream]*standstill{}
		for _, s := range c.streams.list() {
			if last := before[s]; last != nil && last.moved == s.moved() && (s.sending || s.waiting.Load()) {
				seen[s], still, ids = last, append(still, s), append(ids, s.ID)
			} else {
				seen[s] = &standstill{moved: s.moved()}
			}
		}
		for i, theirs := range c.probe(ids) {
			c.check(still[i], seen[still[i]], theirs)
		}
	}
}

// probe returns nothing unless the peer tells of each stream.
func (c *Carrier) probe(ids []frame.StreamID) []offered {
	if len(ids) == 0 {
		return nil
	}
	ctx, cancel := c.Run.Within(c.Run.Test.StallTimeout.Std())
	defer cancel()
	if all, _ := probing.Call(ctx, c.Channel, ids); len(all) == len(ids) {
		return all
	}
	return nil
}

func (s *stream) moved() int64 { return s.arrived.Load() + s.sent.Written.Load() }

func (c *Carrier) check(s *stream, seen *standstill, theirs offered) {
	timeout := c.Run.Test.StallTimeout.Std()
	switch due := theirs.Gone || theirs.Closed || theirs.Bytes > s.arrived.Load(); {
	case s.moved() != seen.moved || !due:
		seen.overdue = time.Time{}
	case theirs.Gone && (s.sent.Closed.Load() || c.Run.HasLost()):
		// The other end is through with it, and has said whatever went wrong.
		s.reset()
	case seen.overdue.IsZero():
		seen.overdue = time.Now()
	case time.Since(seen.overdue) >= timeout:
		ending := fmt.Sprintf("stalled: bytes that were written did not arrive in %v", timeout)
		if mss := int64(s.peerView.MSS); !s.sending && s.arrived.Load() < mss && theirs.Bytes-s.arrived.Load() >= mss {
			ending += fmt.Sprintf(". Its handshake's small packets did, and no full one of %d bytes, "+
				"as at an MTU black hole; -M 536 tests that", mss)
		}
		c.abandon(s, ending)
	}
}
