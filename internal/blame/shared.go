package blame

import (
	"math"
	"slices"

	"wireproof/internal/event"
)

const (
	// maxShared bounds the hop and label suspects of one result.
	maxShared = 8
	// sharedChance is the highest chance of naming a hop or a label when pairs are corrupt at random.
	sharedChance = 0.005
)

// oldExplanation is a hop or a label, and the corrupt pairs that it explains.
type oldExplanation struct {
	event.Shared
	pairs map[event.Ends]bool
}

// sharedSearch is the state of the search for hops and labels.
type sharedSearch struct {
	*event.Summary
	corrupt []event.Ends
	// unexplained holds the corrupt pairs that no hop or label explains yet.
	unexplained map[event.Ends]bool
	// suspects are the node and pair suspects, and pairsOf lists the corrupt pairs of each.
	suspects []event.Suspect
	pairsOf  [][]event.Ends
}

// WithShared returns the summary's suspects of nodes and pairs, and after them any hop
// or label that accounts for several. Those stay in their places, marked Explained.
func WithShared(s *event.Summary) []event.Suspect {
	labelled := slices.ContainsFunc(s.Hosts, func(h event.Host) bool { return len(h.Labels) > 0 })
	if len(s.Suspects) < 2 || len(s.Pairs) <= 2 || len(s.Routes) == 0 && !labelled {
		return s.Suspects
	}
	c := newSharedSearch(s)
	var shared []event.Suspect
	for len(shared) < maxShared {
		a, ok := simpler(c.byHop(), c.byLabel())
		if !ok {
			break
		}
		for _, i := range c.explainedBy(a.pairs) {
			c.suspects[i].Explained = true
		}
		for pair := range a.pairs {
			delete(c.unexplained, pair)
		}
		suspect := event.Suspect{Kind: event.SuspectLabel, Shared: &a.Shared}
		if len(a.Hops) > 0 {
			suspect.Kind = event.SuspectHop
		}
		shared = append(shared, suspect)
	}
	return append(c.suspects, shared...)
}

func newSharedSearch(s *event.Summary) *sharedSearch {
	c := &sharedSearch{Summary: s, unexplained: map[event.Ends]bool{}}
	c.suspects = slices.DeleteFunc(slices.Clone(s.Suspects), func(s event.Suspect) bool { return s.Shared != nil })
	c.pairsOf = make([][]event.Ends, len(c.suspects))
	// A node's suspect is found by one end, with the other left empty.
	index := map[event.Ends]int{}
	for i := range c.suspects {
		suspect := &c.suspects[i]
		suspect.Explained = false
		if suspect.Kind == event.SuspectPair {
			index[event.Ends{Sender: *suspect.Sender, Receiver: *suspect.Receiver}] = i
			continue
		}
		if suspect.Sender != nil {
			index[event.Ends{Sender: *suspect.Sender}] = i
		}
		if suspect.Receiver != nil {
			index[event.Ends{Receiver: *suspect.Receiver}] = i
		}
	}
	for i := range s.Pairs {
		if s.Pairs[i].Verdict != event.Corrupt {
			continue
		}
		pair := s.Pairs[i].Ends()
		c.corrupt, c.unexplained[pair] = append(c.corrupt, pair), true
		for _, key := range []event.Ends{pair, {Sender: pair.Sender}, {Receiver: pair.Receiver}} {
			if n, ok := index[key]; ok {
				c.pairsOf[n] = append(c.pairsOf[n], pair)
			}
		}
	}
	return c
}

// explainedBy lists the suspects that would have no corrupt pair left to explain.
func (c *sharedSearch) explainedBy(pairs map[event.Ends]bool) (indexes []int) {
	left := func(p event.Ends) bool { return c.unexplained[p] && !pairs[p] }
	for i, pairsOf := range c.pairsOf {
		if !c.suspects[i].Explained && !slices.ContainsFunc(pairsOf, left) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// simpler picks the oldExplanation that covers more pairs, or joins two that cover the same ones.
func simpler(hop, label oldExplanation) (oldExplanation, bool) {
	same := len(hop.pairs) == len(label.pairs)
	for pair := range hop.pairs {
		same = same && label.pairs[pair]
	}
	if same {
		hop.Label, hop.Intact = label.Label, label.Intact
	}
	if len(label.pairs) > len(hop.pairs) {
		return label, true
	}
	return hop, len(hop.pairs) > 0
}

// unlikely says whether a oldGroup holds too many of the corrupt pairs for chance, given how many groups
// were tried. A oldGroup that is exactly the corrupt pairs gets no such correction, as no simpler
// oldExplanation exists.
func unlikely(oldGroup, total pairCounts, tried int) bool {
	if oldGroup.corrupt == total.corrupt && oldGroup.intact == 0 {
		tried = 1
	}
	return float64(tried)*atLeast(oldGroup.corrupt, oldGroup.all(), total.corrupt, total.all()) <= sharedChance
}

// atLeast is the chance that random draws from all pairs include at least taken corrupt ones (hypergeometric).
func atLeast(taken, draws, corrupt, all int) (chance float64) {
	choose := func(n, k int) float64 { return logChoose(int64(n), int64(k)) }
	for n := max(taken, draws-(all-corrupt)); n <= min(draws, corrupt); n++ {
		chance += math.Exp(choose(corrupt, n) + choose(all-corrupt, draws-n) - choose(all, draws))
	}
	return chance
}
