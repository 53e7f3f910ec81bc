package triage

import (
	"time"

	"wireproof/internal/frame/payload"
	"wireproof/internal/settings"
)

// provocations are the tests to try when the given one shows nothing.
func (s *search) provocations() []*trial {
	given := newBaseline(s.Job.Test, s.limit)
	var all []*trial
	for _, t := range s.trialsOf(s.customOverlays(), given) {
		if !t.unchanged {
			all = append(all, t)
		}
	}
	add := func(factor factor, change func(*baseline, *settings.Test)) {
		if t := newTrial(overlay{factor: factor, change: change}, given); !t.unchanged && s.suits(t) {
			all = append(all, t)
		}
	}
	if !given.test.Bidir {
		add(factorDirection, otherDirection)
	}
	for _, shape := range settings.Shapes() {
		add(factorShape, func(_ *baseline, t *settings.Test) { t.Shape = shape })
	}
	add(factorShape, func(_ *baseline, t *settings.Test) { t.Shape = settings.StoppedReader })
	add(factorShape, func(_ *baseline, t *settings.Test) { t.Shape, t.Reverse = settings.HalfClose, !t.Bidir })
	for _, design := range payload.Designs {
		add(factorPayload, func(_ *baseline, t *settings.Test) { setPattern(t, design.Pattern) })
	}
	return all
}

// provoke returns the first run that shows damage, and how many ran in vain.
// Together they take about half as long as one run.
func (s *search) provoke() (damaged *runResult, tried int) {
	// A shorter run could end before the first burst does.
	const leastTime = 400 * time.Millisecond
	all := s.provocations()
	each := min(s.limit, max(leastTime, s.limit/time.Duration(2*len(all))))
	for _, t := range all {
		if s.stopped() != nil {
			break
		}
		s.series.Notify("no damage so far; trying " + t.flags)
		test := t.test
		test.Time = settings.Duration(each)
		if test.Shape == settings.StoppedReader {
			test.Time = settings.Duration(min(s.limit, wholeStop))
		}
		r := s.run(test, s.firstDumps())
		switch {
		case r.damaged:
			s.provocation, r.test = t, t.test
			s.notes = append(s.notes, "The test as given showed no damage. The first came with "+t.flags+".")
			return r, tried
		case r.err == nil:
			tried++
		case s.stopped() == nil:
			s.notes = append(s.notes, "The test with "+t.flags+" told nothing: "+r.err.Error()+".")
		}
	}
	return nil, tried
}

// unprovoked is the overlay that undoes the provoking flags, since one clean run of the given test
// does not prove that the fault needs them. For a change of direction, the reverse overlay does that.
func (s *search) unprovoked() overlay {
	p, given := s.provocation, s.Job.Test
	// Through a proxy, the saturate overlay does it for a shape.
	if p == nil || p.factor == factorDirection || p.factor == factorShape && given.Via != settings.ViaTCP {
		return overlay{applies: func(*baseline) bool { return false }}
	}
	return overlay{
		name: unprovoked, group: "provocation", factor: p.factor,
		change:  func(_ *baseline, t *settings.Test) { *t = t.With(given, p.test.Changed(given)...) },
		cleared: always("the test as given does not show it, but " + p.flags + " does"),
	}
}
