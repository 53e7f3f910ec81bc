package locate

import (
	"cmp"
	"math"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/trace"
)

// cleanMiss is how rarely a flow on a bad route may pass for clean.
const cleanMiss = 0.01

// flow is the traffic of one source port, over all rounds.
type flow struct {
	Carried
	// miss is the chance that the flow would have gone undamaged on a bad route.
	miss float64
	// doubt is like miss, but the search raises it to have the flow tested again.
	doubt float64
	// found is the round of its first damage.
	found int
	route trace.Route
}

func (f *flow) bad() bool   { return f.Mismatches > 0 }
func (f *flow) clean() bool { return !f.bad() && f.miss <= cleanMiss }

func (f *flow) unsettled() bool { return !f.bad() && f.doubt > cleanMiss }

func (f *flow) state() event.FlowState {
	switch {
	case f.bad():
		return event.FlowBad
	case f.clean():
		return event.FlowClean
	default:
		return event.FlowUndamaged
	}
}

// flows are in the order of their first test, which has nothing to do with their routes.
type flows []*flow

func (all flows) where(keep func(*flow) bool) (kept flows) {
	for _, f := range all {
		if keep(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

func (all flows) bad() flows       { return all.where((*flow).bad) }
func (all flows) clean() flows     { return all.where((*flow).clean) }
func (all flows) undamaged() flows { return all.where(func(f *flow) bool { return !f.bad() }) }
func (all flows) first(n int) flows {
	return slices.Clip(all[:max(0, min(n, len(all)))])
}

func (all flows) ports() []int {
	ports := make([]int, len(all))
	for i, f := range all {
		ports[i] = f.Port
	}
	return ports
}

// probablyClean says that more testing is unlikely to find another bad flow among these.
func (all flows) probablyClean() bool {
	return !slices.ContainsFunc(all, func(f *flow) bool { return !f.bad() && f.miss > 0.3 })
}

// doubt has every flow tested again, by raising its doubt to at least miss.
func (all flows) doubt(miss float64) {
	for _, f := range all {
		f.doubt = max(f.doubt, miss)
	}
}

// newestBad lists the bad flows, the latest found first. Those are the ones that
// are hardest to catch, and so the fairest to compare others with.
func (all flows) newestBad() flows {
	bad := all.bad()
	slices.SortStableFunc(bad, func(a, b *flow) int { return cmp.Compare(b.found, a.found) })
	return bad
}

// leastTested lists the undamaged flows, the most doubtful first.
func (all flows) leastTested() flows {
	undamaged := all.undamaged()
	slices.SortStableFunc(undamaged, func(a, b *flow) int {
		return cmp.Or(cmp.Compare(b.doubt, a.doubt), cmp.Compare(a.BytesVerified, b.BytesVerified))
	})
	return undamaged
}

// knownBad counts the flows of a round that were already known to be bad. They are its positive
// control: they show how likely a bad flow was to be damaged in that round. So no flow becomes clean
// while the fault is off, and no rate of damage needs to be assumed.
type knownBad struct {
	count, damaged    int
	bytes, mismatches int64
	// mss is the least of those that were damaged.
	mss int
}

// count adds a round's streams to their flows.
func (all flows) count(round int, streams []Carried) (w knownBad) {
	byPort := make(map[int]*flow, len(all))
	for _, f := range all {
		byPort[f.Port] = f
	}
	for _, s := range streams {
		if byPort[s.Port].bad() && s.BytesVerified+s.Mismatches > 0 {
			w.count++
			w.damaged += int(min(1, s.Mismatches))
			w.bytes += s.BytesVerified
			w.mismatches += s.Mismatches
		}
		if s.Mismatches > 0 {
			w.mss = min(s.MSS, cmp.Or(w.mss, s.MSS))
		}
	}
	for _, s := range streams {
		f := byPort[s.Port]
		if !f.bad() {
			f.found = round
			f.miss, f.doubt = f.miss*w.miss(s), f.doubt*w.miss(s)
		}
		f.add(s)
	}
	return w
}

// miss is the chance that a bad flow would have carried as many bytes undamaged in this round. It
// assumes one more undamaged control than there was, so that it never reaches zero.
func (w knownBad) miss(s Carried) float64 {
	if s.MSS < w.mss {
		return 1 // its route clamps the MSS, and a fault on every route may spare smaller packets
	}
	share := min(1, float64(s.BytesVerified)*float64(w.count)/float64(max(1, w.bytes)))
	return math.Pow(float64(w.count-w.damaged+1)/float64(w.count+1), share)
}
