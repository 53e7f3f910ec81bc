package core

import (
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/run/result"
)

// intervals is a run as of its last interval. They are reported from a goroutine
// of their own, so that a slow log holds up no message.
type intervals struct {
	ticks   chan time.Duration
	elapsed time.Duration
	pairs   []event.Pair
}

// EndsInterval is false for a tick near the time limit, as the last interval
// takes in the drain, which alone would be a sliver.
func (r *Run) EndsInterval(elapsed time.Duration) bool {
	return r.Test.Limit() == 0 || (elapsed-r.Test.Limit()).Abs() > r.Test.Interval.Std()/2
}

// Tick ends an interval at a time since the run began. One goroutine may call it at a time.
func (r *Run) Tick(elapsed time.Duration) {
	select {
	case <-r.intervals.ticks:
	default:
	}
	r.intervals.ticks <- elapsed
}

func (r *Run) reportIntervals() {
	for r.AwaitBegin() {
		select {
		case elapsed := <-r.intervals.ticks:
			r.reportInterval(elapsed, false)
		case <-r.Connected.Done():
			return
		}
	}
}

// reportInterval reports what the pairs have gained since the last.
func (r *Run) reportInterval(elapsed time.Duration, last bool) {
	now, before := r.Snapshot(), r.intervals
	if r.Test.Interval == 0 || now.Began.IsZero() || elapsed <= before.elapsed && !last {
		return
	}
	r.intervals.pairs, r.intervals.elapsed = r.pairs(r.accounts(), now, nil), elapsed
	e := &event.Interval{Role: r.Role, Seconds: max(0, elapsed-before.elapsed).Seconds(), Elapsed: elapsed.Seconds()}
	for _, pair := range r.intervals.pairs {
		same := func(p event.Pair) bool { return p.Direction == pair.Direction && p.Ends() == pair.Ends() }
		if at := slices.IndexFunc(before.pairs, same); at >= 0 {
			earlier := before.pairs[at]
			pair.BytesVerified = max(0, pair.BytesVerified-earlier.BytesVerified)
			pair.Mismatches = max(0, pair.Mismatches-earlier.Mismatches)
			pair.Discarded = min(pair.Mismatches, max(0, pair.Discarded-earlier.Discarded))
		}
		e.Pairs = append(e.Pairs, result.Decide(pair, pair.BytesVerified, nil))
		e.BytesVerified, e.Mismatches = e.BytesVerified+pair.BytesVerified, e.Mismatches+pair.Mismatches
	}
	r.Emit(e)
}
