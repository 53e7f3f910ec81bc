package watch

import (
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/investigate/recheck"
)

// maxHits bounds the times that are given for the mismatches of one leg.
const maxHits = 16

// historyOf describes a fault's own damage, and the traffic that it could have reached until the last of that.
func (w *Watch) historyOf(f *fault, own []damage, last int64) recheck.History {
	pairs, legs := pairsOf(own), map[event.Ends][]*leg{}
	h := recheck.History{Pairs: make([]recheck.Pair, len(pairs))}
	for _, pair := range pairs {
		legs[pair] = nil
	}
	for l := range w.evidence.legs {
		earlier, reached := legs[l.Ends()]
		if l.From < last && (reached || f.holds == nil || f.holds(l.sample()) > 0) {
			legs[l.Ends()] = append(earlier, l)
			h.Bytes, h.FlowCount = h.Bytes+w.bytesOf(l), h.FlowCount+l.Flows
		}
	}
	h.PairCount = len(legs)
	for i, pair := range pairs {
		for _, l := range legs[pair] {
			h.Pairs[i].Bytes, h.Pairs[i].Flows = h.Pairs[i].Bytes+w.bytesOf(l), h.Pairs[i].Flows+l.Flows
		}
	}
	for _, d := range own {
		w.addDamage(&h.Pairs[slices.Index(pairs, d.Ends())], d, legs[d.Ends()])
	}
	for _, e := range w.exposuresOf(own) {
		h.Tested, h.Hits = append(h.Tested, e.spans...), append(h.Hits, e.hits...)
	}
	w.addReturns(&h, f, time.UnixMilli(own[0].From))
	return h
}

// addDamage counts a damaged flow into its pair, whose legs may have tested the same port before and after.
func (w *Watch) addDamage(pair *recheck.Pair, d damage, legs []*leg) {
	pair.Mismatches += d.flow.Mismatches
	flow := recheck.Flow{Port: w.portOf(d), Bytes: w.bytesOn(d.flow), Mismatches: d.flow.Mismatches}
	at := slices.IndexFunc(pair.Damaged, func(have recheck.Flow) bool { return have.Port == flow.Port })
	if flow.Port != 0 && at >= 0 {
		pair.Damaged[at].Mismatches += flow.Mismatches
		return
	}
	for _, l := range legs {
		for _, f := range l.listed {
			if flow.Port != 0 && f.SourcePort == flow.Port && f != d.flow {
				flow.Bytes += w.bytesOn(f)
			}
		}
	}
	pair.Damaged = append(pair.Damaged, flow)
}

// portOf is 0 for a flow that cannot be repeated. From or to another address, a port takes another route.
func (w *Watch) portOf(d damage) int {
	for _, node := range []event.Node{d.Sender, d.Receiver} {
		if m := w.roster.byNode[node]; m == nil || m.Since.UnixMilli() > d.To {
			return 0
		}
	}
	return d.flow.SourcePort
}

// bytesOn is about what a flow carried, its damaged frames included. It is 0 for damage beside the flows.
func (w *Watch) bytesOn(f *event.TracedFlow) int64 {
	if f.SourcePort == 0 {
		return 0
	}
	withDamage := f.BytesVerified + f.Mismatches*int64(w.Test.FrameLength())
	return max(f.BytesVerified, min(withDamage, w.budget.payload/int64(w.Test.Parallel)))
}

// bytesOf is the same for a leg. One whose counts a kill has lost is taken to have been a whole burst.
func (w *Watch) bytesOf(l *leg) int64 {
	bytes := l.BytesVerified
	for _, f := range l.listed {
		bytes += max(0, w.bytesOn(f)-f.BytesVerified)
	}
	if bytes == 0 && l.Mismatches > 0 {
		return w.budget.payload
	}
	return bytes
}

// exposure is when a leg carried data on flows that were damaged at some time, and when its mismatches came.
type exposure struct {
	*leg
	spans []recheck.Span
	hits  []time.Time
}

// exposuresOf lays out the legs from the first of some damage to the last. Bursts are shorter than hosts'
// clocks agree, so each byte counts as a nanosecond, legs go one after another, and hits are evenly spread.
func (w *Watch) exposuresOf(some []damage) (all []exposure) {
	ports, mismatches := map[event.Ends][]int{}, map[*leg]int64{}
	for _, d := range some {
		ports[d.Ends()] = append(ports[d.Ends()], w.portOf(d))
		mismatches[d.leg] += d.flow.Mismatches
	}
	var free time.Time
	for l := range w.evidence.legs {
		damaged := ports[l.Ends()]
		if damaged == nil || mismatches[l] == 0 && (l.To <= some[0].From || l.From >= some[len(some)-1].To) {
			continue
		}
		busy, hits := time.Duration(w.bytesThrough(l, damaged)), min(maxHits, mismatches[l])
		if hits > 0 {
			busy = time.Duration(float64(busy) * float64(hits) / float64(mismatches[l]))
		}
		from, to := later(free, time.UnixMilli(l.From)), time.UnixMilli(l.To)
		free = from.Add(busy)
		e := exposure{leg: l, spans: []recheck.Span{{From: from, To: free}}}
		if hits == 0 && to.After(free) { // it may be many legs, folded
			e.spans = []recheck.Span{{From: from, To: from.Add(busy / 2)}, {From: to.Add(-busy / 2), To: to}}
		}
		for i := range hits {
			e.hits = append(e.hits, from.Add(time.Duration(float64(busy)*(float64(i)+0.5)/float64(hits))))
		}
		if busy > 0 {
			all = append(all, e)
		}
	}
	return all
}

// bytesThrough is what a leg carried from some ports, of which 0 stands for any.
func (w *Watch) bytesThrough(l *leg, ports []int) (bytes int64) {
	if slices.Contains(ports, 0) {
		return w.bytesOf(l)
	}
	for _, f := range l.listed {
		if slices.Contains(ports, f.SourcePort) {
			bytes += w.bytesOn(f)
		}
	}
	return bytes
}

// addReturns makes a pause of the time for which a fault was cleared, if it was back soon.
// Otherwise one that comes and goes would look new and steady each time.
func (w *Watch) addReturns(h *recheck.History, f *fault, first time.Time) {
	for _, c := range w.cleared {
		mayBeSame := sameSuspect(c.Suspect, f.Suspect) || !f.isPlaced() || c.Suspect.Kind == event.SuspectUnplaced
		if gap := first.Sub(c.Last); mayBeSame && gap > 0 && gap < w.budget.window() {
			span := recheck.Span{From: c.Last.Add(-time.Microsecond), To: c.Last.Add(time.Duration(c.BytesVerified))}
			h.Hits, h.Tested = append(h.Hits, c.Last), append(h.Tested, span)
		}
	}
}
