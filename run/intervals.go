package run

import (
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/run/result"
)

// intervals reports progress. The peer's ticks time it, as its counts come with them.
type intervals struct {
	*run
	last Progress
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
	if elapsed <= i.last.Elapsed && !last {
		return
	}
	i.events.Emit(i.last.Advance(i.role, pairs, elapsed))
}

// EndsInterval is false for a tick near the time limit, as the last interval
// takes in the drain, which alone would be a sliver.
func EndsInterval(test settings.Test, elapsed time.Duration) bool {
	return test.Limit() == 0 || (elapsed-test.Limit()).Abs() > test.Interval.Std()/2
}

// Progress is a run as of its last interval.
type Progress struct {
	Elapsed time.Duration
	pairs   []event.Pair
}

// Advance returns what the pairs have gained since then.
func (p *Progress) Advance(role event.Role, after []event.Pair, to time.Duration) *event.Interval {
	before, from := p.pairs, p.Elapsed
	p.pairs, p.Elapsed = after, to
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
