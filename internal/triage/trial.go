package triage

import (
	"fmt"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
)

// trial is an overlay and how it fared.
type trial struct {
	Overlay
	row event.Overlay
	// rate is what its runs reached.
	rate settings.Rate
	// idle says that the overlay changes nothing.
	idle bool
	// slow says that its rate alone may be why it cleared.
	slow bool
}

// shows says whether the trial is evidence about its own factor.
func (t *trial) shows(outcome event.Outcome) bool {
	return t != nil && t.row.Outcome == outcome && !t.idle && !t.slow
}

// try judges an overlay, and tells the user.
func (t *triage) try(overlay Overlay) *trial {
	base := t.base.test
	if test := overlay.Test; test.Parallel != base.Parallel && test.ClientPort == base.ClientPort {
		overlay.Test = t.base.withConnections(test, test.Parallel)
	}
	tr := &trial{Overlay: overlay, idle: overlay.Test == base}
	tr.row = event.Overlay{Name: overlay.Name, Plugin: overlay.plugin, Flags: flagsSince(overlay.Test, base)}
	if tr.idle {
		tr.row.Outcome, tr.row.Reason = event.Reproduces, "the baseline has this setting already"
		return tr
	}
	total := &event.Summary{}
	tr.row.Outcome, tr.row.Reason = t.judge(overlay, total)
	tr.row.BytesVerified, tr.row.Mismatches, tr.rate = total.BytesVerified, total.Mismatches, rateOf(total)
	if t.stopped() == nil {
		t.feed.say("%s (%s): %s", overlay.Name, tr.row.Flags, tr.row.Outcome)
	}
	return tr
}

// judge alternates the overlay with the baseline. A fault that comes and goes
// would have to be away for both halves, and back straight after each.
func (t *triage) judge(overlay Overlay, total *event.Summary) (outcome event.Outcome, reason string) {
	const halves = 2
	need, allowed := t.base.need(), t.allowance(overlay.Test)
	for range halves {
		s := t.expose(overlay.Test, need.times(1.0/halves), allowed, 1)
		total.Add(&s.total)
		switch share := s.seen.shareOf(need.times(1.0 / halves)); {
		case s.last.damaged():
			if t.base.gone {
				t.recheck(Overlay{}, need) // it may be back
			}
			return event.Reproduces, ""
		case s.last.err != nil:
			return event.Inconclusive, phrase.Cause(s.last.err)
		case share < 1 && t.base.gone:
			return event.Inconclusive, reasonGone
		case share < 1:
			return event.Inconclusive, fmt.Sprintf("too short to clear at the baseline's rate of damage: that takes about -t %v",
				roundedUp(seconds(s.seen.seconds/max(share, 1e-6))))
		}
		if reason := t.recheck(overlay, need); reason != "" {
			return event.Inconclusive, reason
		}
	}
	return event.Clears, ""
}

// allowance is how long one half of an overlay may send.
func (t *triage) allowance(test settings.Test) time.Duration {
	switch limit := t.limitOf(test); {
	case t.base.gone:
		return min(limit, max(limit/40, 250*time.Millisecond))
	case test.Bitrate != t.base.test.Bitrate:
		return max(limit, slowSpan)
	default:
		return max(limit, time.Second)
	}
}

const reasonGone = "the baseline no longer reproduced"

// recheck says why a clean run proves nothing, unless the fault is still there.
func (t *triage) recheck(overlay Overlay, need exposure) string {
	control, allowed := t.base.test, 2*max(t.limit, time.Second)
	if overlay.Control != nil {
		control = *overlay.Control
	}
	if t.base.gone {
		allowed = t.patience(t.base)
	}
	s := t.expose(control, need, allowed, 0)
	switch {
	case s.last.damaged():
	case s.last.err != nil:
		return "the baseline could not be checked afterwards: " + phrase.Cause(s.last.err)
	case overlay.Control != nil:
		return "the test to compare it with, " + flagsSince(control, t.base.test) + ", showed no damage either"
	default:
		t.base.gone = true
		return reasonGone
	}
	if overlay.Control == nil {
		for _, r := range s.runs {
			t.base.add(r)
		}
	}
	return ""
}
