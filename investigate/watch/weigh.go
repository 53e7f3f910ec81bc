package watch

import (
	"cmp"
	"slices"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
)

// weigh has the model say which faults stand. It takes all faults to be active at the same times, and those
// of a watch begin days apart. That fits only the oldest, so the damage that it leaves is weighed again by itself.
func (w *Watch) weigh() {
	var places faults
	for rest := w.evidence.damage(); len(rest) > 0; {
		result := w.infer(rest)
		named := w.named(result, places)
		oldest := slices.DeleteFunc(slices.Clone(named), (*fault).isPair).oldest(rest)
		if oldest == nil {
			oldest = w.shownAlone(rest, places).oldest(rest)
		}
		if w.accounts = result.Accounts; oldest == nil {
			places = append(places, named...)
			break
		}
		places, rest = append(places, oldest), faults{oldest}.unexplained(rest)
	}
	w.regroup(places)
}

// shownAlone lists the places that have stood for a whole window, and that their own damage still shows.
// Beside a fault of other times the model may name nothing, and that is no reason to end their series.
func (w *Watch) shownAlone(some []damage, known faults) (places faults) {
	for _, f := range w.faults {
		own := slices.DeleteFunc(slices.Clone(some), func(d damage) bool { return !f.explains(d) })
		if !w.isLasting(f) || f.isPair() || len(own) == 0 || len(own) == len(some) {
			continue
		}
		isOther := func(shown *fault) bool { return !sameSuspect(shown.Suspect, f.Suspect) }
		places = append(places, slices.DeleteFunc(w.named(w.infer(own), known), isOther)...)
	}
	return places
}

func (w *Watch) isLasting(f *fault) bool {
	return f.isPlaced() && time.Since(f.Since) >= w.budget.window()
}

// isSettled says that this round's damage need not be weighed. Places that have stood
// for a whole window, and that explain it all, are weighed only once in each.
func (w *Watch) isSettled() bool {
	isOpen := func(f *fault) bool { return !w.isLasting(f) }
	return w.rounds%leastRounds != 0 && !slices.ContainsFunc(w.faults, isOpen)
}

// infer leaves out the traffic from after the round of the last mismatch, which may have followed a repair.
func (w *Watch) infer(some []damage) blame.Result {
	samples := w.evidence.samples(some, time.UnixMilli(some[len(some)-1].To).Add(w.budget.period()))
	samples.Labels = map[event.Node]map[string]string{}
	for node, m := range w.roster.byNode {
		samples.Labels[node] = m.Labels
	}
	return blame.Infer(samples)
}

// named lists the places that the model shows, besides some that are known. One that already stands
// stays while it is likelier than not, as the first mismatch of another fault casts doubt on it.
func (w *Watch) named(result blame.Result, known faults) (places faults) {
	for _, a := range result.Accounts {
		shown := slices.IndexFunc(result.Suspects, func(s event.Suspect) bool {
			return s.Probability > 0 && sameSuspect(s, a.Suspect)
		})
		is := func(f *fault) bool { return sameSuspect(f.Suspect, a.Suspect) }
		stays := a.Probability > 0.5 && slices.ContainsFunc(w.faults, is)
		if shown < 0 && !stays || !w.isPlace(a.Suspect) || slices.ContainsFunc(slices.Concat(known, places), is) {
			continue
		} else if shown >= 0 {
			a.Suspect = result.Suspects[shown]
		}
		places = append(places, &fault{Standing: event.Standing{Suspect: a.Suspect}, holds: a.Holds})
	}
	return places
}

// isPlace is false for a pair that only stands for its nodes, while other pairs can yet tell those apart.
func (w *Watch) isPlace(s event.Suspect) bool {
	isNode := func(other event.Suspect) bool { return other.Shared == nil && other.Kind != event.SuspectPair }
	return s.Kind != event.SuspectUnplaced &&
		(s.Kind != event.SuspectPair || len(w.roster.order) <= 2 || !slices.ContainsFunc(s.Alternatives, isNode))
}

// regroup divides all the damage among some places, and the unplaced fault. They replace the faults that stood.
func (w *Watch) regroup(places faults) {
	unplaced := &fault{Standing: event.Standing{Suspect: event.Suspect{Kind: event.SuspectUnplaced}}}
	for _, d := range w.evidence.damage() {
		if !places.attribute(d) {
			unplaced.damage = append(unplaced.damage, d)
		}
	}
	next := slices.DeleteFunc(append(places, unplaced), func(f *fault) bool { return len(f.damage) == 0 })
	slices.SortStableFunc(next, func(a, b *fault) int { return cmp.Compare(a.damage[0].From, b.damage[0].From) })
	w.changes = append(w.changes, next.succeed(w.faults)...)
	w.faults, w.unpublished = next, true
}

// succeed lets each of some new faults continue an old one: that of the same place, or else the oldest
// that is left. It returns what to tell of those that are new, or have another suspect.
func (all faults) succeed(old faults) (changes []event.Change) {
	old, open := slices.Clone(old), faults{}
	take := func(f *fault, at int) {
		f.Since, f.Listed, f.unmet = old[at].Since, old[at].Listed, old[at].unmet
		old = slices.Delete(old, at, at+1)
	}
	for _, f := range all {
		at := slices.IndexFunc(old, func(o *fault) bool { return sameSuspect(o.Suspect, f.Suspect) })
		if at >= 0 && f.isPlaced() {
			take(f, at)
		} else {
			open = append(open, f)
		}
	}
	slices.SortFunc(old, func(a, b *fault) int { return a.Since.Compare(b.Since) })
	for _, f := range open {
		if len(old) == 0 {
			f.Since = all.unused(time.UnixMilli(f.damage[0].From).UTC().Truncate(time.Second))
			changes = append(changes, found(f))
			continue
		} else if !sameSuspect(old[0].Suspect, f.Suspect) {
			changes = append(changes, placed(f))
		}
		take(f, 0)
	}
	return changes
}

// unused returns the first second from a time on that is no fault's Since.
func (all faults) unused(since time.Time) time.Time {
	for slices.ContainsFunc(all, func(f *fault) bool { return f.Since.Equal(since) }) {
		since = since.Add(time.Second)
	}
	return since
}
