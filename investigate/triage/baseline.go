package triage

import (
	"math"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/run/result"
)

// baseline is the test that overlays change, and the statistics of its runs.
type baseline struct {
	test settings.Test
	// limit bounds each run.
	limit time.Duration
	// all counts every occasion of damage, and firsts only each run's first. They give two estimates of
	// the rate, and the lower is used: bursts inflate all, and damage just as a run begins inflates
	// firsts.
	all, firsts incidence
	// damagedSeconds is how long the damaged runs took to show it, together.
	damagedSeconds float64
	// clean is the exposure since the last damage.
	clean exposure
	// paused says that the fault has stayed away for too long to be chance.
	paused bool
	// late says that the latest damage took longer than the window to come.
	late bool
	// longestWait is the longest that the fault took to come back.
	longestWait time.Duration
	// rate is that of the fastest damaged run; short runs would lower a mean.
	rate settings.Rate

	total      result.Totals
	mismatches []*event.Mismatch
	// ports counts, for each source port, the runs that had damage there.
	ports map[int]int
	route route
}

func newBaseline(test settings.Test, limit time.Duration, runs ...*runResult) *baseline {
	b := &baseline{test: test, limit: limit, ports: map[int]int{}}
	for _, r := range runs {
		b.add(r)
	}
	return b
}

func (b *baseline) add(r *runResult) {
	const leastPause, gapsInPause = 2, 50
	if r.summary == nil {
		return
	}
	b.total.AddRun(r.summary)
	if !r.damaged {
		b.clean = b.clean.plus(r.exposure)
		b.paused = b.clean.seconds > max(leastPause, gapsInPause*b.firsts.mean().seconds)
		return
	}
	waited := b.withoutPause(b.clean.plus(r.untilDamage()))
	b.all.add(max(1, r.hits), waited.plus(r.minus(r.untilDamage())))
	b.firsts.add(1, waited)
	b.damagedSeconds += min(waited.seconds, r.untilDamage().seconds)
	b.clean, b.paused = exposure{}, false
	b.rate = max(b.rate, rateOf(r.summary))
	if b.test.Bitrate > 0 {
		b.rate = min(b.rate, b.test.Bitrate)
	}
	b.mismatches = append(b.mismatches, r.kept[:min(len(r.kept), maxKept-len(b.mismatches))]...)
	for _, flow := range r.summary.Flows {
		if !flow.OnControl() {
			b.ports[flow.SourcePort]++
		}
	}
}

// withoutPause keeps a pause of the fault from lowering its measured rate. A single wait that is
// longer than the window counts as an ordinary gap. Several in a row mean that the fault has become
// rarer, and each counts as a whole window.
func (b *baseline) withoutPause(waited exposure) exposure {
	window, wasLate := b.window(), b.late
	b.late = b.firsts.hits > 0 && waited.bytes > window.bytes && waited.seconds > window.seconds
	switch {
	case b.late && wasLate:
		waited.bytes, waited.seconds = window.bytes, window.seconds
	case b.late:
		waited.bytes, waited.seconds = b.gap().bytes, b.gap().seconds
	}
	return waited
}

// gap is the mean exposure from one damage to the next.
func (b *baseline) gap() exposure { return b.all.mean().atLeast(b.firsts.mean()) }

// window is the exposure within which the fault almost surely shows, if it is present.
func (b *baseline) window() exposure {
	// Even one connection must get through every pattern of the mix.
	least := exposure{bytes: float64(64 * b.test.FrameLength())}
	window := b.all.toClear().atLeast(b.firsts.toClear()).atLeast(least)
	switch b.route.spread {
	case everyConnection, somePorts:
		window.connections = 0 // new connections would meet no new route
	case someConnections:
		window.connections = b.route.connectionsToClear()
	}
	return window
}

// need is the exposure without damage that clears an overlay. It is at least a
// second, as load takes time to build up.
func (b *baseline) need() exposure { return b.window().atLeast(exposure{seconds: 1}) }

// runTime is how long to give one run that should show the fault.
func (b *baseline) runTime() time.Duration {
	usual := seconds(10 * b.damagedSeconds / float64(max(1, b.firsts.hits)))
	return min(b.limit, max(time.Second, leastRun(b.test), usual))
}

// lowestRate is the lowest rate at which an overlay can still clear in good time, with every
// connection sending twice a second.
func (b *baseline) lowestRate() settings.Rate {
	span := max(6*time.Second, b.limit/2).Seconds()
	bytes := max(b.need().bytes/span, float64(2*b.test.Connections()*b.test.FrameLength()))
	return roundedRate(min(8*float64(b.test.Format().Copies())*bytes, float64(b.rate)/2))
}

// has says whether any finding is of the given kind.
func (b *baseline) has(kind event.Kind) bool {
	return slices.ContainsFunc(b.mismatches, func(m *event.Mismatch) bool {
		return slices.ContainsFunc(m.Findings, func(found event.Finding) bool { return found.Kind == kind })
	})
}

func (b *baseline) losesTails() bool { return b.has(event.Truncated) }

// mostly says whether most mismatches have a clue.
func (b *baseline) mostly(kind event.ClueKind) bool {
	count := 0
	for _, m := range b.mismatches {
		// The clue suggests that a checksum missed the damage, which is untrue of a discarded segment or a datagram.
		caught := kind == event.ClueChecksumChanged && (m.Discarded || m.Datagram)
		if !caught && slices.ContainsFunc(m.Clues, func(c event.Clue) bool { return c.Kind == kind }) {
			count++
		}
	}
	return 2*count > len(b.mismatches)
}

func rateOf(s *event.Summary) settings.Rate {
	return settings.Rate(8 * float64(s.WireBytes) / max(s.Seconds, 1e-6))
}

// roundedRate keeps two digits, and stays above the least that -b takes.
func roundedRate(bits float64) settings.Rate {
	bits = max(bits, 1000)
	unit := math.Pow(10, math.Floor(math.Log10(bits))-1)
	return settings.Rate(math.Round(bits/unit) * unit)
}
