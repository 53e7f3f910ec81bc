package fleet

import (
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/run"
	"wireproof/run/result"
)

// partial is what a run's events have shown so far. It gives the result if the run's node is lost.
type partial struct {
	// start is as the job plans it, until the run's own comes.
	start  event.Start
	began  time.Time
	counts event.ByDirection[partialCounts]
	dumps  int64
}

// partialCounts are those of one direction. Intervals and faults both count mismatches, and either may be ahead.
type partialCounts struct{ verified, inIntervals, inFaults, discarded int64 }

func newPartial(job run.Job) *partial {
	return &partial{start: event.Start{
		Header: event.Header{Parent: job.Parent}, Directions: job.Test.Directions(), Command: job.Command(),
	}}
}

func (p *partial) hasBegun() bool { return !p.began.IsZero() }

func (p *partial) hasDamage() bool { return p.counts.Forward.inFaults+p.counts.Reverse.inFaults > 0 }

func (p *partial) add(e event.Event) {
	switch e := e.(type) {
	case *event.Start:
		p.start, p.began = *e, time.Now()
	case *event.Interval:
		for _, pair := range e.Pairs {
			counts := p.counts.Of(pair.Direction)
			counts.verified += pair.BytesVerified
			counts.inIntervals += pair.Mismatches
		}
	}
}

func (p *partial) addFault(m *event.Mismatch) {
	if !p.hasBegun() {
		// Damage to a control message can come before the start.
		p.start.Run, p.began = m.Run, time.Now()
		p.start.Dialer, p.start.Listener = event.Orient(m.Direction, m.Sender.WithoutPort(), m.Receiver.WithoutPort())
	}
	counts := p.counts.Of(m.Direction)
	counts.inFaults += m.Count()
	if m.Discarded {
		counts.discarded += m.Count()
	}
}

// summary is corrupt if any damage was seen, and otherwise incomplete for the given reasons.
func (p *partial) summary(reasons ...string) *event.Summary {
	var totals result.Totals
	for _, direction := range []event.Direction{event.Forward, event.Reverse} {
		counts := p.counts.Of(direction)
		pair := event.Pair{
			Direction: direction, Verdict: event.Incomplete, BytesVerified: counts.verified,
			Mismatches: max(counts.inIntervals, counts.inFaults), Discarded: counts.discarded,
		}
		pair.Sender, pair.Receiver = event.Orient(direction, p.start.Dialer, p.start.Listener)
		if pair.Mismatches > 0 {
			pair.Verdict = event.Corrupt
		}
		if pair.Mismatches > 0 || slices.Contains(p.start.Directions, direction) {
			totals.AddPair(pair)
		}
	}
	for _, reason := range reasons {
		totals.AddReason(reason)
	}
	s := totals.Summary()
	s.Run, s.Parent, s.Role, s.Command = p.start.Run, p.start.Parent, event.Dialer, p.start.Command
	s.Connections, s.Dumps = int64(p.start.Connections), p.dumps
	if p.hasBegun() {
		s.Seconds = time.Since(p.began).Seconds()
	}
	return event.Stamp(s)
}
