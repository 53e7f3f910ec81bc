package triage

import (
	"math"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// series is the runs of one test, up to the first that is damaged or fails.
type series struct {
	runs  []*result
	last  *result
	total event.Summary
	seen  exposure
}

// expose runs a test until it shows damage, has covered need, or has sent for
// the allowed time. Time comes first, so that one run is long enough for load
// to build up.
func (t *triage) expose(test settings.Test, need exposure, allowed time.Duration, dumps int) *series {
	const leastTime = 20 * time.Millisecond
	s := &series{}
	for left := allowed; ; left = allowed - seconds(s.seen.seconds) {
		next := test
		next.Time = settings.Duration(min(max(left, leastTime), t.limitOf(test)))
		switch {
		case s.seen.seconds < need.seconds:
			next.Time = min(next.Time, settings.Duration(max(leastTime, seconds(need.seconds-s.seen.seconds))))
		case s.seen.bytes < need.bytes:
			next = atMost(next, need.bytes-s.seen.bytes)
		case need.connections > 0:
			next = atMost(next, need.bytes/need.connections*float64(test.Lanes()))
		}
		s.last = t.run(next, dumps)
		if s.runs, s.seen = append(s.runs, s.last), s.seen.plus(s.last.exposure); s.last.summary != nil {
			s.total.Add(s.last.summary)
		}
		if s.last.damaged() || s.last.err != nil || s.seen.shareOf(need) == 1 || seconds(s.seen.seconds) >= allowed {
			return s
		}
	}
}

// atMost bounds a test's bytes, but leaves each connection whole frames.
func atMost(test settings.Test, bytes float64) settings.Test {
	round := float64(test.Lanes() * test.FrameLength())
	if most := settings.Size(min(math.Ceil(bytes/round)*round, 1<<60)); test.Bytes == 0 || most < test.Bytes {
		test.Bytes = most
	}
	return test
}
