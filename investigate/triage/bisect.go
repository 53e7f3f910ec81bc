package triage

import (
	"fmt"
	"math"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
)

// bracket holds a threshold between the most that cleared, or 0, and the least
// that reproduced.
type bracket[N int | settings.Rate | settings.Size] struct{ clears, reproduces N }

// narrow moves one end to value, and says whether the outcome allowed that.
func (b *bracket[N]) narrow(value N, outcome event.Outcome) bool {
	switch outcome {
	case event.Clears:
		b.clears = value
	case event.Reproduces:
		b.reproduces = value
	}
	return outcome != event.Inconclusive
}

func (s *search) step(name string, change func(*baseline, *settings.Test)) event.Outcome {
	t := newTrial(overlay{name: name, group: "bisect", change: change}, s.base)
	s.steps = append(s.steps, t)
	s.runTrials(t)
	return t.outcome
}

func (s *search) stepRate(rate settings.Rate) bool {
	outcome := s.step("bitrate="+rate.String(), func(_ *baseline, t *settings.Test) { t.Bitrate = rate })
	return s.rates.narrow(rate, outcome)
}

// bisectRate halves the ratio of the two rates, as they may lie far apart.
func (s *search) bisectRate() {
	const closeEnough = 1.3
	low := s.trialNamed(lowRate)
	if low == nil || !s.rates.narrow(low.test.Bitrate, low.outcome) {
		return
	}
	for r := &s.rates; r.clears > 0 && float64(r.reproduces) > closeEnough*float64(r.clears); {
		if !s.stepRate(roundedRate(math.Sqrt(float64(r.clears) * float64(r.reproduces)))) {
			return
		}
	}
}

// markSlowTrials marks the overlays that may have cleared only because they ran slowly.
func (s *search) markSlowTrials() {
	// A rate is a mean, so a threshold near it is no proof either way.
	const margin, keptPace = 0.7, 0.9
	for _, t := range s.trials {
		rate := float64(rateOf(t.total.Summary()))
		paced := s.base.test.Bitrate > 0 && rate >= keptPace*float64(s.base.test.Bitrate)
		if !t.shows(event.Clears) || t.factor == factorRate || t.control != nil || paced {
			continue
		}
		below := roundedRate(margin * rate)
		if s.rates.clears < below && below < s.rates.reproduces {
			s.stepRate(below)
		}
		if below < s.rates.reproduces {
			t.slow = true
			t.reason = "it ran at " + phrase.Bitrate(float64(roundedRate(rate))) + ", and that alone may be why"
		}
	}
}

func (s *search) bisectConnections() {
	single := s.trialNamed(singleConnection)
	if single == nil || single.outcome != event.Clears {
		return
	}
	c := &s.connections
	c.clears = 1
	for c.reproduces-c.clears > 1 {
		count := (c.clears + c.reproduces) / 2
		outcome := s.step(fmt.Sprint("parallel=", count), func(_ *baseline, t *settings.Test) { t.Parallel = count })
		if !c.narrow(count, outcome) {
			break
		}
	}
	if single.slow {
		single.reason += fmt.Sprintf("; %d connections reproduce it", c.reproduces)
	}
}
