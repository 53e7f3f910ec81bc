package locate

import (
	"slices"

	"wireproof/internal/event"
)

// maxChance is how rarely coincidence may name a place.
const maxChance = 0.001

// inference holds the fewest places that explain the bad flows.
type inference struct {
	places []event.Place
	// unexplained are the bad flows that avoid every place. explained counts those that cross one, and
	// untraced those that are not traced far enough to tell.
	unexplained         flows
	explained, untraced int
	// contested says that a place was withheld, because another fits too, unless some barely tested flows
	// are really clean.
	contested bool
	// open says that more probes could change a place.
	open bool
}

// infer explains the bad flows by hops or links that no clean flow crosses.
//
// The unit of evidence is the flow, not the mismatch. A fault in a host, or in a
// device that tracing cannot see, also picks its flows, but takes no notice of the
// hops. So a place counts only when a random choice of flows would rarely share it.
func infer(all flows) (a inference) {
	bad, clean := all.bad(), all.clean()
	hops, links := all.candidates()
	tried := slices.Concat(hops, links)
	hops, links = bad.candidates()
	candidates := slices.DeleteFunc(slices.Concat(hops, links), func(c candidate) bool { return clean.any(crosses, c) })

	var named []candidate
	for left := bad; ; {
		best, chance := strongest(candidates, left, clean, tried)
		if chance > maxChance {
			break
		}
		group := left.that(crosses, best)
		left = left.where(func(f *flow) bool { return best.crossedBy(f) != crosses })
		place := newStretch(best, group, clean)
		if place.contested || hasRival(hops, group, bad.that(avoids, best), clean) {
			a.contested = true
			continue
		}
		a.places, named = append(a.places, place.describe(chance)), append(named, best)
		a.open = a.open || place.open()
	}
	a.count(bad, named)
	return a
}

func (a *inference) count(bad flows, named []candidate) {
	for _, f := range bad {
		how := avoids
		for _, c := range named {
			how = max(how, c.crossedBy(f))
		}
		switch how {
		case crosses:
			a.explained++
		case untraced:
			a.untraced++
		case avoids:
			a.unexplained = append(a.unexplained, f)
		}
	}
}

// strongest returns the candidate that the most bad flows cross, among those that are statistically
// significant. If there is none, the chance is 1.
func strongest(candidates []candidate, bad, clean flows, tried []candidate) (best candidate, bestChance float64) {
	most, bestChance := 0, 1.0
	for _, c := range candidates {
		crossing := len(bad.that(crosses, c))
		if crossing <= most {
			continue
		}
		traced := bad.tracedFor(c)
		controls, shared := clean.tracedFor(c), len(traced.that(crosses, c))
		chance := allFrom(len(traced), len(controls), shared)
		if chance > maxChance {
			continue
		}
		chance *= float64(asLarge(tried, slices.Concat(traced, controls), shared))
		if chance <= maxChance {
			best, most, bestChance = c, crossing, chance
		}
	}
	return best, bestChance
}

// asLarge counts the candidates that at least size flows cross, to correct for multiple comparisons.
// It adds a few for the hops that have not been probed yet.
func asLarge(candidates []candidate, all flows, size int) int {
	count := 4
	for _, c := range candidates {
		if len(all.that(crosses, c)) >= size {
			count++
		}
	}
	return count
}

// allFrom is the chance that draws from these and others all come from these:
// Fisher's exact test, for a table with an empty cell.
func allFrom(these, others, draws int) float64 {
	chance := 1.0
	for i := range draws {
		chance *= float64(these-i) / float64(these+others-i)
	}
	return chance
}

// hasRival says whether one hop that is not cleared would explain both the group and other bad flows.
// The group's own hop may then be innocent, and only lie behind it.
func hasRival(hops []candidate, group, others, clean flows) bool {
	return slices.ContainsFunc(hops, func(c candidate) bool {
		return !group.any(avoids, c) && group.any(crosses, c) && others.any(crosses, c) && !clean.clear(c.mark)
	})
}
