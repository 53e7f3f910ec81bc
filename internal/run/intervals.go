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
	interval := &event.Interval{Role: i.role, Seconds: max(0, elapsed-i.elapsed).Seconds(), Elapsed: elapsed.Seconds()}
	for _, pair := range pairs {
		if at := slices.IndexFunc(i.counted, func(p event.Pair) bool { return p.Direction == pair.Direction }); at >= 0 {
			pair.BytesVerified -= i.counted[at].BytesVerified
			pair.Mismatches -= i.counted[at].Mismatches
		}
		interval.Pairs = append(interval.Pairs, result.Judge(pair, pair.BytesVerified, nil))
		interval.BytesVerified += pair.BytesVerified
		interval.Mismatches += pair.Mismatches
	}
	i.elapsed, i.counted = elapsed, pairs
	i.events.Emit(interval)
}
