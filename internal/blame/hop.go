package blame

import (
	"maps"
	"slices"

	"wireproof/internal/event"
)

// cleanBytes is how much an intact pair must have verified to clear its hops: enough to have been
// damaged five times over, at the rate of the corrupt pairs.
func cleanBytes(pairs []event.Pair) int64 {
	var bytes, mismatches int64
	for i := range pairs {
		if pairs[i].Verdict == event.Corrupt {
			bytes, mismatches = bytes+pairs[i].BytesVerified, mismatches+pairs[i].Mismatches
		}
	}
	return 5 * (bytes / max(1, mismatches))
}

// routers returns a flow's hops without its destination, which is the last.
func routers(f *event.TracedFlow) []*string { return f.Hops[:max(0, len(f.Hops)-1)] }

func fullyTraced(f *event.TracedFlow) bool { return len(f.Hops) > 0 && len(f.Unasked) == 0 }

func crosses(f *event.TracedFlow, address string) bool {
	return slices.ContainsFunc(routers(f), func(hop *string) bool { return hop != nil && *hop == address })
}

type nodeSet map[event.Node]bool

// traces holds the routes of a mesh that can serve as evidence.
type traces struct {
	// bad has the fully traced damaged flows of the unexplained pairs, and clean the addresses that clean pairs cross.
	bad      []*event.TracedFlow
	badPairs map[event.Ends]bool
	clean    map[string]bool
	// cleanPairs counts the clean pairs whose every hop was asked.
	cleanPairs int
}

func (c *sharedSearch) traces() traces {
	t := traces{badPairs: map[event.Ends]bool{}, clean: map[string]bool{}}
	least, traced := cleanBytes(c.Pairs), map[event.Ends][]*event.TracedFlow{}
	for i := range c.Routes {
		f := &c.Routes[i]
		if pair := f.Ends(); f.Damaged && c.unexplained[pair] && fullyTraced(f) {
			t.bad, t.badPairs[pair] = append(t.bad, f), true
		} else if !f.Damaged {
			traced[pair] = append(traced[pair], f)
		}
	}
	for i := range c.Pairs {
		pair := &c.Pairs[i]
		if pair.Verdict != event.Intact || pair.BytesVerified < least {
			continue
		}
		flows := traced[pair.Ends()]
		for _, f := range flows {
			for _, hop := range routers(f) {
				if hop != nil {
					t.clean[*hop] = true
				}
			}
		}
		if slices.ContainsFunc(flows, fullyTraced) {
			t.cleanPairs++
		}
	}
	return t
}

// byHop returns the hops that explain the most unexplained pairs, and that no clean pair crosses.
func (c *sharedSearch) byHop() oldExplanation {
	t := c.traces()
	first := t.widest(func(*event.TracedFlow) bool { return true })
	if len(first) == 0 {
		return oldExplanation{}
	}
	a := oldExplanation{pairs: map[event.Ends]bool{}}
	senders, receivers := c.cover(&a, t, first)
	// A router answers from another address for data that goes the other way.
	mirrored := func(f *event.TracedFlow) bool {
		return receivers[f.Sender] && senders[f.Receiver] && !slices.Contains(first, f)
	}
	if back := t.widest(mirrored); len(back) > 1 {
		c.cover(&a, t, back)
	}
	a.Corrupt = len(a.pairs)
	total := pairCounts{len(t.badPairs), t.cleanPairs}
	if !unlikely(pairCounts{corrupt: a.Traced}, total, len(t.clean)+len(t.badPairs)) ||
		!c.mostlyCorrupt(senders, receivers) || len(c.explainedBy(a.pairs)) < 2 {
		return oldExplanation{}
	}
	return a
}

// mostlyCorrupt checks all pairs between these senders and receivers, traced or not, since few clean ones were traced.
func (c *sharedSearch) mostlyCorrupt(senders, receivers nodeSet) bool {
	verdicts := map[event.Verdict]int{}
	for i := range c.Pairs {
		if pair := &c.Pairs[i]; senders[pair.Sender] && receivers[pair.Receiver] {
			verdicts[pair.Verdict]++
		}
	}
	return verdicts[event.Corrupt] > verdicts[event.Intact]
}

// widest finds the address that no clean pair crosses and the most damaged flows do, and returns those
// flows. It looks only at the flows that keep accepts.
func (t traces) widest(keep func(*event.TracedFlow) bool) (widest []*event.TracedFlow) {
	byAddress := map[string][]*event.TracedFlow{}
	for _, f := range t.bad {
		for _, hop := range routers(f) {
			if hop != nil && !t.clean[*hop] && keep(f) {
				byAddress[*hop] = append(byAddress[*hop], f)
			}
		}
	}
	for _, address := range slices.Sorted(maps.Keys(byAddress)) {
		if len(byAddress[address]) > len(widest) {
			widest = byAddress[address]
		}
	}
	return widest
}

// cover adds a oldGroup's pairs to an oldExplanation, and every address that they all cross and no clean pair does.
func (c *sharedSearch) cover(a *oldExplanation, t traces, oldGroup []*event.TracedFlow) (senders, receivers nodeSet) {
	senders, receivers = nodeSet{}, nodeSet{}
	for _, f := range oldGroup {
		if pair := f.Ends(); !a.pairs[pair] {
			a.pairs[pair], senders[f.Sender], receivers[f.Receiver] = true, true, true
			a.Traced++
		}
		a.Gaps = a.Gaps || slices.Contains(routers(f), nil)
		for _, hop := range routers(f) {
			avoids := func(other *event.TracedFlow) bool { return !crosses(other, *hop) }
			if hop != nil && !t.clean[*hop] && !slices.Contains(a.Hops, *hop) && !slices.ContainsFunc(oldGroup, avoids) {
				a.Hops = append(a.Hops, *hop)
			}
		}
	}
	// Only a sample of a large mesh is traced. The other pairs of these ends go the same way.
	for _, pair := range c.corrupt {
		if c.unexplained[pair] && !t.badPairs[pair] && senders[pair.Sender] && receivers[pair.Receiver] {
			a.pairs[pair] = true
		}
	}
	return senders, receivers
}
