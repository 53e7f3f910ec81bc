package triage

import (
	"errors"
	"time"

	"wireproof/internal/session"
	"wireproof/internal/settings"
)

// patience is how long to wait for a test that should fail as b does.
func (t *triage) patience(b *baseline) time.Duration {
	return min(t.limit, max(time.Second, seconds(10*b.firsts.mean().seconds)))
}

// settle turns the first damaged run into a baseline that holds still what
// would otherwise change along with an overlay, and measures it.
func (t *triage) settle(first *result) *baseline {
	b := newBaseline(first.test, first)
	b.test.Length = settings.Size(b.test.FrameLength())
	for _, narrow := range []func(*baseline) []settings.Test{oneWay, anySeed, shortRuns, pinnedPorts} {
		b = t.narrowed(b, narrow(b))
	}
	if !t.measure(b) && t.stopped() == nil && b.test.ClientPort != first.test.ClientPort {
		// Not every system lets a run take the ports of the one before.
		b.test.ClientPort = first.test.ClientPort
		t.measure(b)
	}
	return b
}

// narrowed starts afresh from the first test that runs and shows the fault.
func (t *triage) narrowed(b *baseline, tests []settings.Test) *baseline {
	const maxClean = 2
	clean := 0
	for _, test := range tests {
		s := t.expose(test, b.need(), t.patience(b), 0)
		if s.last.damaged() {
			return newBaseline(test, s.runs...)
		}
		if s.last.err == nil {
			clean++
		}
		if clean == maxClean {
			break
		}
	}
	return b
}

// oneWay keeps the direction with most damage.
func oneWay(b *baseline) []settings.Test {
	if !b.test.Bidir || len(b.total.Pairs) < 2 {
		return nil
	}
	test := b.test
	test.Bidir, test.Reverse = false, b.total.Pairs[1].Mismatches > b.total.Pairs[0].Mismatches
	return []settings.Test{test}
}

// anySeed keeps repeated runs from counting the same bytes as new evidence.
func anySeed(b *baseline) []settings.Test {
	if b.test.Seed == 0 {
		return nil
	}
	test := b.test
	test.Seed = 0
	return []settings.Test{test}
}

// shortRuns saves waiting out -t for a fault that shows as connections close.
func shortRuns(b *baseline) []settings.Test {
	const frames = 16
	if !b.losesTails() {
		return nil
	}
	return []settings.Test{atMost(b.test, float64(frames*b.test.Lanes()*b.test.FrameLength()))}
}

// measure repeats the baseline until its rate is known well, or known to have
// dropped to nothing, or until that has taken too long. It says whether the
// baseline could run.
func (t *triage) measure(b *baseline) bool {
	const plenty, enough, goneAfter = 16, 6, 50
	for began := time.Now(); !b.gone; {
		if hits, spent := b.firsts.hits, time.Since(began); hits >= plenty || hits >= enough && spent > t.limit/3 || spent > 3*t.limit {
			break
		}
		test := b.test
		test.Time = settings.Duration(t.patience(b))
		r := t.run(test, 0)
		if b.add(r); r.summary == nil && !errors.Is(r.err, session.ErrUnreachable) {
			return false
		}
		b.gone = b.drought.seconds > max(2, goneAfter*b.firsts.mean().seconds)
	}
	return true
}
