package mesh

import (
	"context"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// maxLooks bounds the further looks of a whole mesh.
const maxLooks = 128

// lookAgain follows up a test that its first mismatch ended. That cannot tell a pair that damages all its flows
// from one that has a single bad flow.
func (c *coordinator) lookAgain(ctx context.Context, first *follower, summary *event.Summary, release func()) {
	test := first.job.Test
	if summary == nil || summary.Verdict != event.Corrupt || test.OnMismatch != settings.Abort || test.ClientPort != 0 {
		return
	}
	var seen looks
	for ctx.Err() == nil {
		seen.add(summary, len(test.Directions()))
		next, worthIt := seen.next(test)
		if !worthIt || c.looks.Add(1) > maxLooks {
			return
		}
		f := &follower{coordinator: c, pairing: first.pairing, job: first.job, lastInterval: time.Now()}
		f.job.Test = next
		var err error
		if summary, err = f.follow(ctx, release); err != nil || summary.BytesVerified+summary.Mismatches == 0 {
			return
		}
		f.record(summary, "")
	}
}

// looks adds up the runs of one pairing, by the direction that had the most.
type looks struct {
	bytes               int64
	took                time.Duration
	flows, damagedFlows int
}

func (l *looks) add(s *event.Summary, directions int) {
	bytes, flows, damaged := s.BytesSent/int64(directions), 0, 0
	for _, pair := range s.Pairs {
		bytes, flows, damaged = max(bytes, pair.BytesVerified), max(flows, pair.Flows), max(damaged, pair.DamagedFlows)
	}
	l.bytes, l.took = l.bytes+bytes, l.took+time.Duration(s.Seconds*float64(time.Second))
	l.flows, l.damagedFlows = l.flows+flows, l.damagedFlows+damaged
}

// next has new flows carry a dozen times as much as all before, within what is left of the pair's time and bytes.
func (l *looks) next(test settings.Test) (_ settings.Test, worthIt bool) {
	const times, enoughFlows, shortest = 12, 4, 200 * time.Millisecond
	bytes, left := times*l.bytes, test.Limit()-l.took
	if test.Bytes > 0 {
		bytes = min(bytes, int64(test.Bytes)-l.bytes)
	}
	worthIt = l.damagedFlows < min(enoughFlows, l.flows) && bytes > l.bytes && (test.Limit() == 0 || left >= shortest)
	test.OnMismatch, test.Bytes, test.Time = settings.Continue, settings.Size(bytes), settings.Duration(max(0, left))
	return test, worthIt
}
