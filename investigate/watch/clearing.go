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
	w.age()
	w.roster.prune()
}

func (w *Watch) age() { w.evidence = w.evidence.aged(time.Now().Add(-w.budget.window())) }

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
	standard := w.historyOf(f, own, last).Standard()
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
