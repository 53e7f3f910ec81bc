package run

import (
	"fmt"
	"time"

	"wireproof/internal/link/control"
)

// watchdog finds stalled streams. Silence alone is no stall, as a paced or idle
// sender is silent too, so it asks the peer about every stream that stands still.
type watchdog struct {
	*run
	seen map[*stream]*lastSeen
}

type lastSeen struct {
	moved int64
	// overdue is when the peer was first known to have sent more, or given up.
	overdue time.Time
}

func (w *watchdog) watch() {
	if !w.state.await(w.state.begun) {
		return
	}
	timeout := w.Test.StallTimeout.Std()
	for ticks := time.Tick(min(time.Second, timeout/8)); ; {
		select {
		case <-w.state.alive.Done():
			return
		case <-ticks:
		}
		still, ids := w.standingStill()
		if len(still) == 0 {
			continue
		}
		if offered := w.channel.Ask(control.Question{Probe: ids}, timeout).Offered; len(offered) == len(still) {
			for i, s := range still {
				w.check(s, offered[i])
			}
		}
	}
}

// standingStill lists the streams that have not moved since the last call.
func (w *watchdog) standingStill() (still []*stream, ids []control.StreamID) {
	before := w.seen
	w.seen = map[*stream]*lastSeen{}
	for _, s := range w.streams.list() {
		seen := before[s]
		if seen == nil || seen.moved != s.moved() || !s.sending && !s.read.waiting.Load() {
			seen = &lastSeen{moved: s.moved()}
		} else {
			still, ids = append(still, s), append(ids, s.ID)
		}
		w.seen[s] = seen
	}
	return still, ids
}

func (s *stream) moved() int64 { return s.read.arrived.Load() + s.sent.Written.Load() }

func (w *watchdog) check(s *stream, offered int64) {
	seen, gone, timeout := w.seen[s], offered == control.StreamGone, w.Test.StallTimeout.Std()
	switch {
	case s.moved() != seen.moved || !gone && offered <= s.read.arrived.Load():
		seen.overdue = time.Time{}
	case gone && (s.sent.Closed.Load() || w.state.hasLost()):
		// The other end is through with it, and has said whatever went wrong.
		s.reset()
	case seen.overdue.IsZero():
		seen.overdue = time.Now()
	case time.Since(seen.overdue) >= timeout:
		w.abandon(s, stalled(timeout))
	}
}

// offeredOn answers a probe.
func offeredOn(s *stream) int64 {
	switch {
	case s == nil || s.done.isOpen():
		return control.StreamGone
	case s.sent.Closed.Load():
		return s.sent.Offered.Load() + 1
	default:
		return s.sent.Offered.Load()
	}
}

// stalled is an ending for ConnectionLost.
func stalled(timeout time.Duration) string {
	return fmt.Sprintf("stalled: bytes that were written did not arrive in %v", timeout)
}
