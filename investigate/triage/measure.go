package triage

import (
	"fmt"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/sender"
)

// establishBaseline turns the first damaged run into a baseline, and measures it. It pins the settings that would
// otherwise change along with an overlay, such as the frame length and the source ports.
func (s *search) establishBaseline(first *runResult) {
	s.base = newBaseline(first.test, s.limit, first)
	// Over HTTP, a frame length would be the least size of a body too.
	if !s.base.overHTTP() {
		s.pinLength(first)
	}
	s.adoptFirst(oneWay(s.base))
	s.adoptSimplest(oneKindOfRequest(s.base))
	s.adoptSimplest(oneShape(s.base))
	for _, candidates := range []func(*baseline) []settings.Test{anySeed, shortRuns, pinnedPorts} {
		s.adoptFirst(candidates(s.base))
	}
	if s.measure() != nil && s.stopped() == nil && s.base.test.ClientPort != first.test.ClientPort {
		// Not every system lets a run take the ports of the one before.
		s.base.test.ClientPort = first.test.ClientPort
		_ = s.measure() // the trials meet the same error, and report it
	}
}

func (s *search) pinLength(first *runResult) {
	s.base.test.Length = frameLength(first)
	if first.test.Length == 0 && first.seconds < 1 && !first.test.UDP {
		// The damage came while the run's frames were still short, and may need that.
		short := s.base.test
		short.Length = min(short.Length, sender.ShortFrame)
		s.adoptFirst([]settings.Test{s.base.test, short})
	}
}

// frameLength is the length that a run's frames had, or were growing to. On a
// slow path it is what -b would choose, or a few frames would take seconds.
func frameLength(r *runResult) settings.Size {
	// A shorter run says little about the path's rate.
	const leastSeconds, slow = 0.2, 50e6
	test := r.test
	if test.UDP {
		return test.Length // a datagram fills the MTU at any rate
	}
	if rate := rateOf(r.summary); r.seconds >= leastSeconds && rate < slow {
		test.Bitrate = max(1, rate)
	}
	return settings.Size(test.FrameLength())
}

// adoptFirst makes the first test that shows the fault the new baseline.
func (s *search) adoptFirst(tests []settings.Test) {
	const maxClean = 2
	clean := 0
	for _, test := range tests {
		tried := s.expose(test, s.base.need(), exposure{}, s.base.runTime(), 0)
		if !tried.last.damaged && tried.last.err == nil {
			// The fault may have paused, so try again when it has just shown.
			_, _ = s.awaitDamage() // an error ends the next run too
			tried = s.expose(test, s.base.need(), exposure{}, s.base.runTime(), 0)
		}
		if tried.last.damaged {
			s.base = newBaseline(test, s.limit, tried.runs...)
			return
		}
		if tried.last.err == nil {
			clean++
		}
		if clean == maxClean {
			return
		}
	}
}

// adoptSimplest is adoptFirst for tests of which the last is the likeliest. The others get only
// a brief try, as an overlay will test the simplest in full.
func (s *search) adoptSimplest(tests []settings.Test) {
	for i, test := range tests {
		if i == len(tests)-1 {
			s.adoptFirst(tests[i:])
			return
		}
		brief := exposure{bytes: s.base.gap().bytes, seconds: 1}
		tried := s.expose(test, brief, exposure{}, s.base.runTime(), 0)
		if tried.last.damaged {
			s.base = newBaseline(test, s.limit, tried.runs...)
			return
		}
	}
}

// oneWay keeps the direction with most damage.
func oneWay(b *baseline) []settings.Test {
	test := b.test
	if !test.Bidir {
		return nil
	}
	damaged := b.commonest(func(m *event.Mismatch) string { return string(m.Direction) })
	test.Bidir, test.Reverse = false, damaged == string(event.Reverse)
	return []settings.Test{test}
}

// anySeed drops --seed, or repeated runs would count the same bytes as new evidence.
func anySeed(b *baseline) []settings.Test {
	if b.test.Seed == 0 {
		return nil
	}
	test := b.test
	test.Seed = 0
	return []settings.Test{test}
}

// shortRuns shortens the runs for a fault that shows as connections close, so that none waits for -t to end.
func shortRuns(b *baseline) []settings.Test {
	const frames = 16
	if !b.losesTails() || isSpecial(b.test) || b.overHTTP() {
		return nil
	}
	return []settings.Test{atMost(b.test, float64(frames*b.test.Connections()*b.test.FrameLength()))}
}

// measure repeats the baseline until its rate of damage is known well. A rare
// fault makes do with fewer damaged runs.
func (s *search) measure() error {
	const plenty, enough = 16, 6
	for began := time.Now(); ; {
		hits, spent := s.base.firsts.hits, time.Since(began)
		if hits >= plenty || hits >= enough && spent > s.limit/3 || hits > 0 && spent > s.budget()/4 {
			return nil
		}
		if _, err := s.awaitDamage(); err != nil {
			return err
		}
	}
}

// awaitDamage runs the baseline until it shows damage, for as long as the
// budget lasts. It returns the exposure that this took.
func (s *search) awaitDamage() (waited exposure, err error) {
	b := s.base
	for told := false; ; {
		test := b.test
		test.Time = settings.Duration(b.runTime())
		r := s.run(test, 0)
		b.add(r)
		waited = waited.plus(r.untilDamage())
		switch {
		case r.damaged:
			b.longestWait = max(b.longestWait, seconds(waited.seconds))
			return waited, nil
		case r.summary == nil:
			return waited, r.err
		case b.paused && !told:
			told = true
			s.series.Notify(fmt.Sprintf("the fault has stopped showing; waiting for it until --budget ends in %v "+
				"(Ctrl-C prints what is known)", s.series.Left().Round(time.Second)))
		}
	}
}
