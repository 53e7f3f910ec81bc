package blame

import (
	"wireproof/internal/event"
)

// WorthTracing picks up to limit corrupt pairs, spread over as many nodes as possible. It also picks
// up to limit clean pairs to compare them with, and prefers those that share nodes with the corrupt
// ones.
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
			// Even passes need both ends to be under the pass's count, and odd passes only one.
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
