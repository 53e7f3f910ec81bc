package triage

import (
	"fmt"
	"math"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// bracket holds a threshold between the most that cleared, or 0, and the least
// that reproduced.
type bracket[N int | settings.Rate] struct{ clears, reproduces N }

// learn says whether the outcome moved an end.
func (b *bracket[N]) learn(value N, outcome event.Outcome) bool {
	switch outcome {
	case event.Clears:
		b.clears = value
	case event.Reproduces:
		b.reproduces = value
	}
	return outcome != event.Inconclusive
}

// trialNamed returns nil for an overlay that did not run.
func (t *triage) trialNamed(name string) *trial {
	if i := slices.IndexFunc(t.trials, func(tr *trial) bool { return tr.Name == name && !tr.idle }); i >= 0 {
		return t.trials[i]
	}
	return nil
}

func (t *triage) step(name string, test settings.Test) event.Outcome {
	row := t.try(Overlay{Name: name, Test: test, plugin: "bisect"}).row
	t.steps = append(t.steps, row)
	return row.Outcome
}

func (t *triage) stepRate(rate settings.Rate) bool {
	test := t.base.test
	test.Bitrate = rate
	return t.rates.learn(rate, t.step("bitrate="+rate.String(), test))
}

// slowSpan is the least time that a lower rate gets, in several runs if -t is
// short. With less, the rate could not be much lower.
const slowSpan = 6 * time.Second

// lowRate is as low as a rate can be and still clear in good time, with every
// connection sending twice a second.
func (t *triage) lowRate() settings.Rate {
	test := t.base.test
	span := max(slowSpan, t.limit/2).Seconds()
	bits := 8 * float64(test.Format().Copies()) * max(t.base.need().bytes/span, float64(2*test.Lanes()*test.FrameLength()))
	return roundedRate(min(bits, float64(t.base.rate)/2))
}

// bisectRate halves the ratio of the two rates, as they may lie far apart.
func (t *triage) bisectRate() {
	const closeEnough = 1.3
	low := t.trialNamed(lowRate)
	if low == nil || !t.rates.learn(low.Test.Bitrate, low.row.Outcome) {
		return
	}
	for r := &t.rates; r.clears > 0 && float64(r.reproduces) > closeEnough*float64(r.clears); {
		if !t.stepRate(roundedRate(math.Sqrt(float64(r.clears) * float64(r.reproduces)))) {
			return
		}
	}
}

// blameRate finds the overlays that may have cleared only by being slow.
func (t *triage) blameRate() {
	// A rate is a mean, so a threshold near it is no proof either way.
	const margin, keptPace = 0.7, 0.9
	for _, tr := range t.trials {
		paced := t.base.test.Bitrate > 0 && float64(tr.rate) >= keptPace*float64(t.base.test.Bitrate)
		if !tr.shows(event.Clears) || tr.Factor == Rate || tr.Control != nil || paced {
			continue
		}
		below := roundedRate(margin * float64(tr.rate))
		if t.rates.clears < below && below < t.rates.reproduces {
			t.stepRate(below)
		}
		if tr.slow = below < t.rates.reproduces; tr.slow {
			tr.row.Reason = fmt.Sprintf("it ran at %s, and that alone may be why", bitrate(tr.rate))
		}
	}
}

func (t *triage) bisectConnections() {
	single := t.trialNamed(singleConnection)
	if single == nil || single.row.Outcome != event.Clears {
		return
	}
	c := &t.connections
	for c.clears = 1; c.reproduces-c.clears > 1; {
		count := (c.clears + c.reproduces) / 2
		test := t.base.test
		test.Parallel = count
		if !c.learn(count, t.step(fmt.Sprint("parallel=", count), test)) {
			break
		}
	}
	if single.slow {
		single.row.Reason += fmt.Sprintf("; %d connections reproduce it", c.reproduces)
	}
}
