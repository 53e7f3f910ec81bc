package recheck

import (
	"math"
	"slices"
	"sort"
	"time"
)

const (
	// risk is how often a fault that is still there may pass each part of the standard.
	risk = 0.004
	// leastExpected mismatches leave room for a rate that has drifted since it was measured.
	leastExpected = 30
	// expectedOnEach is how many of those a fresh flow on a bad route should have had.
	expectedOnEach = 5
	// denser is how many times more often a flow may be damaged than another, and still count as the same fault.
	denser = 8
)

// History is the damage of earlier tests, and the traffic that it came in.
type History struct {
	// Pairs are the corrupt ones.
	Pairs []Pair
	// Bytes, PairCount and FlowCount count all that was tested, the clean pairs too.
	Bytes                int64
	PairCount, FlowCount int
	// Tested is when the corrupt pairs carried data, and Hits are the times of mismatches, or of some.
	Tested []Span
	Hits   []time.Time
	// Planned is how long a test was to last, had no damage ended it.
	Planned time.Duration
}

// Pair is what one direction between two nodes carried.
type Pair struct {
	Bytes, Mismatches int64
	Flows             int
	Damaged           []Flow
}

// Flow is a damaged flow.
type Flow struct {
	// Port is 0 if no new connection can be sure of the same route.
	Port int
	// Bytes is 0 if only its pair's are known.
	Bytes, Mismatches int64
}

// Standard is the clean traffic which shows that a history's faults are gone.
type Standard struct {
	// Pairs are in the history's order.
	Pairs []Needs
	// Time is how long that traffic must go on. CameAndWent says that the history shows a fault to have paused.
	Time        time.Duration
	CameAndWent bool
}

// Needs has one for each damaged flow of a pair.
type Needs []Need

// Need is what clears one damaged flow: Own bytes from its port, or else Bytes of its pair's, on so many Flows.
// The pair's count only while the flow has about the share of them that it had. An unknown amount is infinite.
type Need struct {
	Port              int
	Own, Bytes, Flows float64
	// OwnRate and Rate are the mismatches that each of those bytes would have had.
	OwnRate, Rate float64
}

// Carried is a pair's clean traffic since the history.
type Carried struct {
	Bytes  int64
	Flows  int
	ByPort map[int]int64
}

// Met says whether the flow is cleared.
func (n Need) Met(c Carried) bool {
	return float64(c.ByPort[n.Port]) >= n.Own || float64(c.Bytes) >= n.Bytes && float64(c.Flows) >= n.Flows
}

// Met says whether every flow is cleared.
func (all Needs) Met(c Carried) bool {
	return !slices.ContainsFunc(all, func(n Need) bool { return !n.Met(c) })
}

// Total is about what the pair must carry, with so many flows side by side.
func (all Needs) Total(parallel int) (bytes float64) {
	turns := max(1, float64(len(all))/float64(oldAtOnce(parallel)))
	for _, n := range all {
		bytes = max(bytes, min(n.Bytes, n.Own*turns*float64(atOnce(parallel))))
	}
	return bytes
}

// Flows is how many the pair must use.
func (all Needs) Flows() (flows float64) {
	for _, n := range all {
		flows = max(flows, n.Flows)
	}
	return flows
}

// atOnce is how many flows go side by side for a test's -P, and oldAtOnce how many of those may be old ones.
func atOnce(parallel int) int    { return max(2, parallel) }
func oldAtOnce(parallel int) int { return atOnce(parallel) - max(1, parallel/4) }

// Expected is how many mismatches the traffic would have had at the old rate.
func (all Needs) Expected(c Carried) float64 {
	var byFlows, byPair float64
	for _, n := range all {
		// A flow's own rate flatters it, as it was picked for being damaged. It counts only where it clears the flow.
		if own := float64(c.ByPort[n.Port]); own >= n.Own {
			byFlows += n.OwnRate * own
		}
		if !math.IsInf(n.Bytes, 1) {
			byPair = max(byPair, n.Rate*float64(c.Bytes))
		}
	}
	return max(byFlows, byPair)
}

// withoutPorts is the history of a network in which the same port may now take another route.
func (h History) withoutPorts() History {
	h.Pairs = slices.Clone(h.Pairs)
	for i := range h.Pairs {
		damaged := slices.Clone(h.Pairs[i].Damaged)
		for j := range damaged {
			damaged[j].Port = 0
		}
		h.Pairs[i].Damaged = damaged
	}
	return h
}

// Standard sizes each flow's need by the flow itself, by its pair and by the whole history, and takes the least.
// Repeats on one flow say nothing of the others, so a pair and the whole count damaged flows.
func (h History) Standard() (s Standard) {
	var all densities
	var events float64
	apart := h.apart()
	for _, p := range h.Pairs {
		all, events = append(all, p.densities()...), events+apart*float64(p.Mismatches)
	}
	slices.Sort(all)
	for _, p := range h.Pairs {
		var needs Needs
		inPair := p.densities()
		for _, f := range p.Damaged {
			near, wide := inPair.upTo(p.density(f)), all.upTo(p.density(f))
			// The pairs share the whole history's need, by their damaged flows.
			part := near / wide
			// One event may damage many frames, and several flows.
			near, wide = min(near, max(1, events)), min(wide, max(1, events))
			n := Need{
				Port: f.Port, Own: cleanBytes(p.bytesOf(f), apart*float64(f.Mismatches), h.FlowCount),
				Bytes: cleanBytes(p.Bytes, near, h.PairCount), Rate: p.rate(),
			}
			if pooled := part * cleanBytes(h.Bytes, wide, 1); pooled < n.Bytes {
				n.Bytes, n.Rate = pooled, wide/(part*float64(h.Bytes))
			}
			if f.Port != 0 {
				n.OwnRate = rate(f.Mismatches, p.bytesOf(f))
			} else {
				n.byFreshFlows(min(cleanFlows(p.Flows, near, h.PairCount), part*cleanFlows(h.FlowCount, wide, 1)))
			}
			needs = append(needs, n)
		}
		s.Pairs = append(s.Pairs, needs)
	}
	s.Time, s.CameAndWent = h.cleanTime()
	// A test that stopped at its first damage has shown no pause, and does not rule one out.
	s.Time = max(s.Time, min(h.Planned, time.Minute))
	return s
}

// byFreshFlows is for a flow that cannot be repeated. New ones must be enough to meet its route
// again, and each must carry enough to be damaged there.
func (n *Need) byFreshFlows(flows float64) {
	n.Flows = math.Ceil(max(1, flows))
	n.Bytes, n.Own = min(n.Bytes, n.Flows*n.Own*expectedOnEach/leastExpected), math.Inf(1)
}

// multiple is how many times an exposure must be repeated for the risk of seeing none of its events again.
// With a rate that only k events tell of, m times the exposure is clean with a chance of (1+m)^-k. One that
// was picked from among many for being the worst has that many chances to mislead.
func multiple(events float64, among int) float64 {
	return math.Pow(risk/float64(max(1, among)), -1/max(1, events)) - 1
}

func cleanBytes(bytes int64, events float64, among int) float64 {
	if bytes <= 0 {
		return math.Inf(1)
	}
	return float64(bytes) * max(multiple(events, among), leastExpected/max(1, events))
}

func cleanFlows(flows int, damaged float64, among int) float64 {
	return float64(flows) * max(multiple(damaged, among), leastExpected/expectedOnEach/damaged)
}

func rate(mismatches, bytes int64) float64 {
	if bytes <= 0 {
		return 0
	}
	return float64(mismatches) / float64(bytes)
}

// rate is the pair's mismatches for each byte. If its bytes are not known, its flows are taken to be alike.
func (p Pair) rate() float64 {
	bytes := p.Bytes
	for _, f := range p.Damaged {
		if p.Bytes == 0 {
			bytes = max(bytes, f.Bytes*int64(p.Flows))
		}
	}
	return rate(p.Mismatches, bytes)
}

func (p Pair) bytesOf(f Flow) int64 {
	if f.Bytes > 0 {
		return f.Bytes
	}
	return p.Bytes
}

// density is a flow's mismatches for each byte, where the flows that are not measured share the pair's evenly.
func (p Pair) density(f Flow) float64 {
	if f.Bytes > 0 {
		return rate(f.Mismatches, f.Bytes)
	}
	return rate(f.Mismatches, p.Bytes) * float64(max(1, p.Flows))
}

// densities are sorted.
type densities []float64

func (p Pair) densities() (all densities) {
	for _, f := range p.Damaged {
		all = append(all, p.density(f))
	}
	slices.Sort(all)
	return all
}

// upTo counts the flows that speak for one. Much denser damage may be another fault, and repaired alone.
func (all densities) upTo(density float64) float64 {
	return float64(sort.Search(len(all), func(i int) bool { return all[i] > denser*density }))
}
