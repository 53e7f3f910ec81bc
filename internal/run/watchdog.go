package run

import (
	"fmt"
	"maps"
	"time"
)

// afterlife is how long the peer may ask about a stream that has ended.
const afterlife = 30 * time.Second

// quiet is what the watchdog remembers of a stream.
type quiet struct {
	moved int64
	// overdue is when the peer was first known to have sent more, or given up.
	overdue time.Time
}

// watch finds stalled streams. Silence alone is no stall, as a paced or idle
// sender is silent too, so it asks the peer about every stream that stands still.
func (r *run) watch() {
	if !r.await(r.begun) {
		return
	}
	patience := r.Test.StallTimeout.Std()
	ticker := time.NewTicker(min(time.Second, patience/8))
	defer ticker.Stop()
	seen := map[*stream]*quiet{}
	for {
		select {
		case <-r.alive.Done():
			return
		case <-ticker.C:
		}
		still, ids := r.stillStreams(seen)
		if len(still) == 0 {
			continue
		}
		if offered := r.ask(question{Probe: ids}, patience).Offered; len(offered) == len(still) {
			for i, s := range still {
				r.checkStill(s, seen[s], offered[i])
			}
		}
	}
}

// stillStreams lists those that have not moved since the last call, and forgets
// the streams that ended too long ago for the peer to ask about.
func (r *run) stillStreams(seen map[*stream]*quiet) (still []*stream, ids []streamID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(seen, func(s *stream, _ *quiet) bool { return s.done.isOpen() })
	maps.DeleteFunc(r.streams, func(_ streamID, s *stream) bool {
		return s.done.isOpen() && time.Since(s.endedAt) > afterlife
	})
	for _, s := range r.openStreams() {
		if q := seen[s]; q == nil || q.moved != s.moved() || !s.sending && !s.reading.Load() {
			seen[s] = &quiet{moved: s.moved()}
		} else {
			still, ids = append(still, s), append(ids, s.ID)
		}
	}
	return still, ids
}

func (s *stream) moved() int64 { return s.arrived.Load() + s.sent.Written.Load() }

func (r *run) checkStill(s *stream, q *quiet, offered int64) {
	gone, patience := offered == streamGone, r.Test.StallTimeout.Std()
	switch {
	case s.moved() != q.moved || !gone && offered <= s.arrived.Load():
		q.overdue = time.Time{}
	case gone && (s.sent.Closed.Load() || r.hasLost()):
		// The other end is through with it, and has said whatever went wrong.
		s.reset()
	case q.overdue.IsZero():
		q.overdue = time.Now()
	case time.Since(q.overdue) >= patience:
		r.abandon(s, fmt.Sprintf("stalled: bytes that were written did not arrive in %v", patience))
	}
}

func (r *run) offeredOn(id streamID) int64 {
	s := r.stream(id)
	switch {
	case s == nil || s.done.isOpen():
		return streamGone
	case s.sent.Closed.Load():
		return s.sent.Offered.Load() + 1
	default:
		return s.sent.Offered.Load()
	}
}
