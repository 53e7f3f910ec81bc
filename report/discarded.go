package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// This file words datagrams, the damage that a checksum discarded, and the follow-up of checksum errors.

// damage splits a summary's mismatches.
type damage struct {
	// delivered reached the application over TCP, and segments were discarded by it.
	delivered, segments int64
	// datagrams had no checksum. One would have passed the neutral ones.
	datagrams, neutral int64
}

func damageOf(s *event.Summary) damage {
	all := cmp.Or(s.Datagrams, &event.Datagrams{})
	d := damage{
		segments:  max(0, s.Discarded-all.Discarded),
		datagrams: all.Damaged,
		neutral:   all.Damaged - all.Discarded,
	}
	d.delivered = max(0, s.Mismatches-d.segments-d.datagrams)
	return d
}

func followedUp(s *event.Summary, outcome event.FollowUpOutcome) (pairs []*event.Pair) {
	for i := range s.Pairs {
		if followUp := s.Pairs[i].FollowUp; followUp != nil && followUp.Outcome == outcome {
			pairs = append(pairs, &s.Pairs[i])
		}
	}
	return pairs
}

func discardedByTCP(s *event.Summary) bool {
	return damageOf(s).segments > 0 || len(followedUp(s, event.Ours)) > 0
}

// discardedHeadline is the first line where a checksum had, or lacked, a part in the result; or else empty.
func discardedHeadline(s *event.Summary) string {
	d, where := damageOf(s), ""
	if len(s.Pairs) > 2 {
		corrupt := countVerdicts(s.Pairs)[event.Corrupt]
		where = fmt.Sprintf(" on %s of %s", phrase.Grouped(corrupt), phrase.Counted(len(s.Pairs), "pair"))
	}
	switch {
	case s.Verdict == event.Corrupt && discardedByTCP(s) && d.delivered == 0:
		return "TCP discarded damaged packets" + where + "; none reached the application"
	case s.Verdict == event.Corrupt && discardedByTCP(s):
		return "TCP discarded damaged packets" + where + ", and " + phrase.Grouped(d.delivered) +
			" more reached the application"
	case s.Verdict == event.Corrupt && d.datagrams > 0 && d.delivered == 0 && s.Injected == "":
		return phrase.Counted(d.datagrams, "datagram") + " arrived changed" + where + "; " + checksumWould(d)
	case s.Verdict == event.Intact && len(followedUp(s, event.Unsettled)) > 0:
		return "every byte sent was verified, but TCP checksum errors rose"
	case s.Verdict == event.Intact && s.UDP && s.Datagrams != nil && s.Datagrams.Lost > 0:
		return "every datagram that arrived was verified; " + share(s.Datagrams.Lost, s.Datagrams.Sent) + " were lost"
	case s.Verdict == event.Incomplete && s.UDP && s.BytesVerified == 0 && len(reasons(s)) > 0:
		return "nothing was verified: " + reasons(s)[0]
	}
	return ""
}

func checksumWould(d damage) string {
	switch d.neutral {
	case 0:
		return "a checksum would have discarded the damage"
	case d.datagrams:
		return "a checksum would have let the damage through"
	}
	return "a checksum would have let " + phrase.Grouped(d.neutral) + " through"
}

func share(part, whole int64) string {
	percent := 100 * float64(part) / float64(max(1, whole))
	if percent < 0.01 {
		return "under 0.01%"
	}
	return fmt.Sprintf("%.2f%%", percent)
}

func datagramsText(d *event.Datagrams) string {
	if d == nil || d.Sent == 0 {
		return ""
	}
	count := func(n int64, what string) string {
		if n == 0 {
			return ""
		}
		return unbroken(phrase.Grouped(n) + " " + what)
	}
	return joined(count(d.Sent, "sent"), unbroken(phrase.Grouped(d.Received)+" received"),
		unbroken(phrase.Grouped(d.Damaged)+" damaged"), count(d.Lost, "lost ("+share(d.Lost, d.Sent)+")"),
		count(d.Reordered, "reordered"), count(d.Duplicates, "duplicated"))
}

// unsettledRemark stands right below the first line, as the verdict alone would read as an all-clear.
func unsettledRemark(s *event.Summary) Remark {
	pairs := followedUp(s, event.Unsettled)
	pairs = slices.DeleteFunc(pairs, func(pair *event.Pair) bool { return pair.Verdict == event.Corrupt })
	if len(pairs) == 0 {
		return Remark{}
	}
	slices.SortStableFunc(pairs, func(a, b *event.Pair) int {
		return cmp.Compare(b.FollowUp.ChecksumErrors, a.FollowUp.ChecksumErrors)
	})
	first, followUp := pairs[0], pairs[0].FollowUp
	text := "TCP checksum errors rose " + risesText(s, pairs) + ". That count is the whole host's, and "
	if followUp.Reason == "" {
		text += "the " + phrase.Counted(followUp.Datagrams, "datagram") + " sent to check arrived intact. " +
			"So the errors are another program's, or the fault is rare, or it spares UDP."
	} else {
		text += "datagrams could not show whether this path is the cause (" + followUp.Reason + ")."
	}
	text += " To settle it, " + known("open UDP port %d at the end that listens and test again, or ", followUp.Port)
	text += "run this with CAP_NET_RAW at both ends"
	if len(s.Pairs) > 2 {
		text += ", for " + pairText(first.Sender, first.Receiver)
	}
	return Remark{Text: text + ":", Command: followUp.Command}
}

// risesText says where the errors rose. In a mesh it also names a sender that all those pairs share.
func risesText(s *event.Summary, pairs []*event.Pair) string {
	other := func(pair *event.Pair) bool { return pair.Sender != pairs[0].Sender }
	oneSender := !slices.ContainsFunc(pairs, other)
	var rises []string
	for _, pair := range pairs {
		rise := "by " + phrase.Grouped(pair.FollowUp.ChecksumErrors) + " on " + unbroken(nodeText(pair.Receiver))
		if len(s.Pairs) > 2 && !oneSender {
			rise += " while " + unbroken(nodeText(pair.Sender)) + " sent to it"
		}
		rises = append(rises, rise)
	}
	if len(s.Pairs) > 2 && oneSender {
		return "in the pairs that " + unbroken(nodeText(pairs[0].Sender)) + " sends: " + listed(rises, 5)
	}
	return listed(rises, 5)
}

// discardedText says how discarded damage was seen, and why it matters.
func discardedText(s *event.Summary) string {
	if s.Verdict != event.Corrupt || !discardedByTCP(s) {
		return ""
	}
	d, text := damageOf(s), ""
	if pairs := followedUp(s, event.Ours); len(pairs) > 0 {
		text = "TCP checksum errors rose " + risesText(s, pairs) + ". "
	}
	if d.segments > 0 {
		text += "A capture showed " + phrase.Counted(d.segments, "damaged segment") +
			" of this test that TCP discarded. "
	}
	if d.datagrams > 0 {
		text += "Datagrams without a checksum, sent between the same hosts, showed the damage: " +
			phrase.Grouped(d.datagrams) + " of " + phrase.Grouped(s.Datagrams.Received) + " arrived changed. "
	}
	return text + "TCP sends such packets again, but its checksum passes about 1 in 65,536 of random damage."
}

// notOursText clears the test of checksum errors that a capture showed to be another program's.
func notOursText(s *event.Summary) string {
	pairs := followedUp(s, event.NotOurs)
	if len(pairs) == 0 || s.Verdict == event.Corrupt {
		return ""
	}
	return "TCP checksum errors rose " + risesText(s, pairs) +
		", while a capture found no damage in this test's payload. They belong to other traffic, " +
		"unless a fault strikes headers alone."
}

func wasFollowedUp(s *event.Summary) bool {
	return slices.ContainsFunc(s.Pairs, func(pair event.Pair) bool { return pair.FollowUp != nil })
}

// fateText says what a checksum did, or would have done, to a mismatch.
func fateText(m *event.Mismatch) string {
	switch {
	case m.Datagram && m.Discarded:
		return "a datagram with no checksum; TCP or UDP would have discarded it"
	case m.Datagram:
		return "a datagram with no checksum; TCP or UDP would have delivered it too"
	case m.Discarded:
		return "discarded by TCP's checksum; it did not reach the application"
	}
	return ""
}

// carrierText completes "We sent checksummed data".
func carrierText(s *event.Summary) string {
	switch {
	case s.UDP:
		return "in UDP datagrams, with UDP's own checksum off,"
	case strings.HasPrefix(s.Via, "unix:"):
		return "over a Unix socket"
	}
	return "over TCP"
}

func carrierNoun(s *event.Summary) string {
	if s.UDP {
		return "flow"
	}
	return "connection"
}

// unsettledSentences is unsettledRemark without the advice.
func unsettledSentences(s *event.Summary) string {
	seen, _, _ := strings.Cut(unsettledRemark(s).Text, " To settle it")
	return seen
}
