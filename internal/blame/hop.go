package blame

import (
	"maps"
	"slices"

	"wireproof/internal/event"
)

// cleanBytes is what an intact pair must have verified to speak for its hops: enough
// to have been damaged five times over, at the rate of the corrupt pairs.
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

// traces are the routes of a mesh that count.
type traces struct {
	// bad has the fully traced damaged flows of the open pairs, and clean the addresses that clean pairs cross.
	bad      []*event.TracedFlow
	badPairs map[ends]bool
	clean    map[string]bool
	// cleanPairs counts the clean pairs whose every hop was asked.
	cleanPairs int
}

func (c *cluster) traces() traces {
	t := traces{badPairs: map[ends]bool{}, clean: map[string]bool{}}
	least, traced := cleanBytes(c.Pairs), map[ends][]*event.TracedFlow{}
	for i := range c.Routes {
		f := &c.Routes[i]
		if pair := (ends{f.Sender, f.Receiver}); f.Damaged && c.open[pair] && fullyTraced(f) {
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
		flows := traced[endsOf(pair)]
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

// byHop returns the hops that explain most open pairs, and that no clean pair crosses.
func (c *cluster) byHop() account {
	t := c.traces()
	first := t.widest(func(*event.TracedFlow) bool { return true })
	if len(first) == 0 {
		return account{}
	}
	a := account{pairs: map[ends]bool{}}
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
		return account{}
	}
	return a
}

// mostlyCorrupt looks at every pair of these ends, since few clean ones were traced.
func (c *cluster) mostlyCorrupt(senders, receivers map[event.Node]bool) bool {
	verdicts := map[event.Verdict]int{}
	for i := range c.Pairs {
		if pair := &c.Pairs[i]; senders[pair.Sender] && receivers[pair.Receiver] {
			verdicts[pair.Verdict]++
		}
	}
	return verdicts[event.Corrupt] > verdicts[event.Intact]
}

// widest returns the most damaged flows, of those kept, that cross one unclean address.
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

// cover adds a group's pairs to an account, and every unclean address that they all cross.
func (c *cluster) cover(a *account, t traces, group []*event.TracedFlow) (senders, receivers map[event.Node]bool) {
	senders, receivers = map[event.Node]bool{}, map[event.Node]bool{}
	for _, f := range group {
		if pair := (ends{f.Sender, f.Receiver}); !a.pairs[pair] {
			a.pairs[pair], senders[f.Sender], receivers[f.Receiver] = true, true, true
			a.Traced++
		}
		a.Gaps = a.Gaps || slices.Contains(routers(f), nil)
		for _, hop := range routers(f) {
			avoids := func(other *event.TracedFlow) bool {
				return !crosses(other, *hop)
			}
			if hop != nil && !t.clean[*hop] && !slices.Contains(a.Hops, *hop) && !slices.ContainsFunc(group, avoids) {
				a.Hops = append(a.Hops, *hop)
			}
		}
	}
	// Only a sample of a large mesh is traced. The other pairs of these ends go the same way.
	for _, pair := range c.corrupt {
		if c.open[pair] && !t.badPairs[pair] && senders[pair.sender] && receivers[pair.receiver] {
			a.pairs[pair] = true
		}
	}
	return senders, receivers
}

// WorthTracing picks up to limit corrupt pairs, so that as many of their nodes as
// possible take part, and as many clean ones, those of the same nodes first.
func WorthTracing(pairs []event.Pair, limit int) (corrupt, clean []event.Pair) {
	sends, receives := map[event.Node]int{}, map[event.Node]int{}
	corrupt = spreadOver(pairs, limit, sends, receives, func(p *event.Pair) bool { return p.Verdict == event.Corrupt })
	least := cleanBytes(pairs)
	cleanSends, cleanReceives := map[event.Node]int{}, map[event.Node]int{}
	for shared := 2; shared >= 0; shared-- {
		clean = append(clean, spreadOver(pairs, limit-len(clean), cleanSends, cleanReceives, func(p *event.Pair) bool {
			return p.Verdict == event.Intact && p.BytesVerified >= least &&
				min(1, sends[p.Sender])+min(1, receives[p.Receiver]) == shared
		})...)
	}
	return corrupt, clean
}

// spreadOver picks pairs in passes, each of which lets a node take part once more.
func spreadOver(
	pairs []event.Pair, limit int, sends, receives map[event.Node]int, keep func(*event.Pair) bool,
) []event.Pair {
	const passes = 3
	var picked []event.Pair
	taken := map[int]bool{}
	for pass := range 2 * passes {
		for i := 0; i < len(pairs) && len(picked) < limit; i++ {
			p := &pairs[i]
			if !keep(p) || taken[i] {
				continue
			}
			// First both ends must be short of their turn, then either.
			turns := max(sends[p.Sender], receives[p.Receiver])
			if pass%2 == 1 {
				turns = min(sends[p.Sender], receives[p.Receiver])
			}
			if turns <= pass/2 {
				picked, taken[i] = append(picked, *p), true
				sends[p.Sender]++
				receives[p.Receiver]++
			}
		}
	}
	return picked
}
