package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/printable"
	"wireproof/report/ledger"
)

// ticket is the result as one paragraph for a stranger, such as a vendor's
// support.
func ticket(r *ledger.Report) string {
	sentences := placedTicket(r)
	if sentences == nil {
		sentences = ticketSentences(r)
	}
	sentences = slices.Insert(sentences, 0, injectedText(&r.Summary))
	return printable.Line(strings.Join(strings.Fields(plainSpaces(strings.Join(sentences, " "))), " "))
}

func ticketSentences(r *ledger.Report) []string {
	sentences := []string{ticketOpening(r), ticketResult(r)}
	if len(r.Pairs) > 1 {
		sentences = append(sentences, known("The suspects: %s.", ticketSuspects(&r.Summary)))
	}
	for _, first := range pickEvidence(r, 1) {
		sentences = append(sentences, ticketExample(first)...)
	}
	sentences = append(sentences, ticketRoute(&r.Summary), ticketChecksumErrors(&r.Summary))
	sentences = append(sentences, fewConnections(&r.Summary).Text, loopbackText(&r.Summary), proofText(&r.Summary))
	for _, triage := range r.Triages {
		conclusion := strings.TrimSuffix(triage.Conclusion, ".")
		sentences = append(sentences, "Changing one setting at a time showed: "+conclusion+".")
	}
	return sentences
}

func ticketSuspects(s *event.Summary) string {
	suspects, more := some(suspectLines(s), 3)
	return strings.Join(suspects, "; ") + known("; and %d more", more)
}

func ticketOpening(r *ledger.Report) string {
	if r.Runs == 0 && len(r.Retests) > 0 {
		return "Trino or Presto logged checksum failures on data that it sent between nodes over TCP."
	}
	where := ""
	if len(r.Pairs) == 1 {
		where = " from " + nodeText(r.Pairs[0].Sender) + " to " + nodeText(r.Pairs[0].Receiver)
	} else if nodes := len(resultsByNode(r.Pairs)); nodes == 2 {
		where = " between " + nodeText(r.Pairs[0].Sender) + " and " + nodeText(r.Pairs[0].Receiver)
	} else if nodes > 2 {
		where = " between " + phrase.Counted(nodes, "node")
	}
	return fmt.Sprintf("We sent checksummed data %s%s with wireproof%s, and verified %s.", protocolText(&r.Summary),
		where+known(", through %s,", r.Via), known(" (%s)", period(r)), phrase.Size(r.BytesVerified))
}

func ticketResult(r *ledger.Report) string {
	changed := "Data arrived changed"
	if r.Mismatches > 0 {
		changed += " in " + phrase.Counted(r.Mismatches, "message")
	}
	if discardedByTCP(&r.Summary) {
		return discardedHeadline(&r.Summary) + ". " + discardedText(&r.Summary)
	}
	switch corrupt := pairsWith(r.Pairs, event.Corrupt); {
	case r.Verdict == event.Intact && r.UDP:
		return "Every datagram that arrived was unchanged (" + datagramsText(r.Datagrams) + ")."
	case r.Verdict == event.Intact:
		return "All of it arrived unchanged at the application."
	case r.Verdict != event.Corrupt:
		return "No damage was seen, but the test is incomplete" + known(": %s", listed(reasons(&r.Summary), 2)) + "."
	case len(corrupt) == 0 || len(r.Pairs) == 1 && r.Runs > 0:
		return changed + "."
	case len(corrupt) == 1:
		return fmt.Sprintf("%s, from %s to %s.", changed, nodeText(corrupt[0].Sender), nodeText(corrupt[0].Receiver))
	default:
		return fmt.Sprintf("%s, on %s of %s.", changed, phrase.Grouped(len(corrupt)),
			phrase.Counted(len(r.Pairs), "directed pair"))
	}
}

func ticketExample(m *event.Mismatch) []string {
	what := cmp.Or(m.Headline(), "data changed")
	// In a mesh, a mismatch names the ports that its nodes listen on.
	where := "from " + nodeText(m.Sender) + " to " + nodeText(m.Receiver)
	if m.Flow != nil {
		where = "on the connection " + flowText(*m.Flow)
	}
	sentences := []string{fmt.Sprintf("At %s, %s, %s.", utc(m.Time), where, what)}
	if m.ChecksumNeutral {
		sentences = append(sentences, "That change keeps the 16-bit TCP checksum, so TCP could not have detected it.")
	}
	for _, clue := range m.Clues {
		// This clue names every place that could have made the change, a router included.
		if clue.Kind == event.ClueChecksumChanged && !m.Discarded && m.Injected == "" {
			sentences = append(sentences, clue.Text)
		}
	}
	return append(append(sentences, ticketCaptures(m)...), m.Notes...)
}

func ticketChecksumErrors(s *event.Summary) string {
	if s.Verdict != event.Corrupt {
		return cmp.Or(unsettledText(s), notOursText(s), caughtByTCP(s))
	} else if len(followedUp(s, event.Ours)) > 0 {
		return ""
	}
	return known("Meanwhile the host-wide count of TCP checksum errors rose %s.", listed(checksumRises(s), 5))
}

// protocolText completes "We sent checksummed data".
func protocolText(s *event.Summary) string {
	onUnix := func(pair event.Pair) bool { return strings.HasPrefix(pair.Receiver.Address, "unix:") }
	switch {
	case s.UDP:
		return "in UDP datagrams, with UDP's own checksum off,"
	case strings.HasPrefix(s.Via, "unix:") || slices.ContainsFunc(s.Pairs, onUnix):
		return "over a Unix socket"
	}
	return "over TCP"
}

// placedTicket is the ticket for a result that says where the damage happens, and begins with that. It
// is nil unless locate found damage, or a mesh named a hop or a label.
func placedTicket(r *ledger.Report) (sentences []string) {
	for _, l := range r.Locates {
		if l.Spread == event.SpreadNone || l.Conclusion == "" {
			continue
		}
		sentences = append(sentences, fmt.Sprintf("From %s to %s, %s", nodeText(l.Sender), nodeText(l.Receiver),
			strings.Replace(l.Conclusion, "The ", "the ", 1)))
		if bad, clean := l.FlowsIn(event.FlowBad), l.FlowsIn(event.FlowClean); len(bad) > 0 && len(clean) > 0 {
			sentences = append(sentences,
				"One bad flow is "+tuple(l, bad[0])+", and one clean flow "+tuple(l, clean[0])+".")
		}
	}
	if slices.ContainsFunc(r.Suspects, isShared) {
		sentences = append(sentences, "We suspect "+ticketSuspects(&r.Summary)+".")
	}
	if sentences == nil {
		return nil
	}
	sentences = append(sentences, ticketResult(r))
	for _, first := range pickEvidence(r, 1) {
		sentences = append(sentences, ticketExample(first)[0])
	}
	return append(sentences, ticketOpening(r), loopbackText(&r.Summary))
}

// ticketRoute gives the route of the first damaged connection of a single test.
func ticketRoute(s *event.Summary) string {
	if isMesh(s.Pairs) || len(s.Routes) == 0 || len(s.Routes[0].Hops) < 2 {
		return ""
	}
	first := s.Routes[0]
	return fmt.Sprintf("Probes from the damaged source port %d went by %s.", first.SourcePort, hopsText(first.Route))
}
