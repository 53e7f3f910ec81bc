package triage

import (
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
)

// baseline is the test that overlays change, and what its runs have shown.
type baseline struct {
	test settings.Test
	// all counts every occasion of damage, and firsts only each run's first.
	// The second is not fooled by damage that comes in bursts, nor the first by
	// damage that comes as a run begins.
	all, firsts incidence
	// drought is what has been clean since the last damage.
	drought exposure
	// gone says that the fault has stayed away for too long to be chance.
	gone bool
	// rate is that of the fastest damaged run; the mean suffers from short ones.
	rate settings.Rate

	total      event.Summary
	mismatches []*event.Mismatch
	// ports counts, for each source port, the runs that had damage there.
	ports map[int]int
}

func (b *baseline) add(r *result) {
	if r.summary == nil {
		return
	}
	b.total.Add(r.summary)
	if !r.damaged() {
		b.drought = b.drought.plus(r.exposure)
		return
	}
	b.all.add(max(1, r.hits), b.drought.plus(r.exposure))
	b.firsts.add(1, b.drought.plus(r.untilDamage()))
	b.drought, b.gone = exposure{}, false
	if b.rate = max(b.rate, rateOf(r.summary)); b.test.Bitrate > 0 {
		b.rate = min(b.rate, b.test.Bitrate)
	}
	b.mismatches = append(b.mismatches, r.kept[:min(len(r.kept), maxKept-len(b.mismatches))]...)
	for _, flow := range r.summary.Flows {
		if flow.Connection != 0 {
			b.ports[flow.SourcePort]++
		}
	}
}

func newBaseline(test settings.Test, runs ...*result) *baseline {
	b := &baseline{test: test, ports: map[int]int{}}
	for _, r := range runs {
		b.add(r)
	}
	return b
}

// need is the exposure without damage that clears an overlay.
func (b *baseline) need() exposure {
	// Even one connection must get through every pattern of the mix, and a
	// load takes time to build up.
	least := exposure{bytes: float64(64 * b.test.FrameLength()), seconds: 1}
	need := b.all.toClear().atLeast(b.firsts.toClear()).atLeast(least)
	if pinned(b.test) && !b.losesTails() {
		need.connections = 0
	}
	return need
}

func (b *baseline) losesTails() bool { return Failure{Mismatches: b.mismatches}.Has(event.Truncated) }

func rateOf(s *event.Summary) settings.Rate {
	return settings.Rate(8 * float64(s.WireBytes) / max(s.Seconds, 1e-6))
}

func (b *baseline) frequency() string {
	return fmt.Sprintf("%s in %s, or about one in every %s",
		phrase.Counted(b.total.Mismatches, "mismatch"), phrase.Size(b.total.BytesVerified),
		phrase.Size(b.total.BytesVerified/max(1, b.total.Mismatches)))
}

func (b *baseline) failure(lowRate settings.Rate) Failure {
	return Failure{Test: b.test, Mismatches: b.mismatches, Ports: b.ports, Patterns: b.total.Patterns, LowRate: lowRate}
}
