package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/printable"
)

// Every format words a result the same way, with the functions of this file.

func nodeText(node event.Node) string { return printable.Line(node.String()) }

// unbroken keeps a short text, such as a node's name and address, from being wrapped.
func unbroken(text string) string {
	if len(text) > 60 {
		return text
	}
	return strings.ReplaceAll(text, " ", nbsp)
}

func plainSpaces(text string) string { return strings.ReplaceAll(text, nbsp, " ") }

func pairText(sender, receiver event.Node) string {
	return unbroken(nodeText(sender)) + " " + unbroken("-> "+nodeText(receiver))
}

// pairResult says what became of a pair.
func pairResult(pair *event.Pair) string {
	switch {
	case pair.Verdict == event.Corrupt && pair.BytesVerified == 0:
		return phrase.Counted(pair.Mismatches, "mismatch")
	case pair.Verdict == event.Corrupt:
		return phrase.Counted(pair.Mismatches, "mismatch") + ", " + phrase.Size(pair.BytesVerified) + " verified"
	case pair.Verdict == event.Intact:
		return "intact, " + phrase.Size(pair.BytesVerified) + " verified"
	default:
		return cmp.Or(pair.Reason, "incomplete, "+phrase.Size(pair.BytesVerified)+" verified")
	}
}

// headline is the text after the verdict, on the first line.
func headline(s *event.Summary) string { return cmp.Or(discardedHeadline(s), plainHeadline(s)) }

func plainHeadline(s *event.Summary) string {
	switch {
	case s.Verdict == event.Intact:
		return "every byte sent was verified"
	case s.Verdict != event.Corrupt && s.BytesVerified == 0:
		return "nothing was verified"
	case s.Verdict != event.Corrupt:
		return "no damage was seen, but part of the test was lost"
	}
	text := "data arrived changed"
	if s.Mismatches > 0 {
		text = phrase.Counted(s.Mismatches, "mismatch")
	}
	if isMesh(s.Pairs) {
		text += onCorruptPairs(s)
	} else if s.Mismatches > 0 {
		text = "data arrived changed (" + text + ")"
	}
	if s.Injected != "" {
		text += ", injected on purpose"
	}
	return text
}

// onCorruptPairs counts a mesh's corrupt pairs, after a verb. For a single run it is empty.
func onCorruptPairs(s *event.Summary) string {
	if !isMesh(s.Pairs) {
		return ""
	}
	corrupt := countVerdicts(s.Pairs)[event.Corrupt]
	return fmt.Sprintf(" on %s of %s", phrase.Grouped(corrupt), phrase.Counted(len(s.Pairs), "pair"))
}

// figures lists what was tested, and how much.
func figures(s *event.Summary) []Row {
	rows := append(pairRows(s.Pairs), Row{"via", s.Via})
	if s.BytesVerified == 0 && s.WireBytes == 0 && s.Seconds == 0 {
		return rows
	}
	rows = append(rows, Row{"verified", exactSize(s.BytesVerified) + " in " + duration(s.Seconds)})
	if s.Verdict != event.Intact && s.BytesSent > s.BytesVerified {
		rows = append(rows, Row{"sent", exactSize(s.BytesSent)})
	}
	if s.WireBytes > 0 {
		rows = append(rows, Row{"on the wire", exactSize(s.WireBytes)})
	}
	speed := rate(s.BytesVerified, s.Seconds) + " verified"
	if s.Connections > 0 && s.Role != event.Coordinator {
		speed += ", over " + phrase.Counted(s.Connections, connectionNoun(s))
	}
	rows = append(rows, Row{"rate", speed}, Row{"datagrams", datagramsText(s.Datagrams)})
	if isMesh(s.Pairs) {
		least := leastTested(s.Pairs)
		text := phrase.Size(least.BytesVerified) + ", " + pairText(least.Sender, least.Receiver)
		rows = append(rows, Row{"least tested", text})
	}
	return append(rows, Row{"by pattern", patternsText(s.Patterns)}, Row{"retries", retriesText(s.Retries)},
		Row{"dumps", known("%d kept; 'wireproof diff DUMP' shows both halves", s.Dumps)})
}

func pairRows(pairs []event.Pair) []Row {
	if isMesh(pairs) {
		counts := countVerdicts(pairs)
		var parts []string
		for _, verdict := range []event.Verdict{event.Corrupt, event.Incomplete, event.Intact} {
			if counts[verdict] > 0 {
				parts = append(parts, phrase.Grouped(counts[verdict])+" "+string(verdict))
			}
		}
		return []Row{{"pairs", strings.Join(parts, ", ")}}
	}
	var rows []Row
	for i := range pairs {
		text := pairText(pairs[i].Sender, pairs[i].Receiver)
		if len(pairs) > 1 {
			text += ": " + unbroken(pairResult(&pairs[i]))
		}
		rows = append(rows, Row{"pair", text})
	}
	return rows
}

func leastTested(pairs []event.Pair) event.Pair {
	return slices.MinFunc(pairs, func(a, b event.Pair) int { return cmp.Compare(a.BytesVerified, b.BytesVerified) })
}

// patternsText counts mismatches by pattern, and is empty if there are none.
func patternsText(patterns []event.PatternCount) string {
	sorted := slices.SortedStableFunc(slices.Values(patterns), func(a, b event.PatternCount) int {
		return cmp.Compare(b.Mismatches, a.Mismatches)
	})
	var hit, missed []string
	for _, p := range sorted {
		if p.Mismatches > 0 {
			hit = append(hit, unbroken(phrase.Grouped(p.Mismatches)+" in "+p.Pattern))
		} else if p.BytesVerified > 0 {
			missed = append(missed, p.Pattern)
		}
	}
	if len(hit) == 0 || len(missed) == 0 {
		return strings.Join(hit, ", ")
	}
	return strings.Join(hit, ", ") + "; none in " + strings.Join(missed, ", ")
}

func retriesText(r *event.Retries) string {
	if r == nil || *r == (event.Retries{}) {
		return ""
	}
	return joined(phrase.Counted(r.Recovered, "frame")+" recovered", phrase.Grouped(r.Failed)+" failed every time",
		known("%d cut short by the end of the run", r.Unfinished))
}

func connectionNoun(s *event.Summary) string {
	if s.UDP {
		return "flow"
	}
	return "connection"
}
