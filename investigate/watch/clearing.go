package watch

import (
	"cmp"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/investigate/recheck"
)

const (
	// maxDamagedBursts is how many of its latest bursts a fault keeps. It takes the model under ten to name a place.
	maxDamagedBursts = 24
	// maxHits bounds the times that are given for the mismatches of one flow.
	maxHits = 4
	// maxCleared bounds the faults that are remembered once they are gone.
	maxCleared = 4
)

// retest is a pair that has yet to show a fault gone, with the ports that do, the least tested first.
type retest struct {
	event.Ends
	ports []int
}

// progress is how far the clean traffic since a fault's last mismatch has come towards a recheck's standard.
type progress struct {
	unmet []retest
	// bytes are those of its damaged pairs, in which so many mismatches were expected.
	bytes    int64
	expected float64
	last     time.Time
}

// review clears the faults that are shown to be gone, withdraws those that can no longer be tested,
// and bounds the evidence of the rest.
func (w *Watch) review() {
	for _, f := range slices.Clone(w.faults) {
		w.forget(f, func(d damage) bool { return w.roster.isGone(d.Sender) || w.roster.isGone(d.Receiver) })
		if len(f.damage) == 0 {
			w.remove(f, withdrawn(f))
			continue
		}
		kept := w.keptFrom(f)
		w.forget(f, func(d damage) bool { return d.From < kept })
		p := w.progressOf(f)
		if f.unmet = p.unmet; len(p.unmet) == 0 {
			w.forget(f, func(damage) bool { return true })
			w.remove(f, cleared(f, p))
			gone := []event.Cleared{{Suspect: f.Suspect, Last: p.last, BytesVerified: p.bytes}}
			w.cleared = append(gone, w.cleared[:min(len(w.cleared), maxCleared-1)]...)
		}
	}
	w.evidence = w.evidence.aged(time.Now().Add(-w.budget.window()))
	w.roster.prune()
}

// keptFrom is when the oldest burst that a fault may keep began.
func (w *Watch) keptFrom(f *fault) int64 {
	has, count := map[*leg]bool{}, 0
	for _, d := range f.damage {
		has[d.leg] = true
	}
	for _, b := range slices.Backward(w.evidence) {
		if !slices.ContainsFunc(b.legs, func(l *leg) bool { return has[l] }) {
			continue
		} else if count++; count == maxDamagedBursts {
			return slices.MinFunc(b.legs, func(a, b *leg) int { return cmp.Compare(a.From, b.From) }).From
		}
	}
	return 0
}

// forget takes some damage from a fault, and from the evidence unless another fault has it too.
func (w *Watch) forget(f *fault, drops func(damage) bool) {
	if !slices.ContainsFunc(f.damage, drops) {
		return
	}
	w.evidence.forget(slices.DeleteFunc(w.faults.ownOf(f), func(d damage) bool { return !drops(d) }))
	f.damage, w.stale = slices.DeleteFunc(f.damage, drops), true
}

func (w *Watch) remove(f *fault, why event.Change) {
	w.faults = slices.DeleteFunc(w.faults, func(other *fault) bool { return other == f })
	w.changes = append(w.changes, why)
}

func (w *Watch) progressOf(f *fault) (p progress) {
	own := w.faults.ownOf(f)
	if len(own) == 0 {
		own = f.damage
	}
	pairs := pairsOf(own)
	last := slices.MaxFunc(own, func(a, b damage) int { return cmp.Compare(a.To, b.To) }).To
	history := w.historyOf(f, own, pairs, last)
	w.addReturns(&history, f, time.UnixMilli(own[0].From))
	standard := history.Standard()
	p.last = time.UnixMilli(last).UTC()
	carried, lasted := w.evidence.carriedAfter(last, pairs)
	for i, needs := range standard.Pairs {
		since := carried[i]
		p.bytes, p.expected = p.bytes+since.Bytes, p.expected+needs.Expected(since)
		if lasted >= standard.Time {
			needs = slices.DeleteFunc(needs, func(n recheck.Need) bool { return n.Met(since) })
		}
		slices.SortStableFunc(needs, func(a, b recheck.Need) int {
			return cmp.Compare(since.ByPort[a.Port], since.ByPort[b.Port])
		})
		r := retest{Ends: pairs[i]}
		for _, n := range needs {
			if n.Port != 0 {
				r.ports = append(r.ports, n.Port)
			}
		}
		if len(needs) > 0 {
			p.unmet = append(p.unmet, r)
		}
	}
	return p
}

// historyOf describes a fault's own damage, and the traffic that it could have reached until then.
func (w *Watch) historyOf(f *fault, own []damage, pairs []event.Ends, last int64) recheck.History {
	h := recheck.History{Pairs: make([]recheck.Pair, len(pairs))}
	legs, reached := map[event.Ends][]*leg{}, map[event.Ends]bool{}
	for _, pair := range pairs {
		reached[pair] = true
	}
	for l := range w.evidence.legs {
		pair := l.Ends()
		if l.From < last && (reached[pair] || f.holds == nil || f.holds(l.sample()) > 0) {
			legs[pair] = append(legs[pair], l)
			h.Bytes, h.FlowCount = h.Bytes+w.bytesOf(l), h.FlowCount+l.Flows
		}
	}
	h.PairCount = len(legs)
	for i, pair := range pairs {
		for _, l := range legs[pair] {
			h.Pairs[i].Bytes, h.Pairs[i].Flows = h.Pairs[i].Bytes+w.bytesOf(l), h.Pairs[i].Flows+l.Flows
			// The time before a fault began is no pause of it.
			if l.To > own[0].From {
				h.Tested = append(h.Tested, w.spansOf(l)...)
			}
		}
	}
	for _, d := range own {
		w.addDamage(&h.Pairs[slices.Index(pairs, d.Ends())], d, legs[d.Ends()])
		hits := min(maxHits, d.flow.Mismatches)
		for range hits {
			// The golden ratio spreads any number of them evenly over their leg.
			part := float64(len(h.Hits)+1) * 0.618034
			part -= float64(int(part))
			h.Hits = append(h.Hits, time.UnixMilli(d.From).Add(time.Duration(part*float64(w.bytesOf(d.leg)))))
		}
	}
	return h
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

// addDamage counts a damaged flow into its pair, whose legs may have tested the same port before and after.
func (w *Watch) addDamage(pair *recheck.Pair, d damage, legs []*leg) {
	pair.Mismatches += d.flow.Mismatches
	flow := recheck.Flow{Port: d.flow.SourcePort, Bytes: d.flow.BytesVerified, Mismatches: d.flow.Mismatches}
	// From or to another address, the same port takes another route.
	if later(w.roster.byNode[d.Sender].Since, w.roster.byNode[d.Receiver].Since).UnixMilli() > d.To {
		flow.Port = 0
	}
	at := slices.IndexFunc(pair.Damaged, func(have recheck.Flow) bool { return have.Port == flow.Port })
	if flow.Port != 0 && at >= 0 {
		pair.Damaged[at].Mismatches += flow.Mismatches
		return
	} else if flow.Port != 0 {
		flow.Bytes = 0
		for _, l := range legs {
			for _, f := range l.listed {
				if f.SourcePort == flow.Port {
					flow.Bytes += f.BytesVerified
				}
			}
		}
	}
	pair.Damaged = append(pair.Damaged, flow)
}

// bytesOf is what a leg carried. One that verified nothing before its damage is taken to have had a whole burst.
func (w *Watch) bytesOf(l *leg) int64 {
	if l.BytesVerified == 0 && l.Mismatches > 0 {
		return w.budget.payload
	}
	return l.BytesVerified
}

// spansOf is when a leg carried data. Bursts are shorter than hosts' clocks agree, and a folded leg is
// mostly idle, so each byte counts as a nanosecond, and a clean leg has half of them at either end.
func (w *Watch) spansOf(l *leg) []recheck.Span {
	from, to, busy := time.UnixMilli(l.From), time.UnixMilli(l.To), time.Duration(w.bytesOf(l))
	if l.Mismatches > 0 || to.Sub(from) < busy {
		return []recheck.Span{{From: from, To: from.Add(busy)}}
	}
	return []recheck.Span{{From: from, To: from.Add(busy / 2)}, {From: to.Add(-busy / 2), To: to}}
}

// carriedAfter adds up what some pairs have carried from a time on, and says for how long that has gone on.
func (e evidence) carriedAfter(after int64, pairs []event.Ends) (_ []recheck.Carried, lasted time.Duration) {
	carried, index := make([]recheck.Carried, len(pairs)), map[event.Ends]int{}
	for i, pair := range pairs {
		index[pair], carried[i].ByPort = i, map[int]int64{}
	}
	var first int64
	for l := range e.legs {
		i, wanted := index[l.Ends()]
		if !wanted || l.From < after || l.BytesVerified == 0 {
			continue
		}
		first = cmp.Or(first, l.From)
		lasted = max(lasted, time.Duration(l.To-first)*time.Millisecond)
		carried[i].Bytes, carried[i].Flows = carried[i].Bytes+l.BytesVerified, carried[i].Flows+l.Flows
		for _, f := range l.listed {
			if !f.Damaged {
				carried[i].ByPort[f.SourcePort] += f.BytesVerified
			}
		}
	}
	return carried, lasted
}
