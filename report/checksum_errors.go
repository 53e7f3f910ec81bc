package report

import (
	"cmp"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

func followedUp(s *event.Summary, outcome event.FollowUpOutcome) (pairs []*event.Pair) {
	for i := range s.Pairs {
		if followUp := s.Pairs[i].FollowUp; followUp != nil && followUp.Outcome == outcome {
			pairs = append(pairs, &s.Pairs[i])
		}
	}
	return pairs
}

func wasFollowedUp(s *event.Summary) bool {
	return slices.ContainsFunc(s.Pairs, func(pair event.Pair) bool { return pair.FollowUp != nil })
}

// unsettledRemark warns of checksum errors whose cause is still unknown. It stands right below the
// first line, as the verdict alone would read as an all-clear.
func unsettledRemark(s *event.Summary) Remark {
	pairs := unsettledPairs(s)
	if len(pairs) == 0 {
		return Remark{}
	}
	first := pairs[0]
	text := unsettledText(s) + " To settle it, " +
		known("open UDP port %d at the end that listens and test again, or ", first.FollowUp.Port) +
		"run this with CAP_NET_RAW at both ends"
	if isMesh(s.Pairs) {
		text += ", for " + pairText(first.Sender, first.Receiver)
	}
	return Remark{Text: text + ":", Command: first.FollowUp.Command}
}

// unsettledPairs returns the undamaged pairs with unexplained checksum errors, those with the most first.
func unsettledPairs(s *event.Summary) []*event.Pair {
	pairs := followedUp(s, event.Unsettled)
	pairs = slices.DeleteFunc(pairs, func(pair *event.Pair) bool { return pair.Verdict == event.Corrupt })
	slices.SortStableFunc(pairs, func(a, b *event.Pair) int {
		return cmp.Compare(b.FollowUp.ChecksumErrors, a.FollowUp.ChecksumErrors)
	})
	return pairs
}

func unsettledText(s *event.Summary) string {
	pairs := unsettledPairs(s)
	if len(pairs) == 0 {
		return ""
	}
	followUp := pairs[0].FollowUp
	text := risesText(s, pairs) + ". That count is the whole host's, and "
	if followUp.Reason != "" {
		return text + "datagrams could not show whether this path is the cause (" + followUp.Reason + ")."
	}
	return text + "the " + phrase.Counted(followUp.Datagrams, "datagram") + " sent to check arrived intact. " +
		"So the errors are another program's, or the fault is rare, or it spares UDP."
}

// risesText says where the errors rose. In a mesh it also names a sender that all those pairs share.
func risesText(s *event.Summary, pairs []*event.Pair) string {
	other := func(pair *event.Pair) bool { return pair.Sender != pairs[0].Sender }
	oneSender := !slices.ContainsFunc(pairs, other)
	var rises []string
	for _, pair := range pairs {
		rise := "by " + phrase.Grouped(pair.FollowUp.ChecksumErrors) + " on " + unbroken(nodeText(pair.Receiver))
		if isMesh(s.Pairs) && !oneSender {
			rise += " while " + unbroken(nodeText(pair.Sender)) + " sent to it"
		}
		rises = append(rises, rise)
	}
	text := "TCP checksum errors rose "
	if isMesh(s.Pairs) && oneSender {
		text += "in the pairs that " + unbroken(nodeText(pairs[0].Sender)) + " sends: "
	}
	return text + listed(rises, 5)
}

// notOursText reports checksum errors that a capture showed to belong to other traffic.
func notOursText(s *event.Summary) string {
	pairs := followedUp(s, event.NotOurs)
	if len(pairs) == 0 || s.Verdict == event.Corrupt {
		return ""
	}
	return risesText(s, pairs) +
		", while a capture found no damage in this test's payload. They belong to other traffic, " +
		"unless a fault strikes headers alone."
}

// checksumRises words each host whose TCP checksum errors rose.
func checksumRises(s *event.Summary) []string {
	var rises []string
	for _, host := range s.Hosts {
		if n := host.TCPChecksumErrors; n != nil && *n > 0 {
			rises = append(rises, "by "+phrase.Grouped(*n)+" on "+cmp.Or(host.Node.Name, host.Node.Address))
		}
	}
	return slices.Compact(rises)
}

// caughtByTCP reports checksum errors in a result without damage. A corrupt result shows them in its host facts.
func caughtByTCP(s *event.Summary) string {
	rises := checksumRises(s)
	if s.Verdict == event.Corrupt || len(rises) == 0 || wasFollowedUp(s) {
		return ""
	}
	return "TCP checksum errors rose " + listed(rises, 5) + ": something damaged segments, and TCP caught them. " +
		"The counter is host-wide, so they may belong to other traffic, and it does not change the verdict. " +
		"This run does not show that the path is sound."
}
