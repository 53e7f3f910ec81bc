package fleet

import (
	"cmp"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/run/result"
)

// partial is what a node's events have shown so far. It gives the result if a host cannot be reached, or is lost.
type partial struct {
	// planned stands in for a start that has not come.
	planned event.Start
	// start is the latest run's, and began the time of the first.
	start  *event.Start
	began  time.Time
	totals result.Totals
	dumps  int64
	// unannounced has the faults whose dump has come, but not their mismatch event.
	unannounced []event.Mismatch
}

func (p *partial) addFault(m *event.Mismatch, kept bool) {
	p.unannounced = append(p.unannounced, *m)
	if kept {
		p.dumps++
	}
}

func (p *partial) add(e event.Event) {
	switch e := e.(type) {
	case *event.Start:
		p.start, p.began = e, cmp.Or(p.began, time.Now())
		for _, direction := range e.Directions {
			p.count(event.Pair{Direction: direction})
		}
	case *event.Interval:
		for _, pair := range e.Pairs {
			p.count(event.Pair{Direction: pair.Direction, BytesVerified: pair.BytesVerified})
		}
	case *event.Mismatch:
		p.unannounced = slices.DeleteFunc(p.unannounced, func(m event.Mismatch) bool { return m.ID() == e.ID() })
		if p.start == nil {
			// Damage to a control message can come before the run begins.
			dialer, listener := event.Orient(e.Direction, e.Sender.WithoutPort(), e.Receiver.WithoutPort())
			p.add(&event.Start{Header: e.Header, Dialer: dialer, Listener: listener})
		}
		p.count(event.Pair{Direction: e.Direction, Mismatches: e.Count(), Verdict: event.Corrupt})
	}
}

func (p *partial) count(pair event.Pair) {
	if p.start == nil {
		return
	}
	pair.Sender, pair.Receiver = event.Orient(pair.Direction, p.start.Dialer, p.start.Listener)
	pair.Verdict = pair.Verdict.Worse(event.Incomplete)
	p.totals.AddPair(pair)
}

// summary first emits the mismatches that came only as dumps.
func (p *partial) summary(events event.Sink, reasons ...string) *event.Summary {
	for _, m := range slices.Clone(p.unannounced) {
		p.add(&m)
		events.Emit(&m)
	}
	var seconds float64
	if p.start == nil {
		p.add(&p.planned)
	} else {
		seconds = time.Since(p.began).Seconds()
	}
	for _, reason := range reasons {
		p.totals.AddReason(reason)
	}
	s := p.totals.Summary()
	s.Run, s.Role, s.Command = p.start.Run, event.Dialer, p.start.Command
	if p.start.Parent != "" {
		s.Run, s.Role = p.start.Parent, event.Coordinator
	}
	s.Seconds, s.Dumps = seconds, p.dumps
	return event.Stamp(s)
}
