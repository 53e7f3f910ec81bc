package watch

import (
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// fault is a suspect and the damage that it explains. One fault, the unplaced one, has all that no suspect explains.
type fault struct {
	event.Standing
	// holds is that of its account. It is nil for the unplaced fault.
	holds func(blame.Sample) float64
	// damage is in the order of its bursts. Another fault may have some of it too.
	damage []damage
	// unmet is what remains to be tested before it clears.
	unmet []retest
}

func (f *fault) isPlaced() bool { return f.Suspect.Kind != event.SuspectUnplaced }

func (f *fault) isPair() bool { return f.Suspect.Kind == event.SuspectPair }

func (f *fault) explains(d damage) bool { return f.holds != nil && f.holds(d.sampleOf(d.flow)) > 0 }

// reaches says that the fault may be what damages a pair.
func (f *fault) reaches(pair event.Ends) bool {
	return f.holds == nil || f.holds(blame.Sample{Sender: pair.Sender, Receiver: pair.Receiver}) > 0 || f.has(pair)
}

func (f *fault) has(pair event.Ends) bool {
	return slices.ContainsFunc(f.damage, func(d damage) bool { return d.Ends() == pair })
}

// count is how many of some pairs it has damaged.
func (f *fault) count(pairs []event.Ends) int {
	return len(slices.DeleteFunc(slices.Clone(pairs), func(pair event.Ends) bool { return !f.has(pair) }))
}

// node is the suspect, if that is a node in any role.
func (f *fault) node() *event.Node {
	if s := f.Suspect; s.Kind == event.SuspectReceiver {
		return s.Receiver
	} else if s.Kind == event.SuspectSender || s.Kind == event.SuspectNode {
		return s.Sender
	}
	return nil
}

func sameSuspect(a, b event.Suspect) bool {
	return a.Kind == b.Kind && phrase.SuspectID(a) == phrase.SuspectID(b)
}

// faults are those that stand.
type faults []*fault

// explaining lists the faults that hold a damaged flow, or else those of its nodes: a node is one place in either role.
func (all faults) explaining(d damage) faults {
	some := slices.DeleteFunc(slices.Clone(all), func(f *fault) bool { return !f.explains(d) })
	if len(some) > 0 {
		return some
	}
	return slices.DeleteFunc(slices.Clone(all), func(f *fault) bool {
		return f.node() == nil || *f.node() != d.Sender && *f.node() != d.Receiver
	})
}

func (all faults) unexplained(some []damage) []damage {
	return slices.DeleteFunc(slices.Clone(some), func(d damage) bool { return len(all.explaining(d)) > 0 })
}

// oldest is the fault that explains the earliest of some damage, or nil if they explain none.
func (all faults) oldest(some []damage) *fault {
	for _, d := range some {
		if explaining := all.explaining(d); len(explaining) > 0 {
			return explaining[0]
		}
	}
	return nil
}

// attribute gives a damaged flow to the faults that explain it, and says whether there are any.
func (all faults) attribute(d damage) bool {
	some := all.explaining(d)
	for _, f := range some {
		f.damage = append(f.damage, d)
	}
	return len(some) > 0
}

// ownOf is the damage that only one fault explains. Only that can show it gone while another stays.
func (all faults) ownOf(f *fault) []damage {
	others := map[*event.TracedFlow]bool{}
	for _, other := range all {
		for _, d := range other.damage {
			others[d.flow] = others[d.flow] || other != f
		}
	}
	return slices.DeleteFunc(slices.Clone(f.damage), func(d damage) bool { return others[d.flow] })
}

// mayList says that a pair's damage may be that of a fault which has not had its --max-dumps,
// with the mismatches that were listed meanwhile.
func (all faults) mayList(pair event.Ends, limit int, meanwhile []event.Ends) bool {
	isFull := func(f *fault) bool { return f.Listed+f.count(meanwhile) >= limit }
	return slices.ContainsFunc(all, func(f *fault) bool { return f.has(pair) && !isFull(f) }) ||
		!slices.ContainsFunc(all, func(f *fault) bool { return isFull(f) && f.reaches(pair) })
}

// suspects lists the faults as a summary does: with the corrupt pairs that no node explains.
func (all faults) suspects() []event.Suspect {
	nodes, pairs, shared := []event.Suspect{}, []event.Suspect{}, []event.Suspect{}
	listed := map[event.Ends]bool{}
	// The unplaced fault comes first, so that no pair with such damage counts as explained.
	for _, isPlaced := range []bool{false, true} {
		for _, f := range all {
			switch {
			case f.isPlaced() != isPlaced:
				continue
			case f.node() != nil, f.isPair():
				nodes = append(nodes, f.Suspect)
				continue
			case isPlaced:
				shared = append(shared, f.Suspect)
			}
			for _, pair := range pairsOf(f.damage) {
				if !listed[pair] {
					listed[pair], pairs = true, append(pairs, event.Suspect{
						Kind: event.SuspectPair, Sender: &pair.Sender, Receiver: &pair.Receiver, Explained: isPlaced,
					})
				}
			}
		}
	}
	return append(append(nodes, pairs...), shared...)
}
