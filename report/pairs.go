package report

import (
	"cmp"
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// list is a titled list. Items past a format's limit may be empty, as the format only counts them.
type list struct {
	Title string
	Items []string
}

// lists gives what a summary lists beside its suspects and corrupt pairs. An empty list is not shown.
func lists(s *event.Summary, limit int) []list {
	return []list{
		{"Incomplete pairs", incompleteLines(s.Pairs, limit)},
		{"Routes of the first damaged connections, with * for no answer", routeLines(s, limit/3)},
		{"What was lost", otherReasons(s)},
		{"Gaps, in which nothing was tested", gaps(s)},
	}
}

// isMesh says that there are more pairs than two nodes make. A run that reaches several backends counts as one.
func isMesh(pairs []event.Pair) bool { return len(pairs) > 2 }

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

// corruptPairs starts with one pair for each suspect, so that a short list is
// not all about one bad node.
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

// absentNodes returns the nodes that missed most of their pairs, and the incomplete
// pairs that those do not explain.
func absentNodes(pairs []event.Pair, all map[event.Node]*nodeResults) (absent []event.Node, others []*event.Pair) {
	for node, h := range all {
		if h.absent() {
			absent = append(absent, node)
		}
	}
	// In a small mesh, one dead node costs the others half of their pairs, so they would count as absent too.
	dead := slices.DeleteFunc(slices.Clone(absent), func(n event.Node) bool { return !all[n].dead() })
	if len(dead) > 0 {
		absent = dead
	}
	sortNodes(absent)
	explains := map[event.Node]bool{}
	for _, node := range absent {
		explains[node] = true
	}
	explained := func(p *event.Pair) bool { return explains[p.Sender] || explains[p.Receiver] }
	return absent, slices.DeleteFunc(pairsWith(pairs, event.Incomplete), explained)
}

// pairLines returns a line for each pair. Those past the limit are left empty, as the caller only counts them.
func pairLines(pairs []*event.Pair, limit int) []string {
	lines := make([]string, len(pairs))
	for i, pair := range pairs[:min(len(pairs), limit)] {
		lines[i] = pairText(pair.Sender, pair.Receiver) + ": " + unbroken(phrase.Counted(pair.Mismatches, "mismatch"))
		if pair.Verdict != event.Corrupt {
			lines[i] = pairText(pair.Sender, pair.Receiver) + ": " + pairResult(pair)
		}
	}
	return lines
}

// incompleteLines is for a mesh. The figures of a single run have a row for each pair.
func incompleteLines(pairs []event.Pair, limit int) []string {
	if !isMesh(pairs) {
		return nil
	}
	all := resultsByNode(pairs)
	absent, others := absentNodes(pairs, all)
	var lines []string
	for _, node := range absent {
		h := all[node]
		lines = append(lines, fmt.Sprintf("%s of the %s of %s%s", phrase.Grouped(h.incomplete()),
			phrase.Counted(h.pairs(), "pair"), unbroken(nodeText(node)), known(": %s", h.reason)))
	}
	return append(lines, pairLines(others, limit)...)
}
