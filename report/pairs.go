package report

import (
	"cmp"
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// isMesh says that there are more pairs than two nodes make. A run that reaches several backends counts as one.
func (v result) isMesh() bool { return len(v.Pairs) > 2 }

func countVerdicts(pairs []event.Pair) map[event.Verdict]int {
	counts := map[event.Verdict]int{}
	for i := range pairs {
		counts[pairs[i].Verdict]++
	}
	return counts
}

// pairsWith returns the pairs that have a verdict, the most damaged first.
func pairsWith(pairs []event.Pair, verdict event.Verdict) []*event.Pair {
	var found []*event.Pair
	for i := range pairs {
		if pairs[i].Verdict == verdict {
			found = append(found, &pairs[i])
		}
	}
	slices.SortStableFunc(found, func(a, b *event.Pair) int { return cmp.Compare(b.Mismatches, a.Mismatches) })
	return found
}

func leastTested(pairs []event.Pair) event.Pair {
	return slices.MinFunc(pairs, func(a, b event.Pair) int { return cmp.Compare(a.BytesVerified, b.BytesVerified) })
}

// pairResult says what became of a pair.
func pairResult(pair *event.Pair) string {
	verified := phrase.Size(pair.BytesVerified) + " verified"
	switch {
	case pair.Verdict == event.Corrupt && pair.BytesVerified == 0:
		return phrase.Counted(pair.Mismatches, "mismatch")
	case pair.Verdict == event.Corrupt:
		return phrase.Counted(pair.Mismatches, "mismatch") + ", " + verified
	case pair.Verdict == event.Intact:
		return "intact, " + verified
	default:
		return cmp.Or(pair.Reason, "incomplete, "+verified)
	}
}

func (v result) pairLine(pair *event.Pair) string {
	text := pairResult(pair)
	if pair.Verdict == event.Corrupt && !v.routine {
		text = phrase.Counted(pair.Mismatches, "mismatch")
	}
	return v.names.pair(pair.Sender, pair.Receiver) + ": " + text
}

// corruptPairs starts with one pair for each suspect, so that a short list is not all about one bad node.
func corruptPairs(s *event.Summary) []*event.Pair {
	unshown := map[event.Ends]bool{}
	for _, suspect := range s.Suspects {
		var none event.Node
		c := event.Ends{Sender: *cmp.Or(suspect.Sender, &none), Receiver: *cmp.Or(suspect.Receiver, &none)}
		if suspect.Kind == event.SuspectNode {
			unshown[event.Ends{Sender: c.Sender}], unshown[event.Ends{Receiver: c.Receiver}] = true, true
		} else {
			unshown[c] = true
		}
	}
	var first, rest []*event.Pair
	for _, pair := range pairsWith(s.Pairs, event.Corrupt) {
		causes := []event.Ends{pair.Ends(), {Sender: pair.Sender}, {Receiver: pair.Receiver}}
		if i := slices.IndexFunc(causes, func(c event.Ends) bool { return unshown[c] }); i >= 0 {
			delete(unshown, causes[i])
			first = append(first, pair)
		} else {
			rest = append(rest, pair)
		}
	}
	return append(first, rest...)
}

// absentNodes returns the nodes that missed several, and most, of their pairs, and the incomplete pairs
// that those do not explain.
func (v result) absentNodes() (absent []event.Node, others []*event.Pair) {
	var dead []event.Node
	for node, r := range v.nodes {
		if v.isMesh() && r.incomplete() > 1 && 2*r.incomplete() > r.pairs() {
			absent = append(absent, node)
			if r.incomplete() == r.pairs() {
				dead = append(dead, node)
			}
		}
	}
	// In a small mesh, one dead node costs the others half of their pairs, so they would count as absent too.
	if len(dead) > 0 {
		absent = dead
	}
	sortNodes(absent)
	explains := map[event.Node]bool{}
	for _, node := range absent {
		explains[node] = true
	}
	explained := func(p *event.Pair) bool { return explains[p.Sender] || explains[p.Receiver] }
	return absent, slices.DeleteFunc(pairsWith(v.Pairs, event.Incomplete), explained)
}

func (v result) incompleteLines() []string {
	absent, others := v.absentNodes()
	ofNode := func(node event.Node) string {
		r := v.nodes[node]
		return fmt.Sprintf("%s of the %s of %s%s", phrase.Grouped(r.incomplete()),
			phrase.Counted(r.pairs(), "pair"), v.names.of(node), phrase.Known(": %s", r.reason))
	}
	return append(lines(absent, v.items, ofNode), lines(others, v.items, v.pairLine)...)
}
