package triage

import (
	"fmt"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/run/result"
)

// maxControlMisses is how often a trial's own control may show nothing.
const maxControlMisses = 3

// trial is an overlay applied to the baseline, and what its runs showed.
type trial struct {
	overlay
	test settings.Test
	// flags turn the baseline into test.
	flags string
	// unchanged says that the baseline has this setting already.
	unchanged bool

	total result.Totals
	// clean is the exposure without damage while the fault was known to be present.
	clean exposure
	// controlMisses counts the times that its own control showed no damage.
	controlMisses int
	// anyPorts says that it has moved off the baseline's source ports.
	anyPorts bool
	// outcome is empty until it is decided.
	outcome event.Outcome
	reason  string
	// slow says that its rate alone may be why it cleared.
	slow bool
}

func newTrial(o overlay, b *baseline) *trial {
	t := &trial{overlay: o, test: b.test}
	o.change(b, &t.test)
	if t.test.Parallel != b.test.Parallel && t.test.ClientPort == b.test.ClientPort {
		t.test = b.withConnections(t.test, t.test.Parallel)
	}
	t.flags, t.unchanged = t.test.FlagsSince(b.test), t.test == b.test
	if t.unchanged {
		t.outcome, t.reason = event.Reproduces, "the baseline has this setting already"
	}
	return t
}

// shows says that the trial had this outcome, and that the outcome is evidence about the trial's own factor.
func (t *trial) shows(outcome event.Outcome) bool {
	return t != nil && t.outcome == outcome && !t.unchanged && !t.slow
}

func (t *trial) decided() bool { return t.outcome != "" }

func (t *trial) giveUp(reason string) { t.outcome, t.reason = event.Inconclusive, reason }

// runTrials runs the trials in turns until each is decided, so that a slow one cannot take the whole budget.
func (s *search) runTrials(trials ...*trial) {
	open := slices.DeleteFunc(slices.Clone(trials), (*trial).decided)
	for len(open) > 0 {
		for _, t := range open {
			s.takeTurn(t)
			if t.decided() && s.stopped() == nil {
				s.series.Notify(fmt.Sprintf("%s (%s): %s", t.name, t.flags, t.outcome))
			}
		}
		open = slices.DeleteFunc(open, (*trial).decided)
	}
}

// takeTurn runs a trial for a while. It gives up on it only if the rest of the budget is too short to clear it.
func (s *search) takeTurn(t *trial) {
	for began := time.Now(); !t.decided() && time.Since(began) < 2*max(s.limit, UsualTime); {
		err := s.runSlice(t)
		if err != nil && s.base.paused {
			t.giveUp("the baseline no longer reproduced")
		} else if err != nil {
			t.giveUp(err.Error())
		}
	}
	share := t.clean.shareOf(s.needOf(t))
	if t.decided() || share == 0 {
		return
	}
	if more := seconds(t.clean.seconds/share - t.clean.seconds); more > s.series.Left() {
		t.giveUp(fmt.Sprintf("too short to clear at the baseline's rate of damage: that takes about --budget %v",
			roundedUp(s.budget()+2*more)))
	}
}

// runSlice runs a trial for a short time. A clean slice counts only if there was
// damage straight before it and straight after it, so a fault that comes and
// goes by the clock cannot clear an overlay by being away.
func (s *search) runSlice(t *trial) error {
	const leastTime, gaps = 500 * time.Millisecond, 3
	if !s.justDamaged {
		if _, err := s.awaitDamage(); err != nil {
			return err
		}
	}
	slice := s.expose(t.test, s.needOf(t), t.clean, max(leastTime, seconds(gaps*s.base.gap().seconds)), 1)
	for _, r := range slice.runs {
		if r.summary != nil {
			t.total.AddRun(r.summary)
		}
	}
	if slice.last.damaged {
		t.outcome = event.Reproduces
		return nil
	}
	if slice.last.err != nil {
		return slice.last.err
	}
	present, err := s.faultPresent(t)
	if !present {
		return err
	}
	t.clean = t.clean.plus(slice.seen)
	switch {
	case !t.clean.covers(s.needOf(t)):
	case t.reroutes && s.base.route.spread == somePorts && !t.anyPorts:
		// The bad route may belong to other ports now.
		t.test.ClientPort, t.anyPorts, t.clean = 0, true, exposure{}
	case s.base.withWholeBodies(t.test) != t.test:
		t.test, t.clean = s.base.withWholeBodies(t.test), exposure{}
		t.flags = t.test.FlagsSince(s.base.test)
	default:
		t.outcome = event.Clears
	}
	return nil
}

func (s *search) needOf(t *trial) exposure {
	if t.anyPorts {
		return s.base.need().atLeast(exposure{connections: s.base.route.connectionsToClear()})
	}
	return s.base.need()
}

// faultPresent says whether the test that a trial is compared with shows damage
// as soon as it should.
func (s *search) faultPresent(t *trial) (bool, error) {
	window := s.base.window()
	if t.control == nil {
		waited, err := s.awaitDamage()
		return err == nil && !waited.covers(window), err
	}
	control := s.base.test
	t.control(s.base, &control)
	last := s.expose(control, window, exposure{}, 2*s.limit, 0).last
	if last.damaged || last.err != nil {
		return last.damaged, last.err
	}
	t.controlMisses++
	if t.controlMisses == maxControlMisses {
		t.giveUp("the test to compare it with, " + control.FlagsSince(s.base.test) + ", showed no damage either")
	}
	return false, nil
}

func roundedUp(d time.Duration) time.Duration { return d.Truncate(time.Second) + time.Second }
