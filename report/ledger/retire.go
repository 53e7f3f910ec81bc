package ledger

import (
	"cmp"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"wireproof/internal/event"
)

// outcome is all that is remembered of a retired run.
type outcome struct{ intact, corrupt, summarised bool }

func outcomeOf(r *run, verdict event.Verdict) outcome {
	return outcome{intact: verdict == event.Intact, corrupt: verdict == event.Corrupt, summarised: r.dialer.finished()}
}

func (o outcome) verdict() event.Verdict {
	switch {
	case o.corrupt:
		return event.Corrupt
	case o.intact:
		return event.Intact
	default:
		return event.Incomplete
	}
}

// includes says whether a coordinator's summary already counts a child run with this verdict. If the
// summary is not corrupt, it cannot have counted a corrupt child.
func (o outcome) includes(child event.Verdict) bool {
	return o.summarised && (o.corrupt || child != event.Corrupt)
}

// run returns the run that an event belongs to. For a retired run that is nil,
// unless the event shows a worse verdict.
func (l *Ledger) run(h *event.Header, shows event.Verdict) *run {
	r := l.runs[h.Run]
	if r == nil {
		old, counted := l.retired[xxhash.Sum64String(h.Run)]
		if counted && old.verdict().Worse(shows) == old.verdict() {
			return nil
		}
		if len(l.runs) >= l.retireAt {
			l.retireOldest()
		}
		r = &run{id: h.Run, counted: counted}
		l.runs[h.Run] = r
	}
	if h.Parent != h.Run {
		r.parent = cmp.Or(r.parent, h.Parent)
	}
	l.events++
	r.lastEvent = l.events
	return r
}

func (l *Ledger) retireOldest() {
	for _, r := range l.oldestFirst()[:len(l.runs)-maxHeldRuns] {
		if r.finished() || l.outcome(r.parent).summarised {
			l.retire(r)
		}
	}
	l.retireAt = 2 * len(l.runs)
}

func (l *Ledger) oldestFirst() []*run {
	return slices.SortedFunc(maps.Values(l.runs), func(a, b *run) int { return a.lastEvent - b.lastEvent })
}

func (l *Ledger) outcome(id string) outcome {
	if r := l.runs[id]; r != nil && id != "" {
		return outcomeOf(r, r.dialer.closed.Sum().Verdict)
	}
	return l.retired[xxhash.Sum64String(id)]
}

// retire adds a run to the total, or to its coordinator's children, and frees its memory.
func (l *Ledger) retire(r *run) {
	result := r.result()
	switch {
	case r.parent == "":
		l.total.addWhole(result, r.counted)
	case !l.outcome(r.parent).includes(result.Verdict):
		if l.children[r.parent] == nil {
			l.children[r.parent] = &subtotal{}
		}
		l.children[r.parent].addWhole(result, r.counted)
	}
	l.retired[xxhash.Sum64String(r.id)] = outcomeOf(r, result.Verdict)
	l.heldMismatches -= len(r.mismatches)
	delete(l.runs, r.id)
}

// retireAll completes the total.
func (l *Ledger) retireAll() {
	for _, r := range l.oldestFirst() {
		if r.parent != "" {
			// A coordinator forwards its runs' mismatches, not their summaries.
			r.forwarded = l.runs[r.parent] != nil || l.outcome(r.parent).summarised
			l.retire(r)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(l.children)) {
		children := l.children[id]
		switch parent := l.outcome(id); {
		case parent.includes(children.Sum().Verdict):
		case parent.summarised:
			l.total.addWhole(children.summary(), true)
		case l.runs[id] != nil:
			l.runs[id].children = children
		default:
			l.total.addSubtotal(children)
		}
	}
	clear(l.children)
	for _, r := range l.oldestFirst() {
		l.retire(r)
	}
}
