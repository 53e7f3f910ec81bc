package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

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
	return printable.Line(strings.Join(strings.Fields(unglued(strings.Join(sentences, " "))), " "))
}

func ticketSentences(r *ledger.Report) []string {
	sentences := []string{ticketOpening(r), ticketResult(r)}
	if suspects, more := some(suspectLines(&r.Summary), 3); len(r.Pairs) > 1 && len(suspects) > 0 {
		sentences = append(sentences, "The suspects: "+strings.Join(suspects, "; ")+known("; and %d more", more)+".")
	}
	for _, first := range spread(r, 1) {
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

func ticketOpening(r *ledger.Report) string {
	if r.Runs == 0 && len(r.Retests) > 0 {
		return "Trino or Presto logged checksum failures on data that it sent between nodes over TCP."
	}
	where := ""
	if len(r.Pairs) == 1 {
		where = " from " + nodeText(r.Pairs[0].Sender) + " to " + nodeText(r.Pairs[0].Receiver)
	} else if nodes := len(histories(r.Pairs)); nodes == 2 {
		where = " between " + nodeText(r.Pairs[0].Sender) + " and " + nodeText(r.Pairs[0].Receiver)
	} else if nodes > 2 {
		where = " between " + phrase.Counted(nodes, "node")
	}
	return fmt.Sprintf("We sent checksummed data %s%s with wireproof%s, and verified %s.", carrierText(&r.Summary),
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
		return cmp.Or(unsettledSentences(s), notOursText(s), caughtByTCP(s))
	} else if len(followedUp(s, event.Ours)) > 0 {
		return ""
	}
	return known("Meanwhile the host-wide count of TCP checksum errors rose %s.", listed(checksumRises(s), 5))
}

// extent is the time that the report covers, or zero if no event tells.
func extent(r *ledger.Report) (from, to time.Time) {
	for _, samples := range [][]ledger.Sample{r.Throughput, r.Damage} {
		if len(samples) == 0 {
			continue
		}
		if from.IsZero() || samples[0].From.Before(from) {
			from = samples[0].From
		}
		if last := samples[len(samples)-1].To; last.After(to) {
			to = last
		}
	}
	return from, to
}

func period(r *ledger.Report) string {
	from, to := extent(r)
	if len(r.Throughput) == 0 && r.Runs > 0 {
		return "ending " + r.Time.UTC().Format(time.DateTime) + " UTC"
	} else if from.IsZero() {
		return ""
	}
	end := time.DateTime
	if from.Format(time.DateOnly) == to.Format(time.DateOnly) {
		end = time.TimeOnly
	}
	return from.Format(time.DateTime) + " to " + to.Format(end) + " UTC"
}
