package run

import (
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/result"
)

// intervals reports progress. The peer's ticks time it, as its counts come with them.
type intervals struct {
	*run
	// These are as of the last interval.
	elapsed time.Duration
	counted []event.Pair
}

func (i *intervals) report() {
	if !i.state.await(i.state.begun) || i.Test.Interval == 0 {
		return
	}
	for {
		select {
		case <-i.state.ticked:
			i.emit(false)
		case <-i.state.alive.Done():
			i.streams.close()
			i.emit(true)
			return
		}
	}
}

func (i *intervals) emit(last bool) {
	now := i.state.snapshot()
	elapsed, pairs := now.elapsed(), i.pairs(now)
	if !i.receives() && !now.ours.Finished && !last {
		// The counts are the peer's, so its clock gives their rate.
		elapsed = now.theirs.Elapsed
	}
	if elapsed <= i.elapsed && !last {
		return
	}
	i.events.Emit(IntervalOf(i.role, i.counted, pairs, i.elapsed, elapsed))
	i.elapsed, i.counted = elapsed, pairs
}

// IntervalOf is what a run's pairs have gained between two times.
func IntervalOf(role event.Role, before, after []event.Pair, from, to time.Duration) *event.Interval {
	interval := &event.Interval{Role: role, Seconds: max(0, to-from).Seconds(), Elapsed: to.Seconds()}
	for _, pair := range after {
		same := func(p event.Pair) bool {
			return p.Direction == pair.Direction && p.Sender == pair.Sender && p.Receiver == pair.Receiver
		}
		if at := slices.IndexFunc(before, same); at >= 0 {
			pair.BytesVerified = max(0, pair.BytesVerified-before[at].BytesVerified)
			pair.Mismatches = max(0, pair.Mismatches-before[at].Mismatches)
			pair.Discarded = min(pair.Mismatches, max(0, pair.Discarded-before[at].Discarded))
		}
		pair.FollowUp = nil
		interval.Pairs = append(interval.Pairs, result.Judge(pair, pair.BytesVerified, nil))
		interval.BytesVerified += pair.BytesVerified
		interval.Mismatches += pair.Mismatches
	}
	return interval
}
