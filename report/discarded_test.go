package report

import (
	"strings"
	"testing"

	"wireproof/internal/event"
)

func TestTheFirstLineSaysWhatAChecksumDid(t *testing.T) {
	ours := &event.FollowUp{ChecksumErrors: 9, Outcome: event.Ours}
	for want, s := range map[string]event.Summary{
		"TCP discarded damaged packets; none reached the application": {Mismatches: 3, Discarded: 3},
		"TCP discarded damaged packets, and 2 more reached":           {Mismatches: 5, Discarded: 3},
		// A follow-up's datagram that a checksum would have passed has still reached no application.
		"TCP discarded damaged packets; none reached": {
			Mismatches: 2, Discarded: 1, Datagrams: &event.Datagrams{Damaged: 2, Discarded: 1},
			Pairs: []event.Pair{{FollowUp: ours}},
		},
		"2 datagrams arrived changed; a checksum would have discarded": {
			Mismatches: 2, Discarded: 2, UDP: true, Datagrams: &event.Datagrams{Damaged: 2, Discarded: 2},
		},
		"3 datagrams arrived changed; a checksum would have let 1 through": {
			Mismatches: 3, Discarded: 2, UDP: true, Datagrams: &event.Datagrams{Damaged: 3, Discarded: 2},
		},
		"data arrived changed (4 mismatches)": {Mismatches: 4},
	} {
		s.Verdict = event.Corrupt
		if got := headline(&s); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLostDatagramsAreNotCalledVerified(t *testing.T) {
	s := summaryOf(event.Intact, 0)
	s.UDP, s.Datagrams = true, &event.Datagrams{Sent: 200, Received: 197, Lost: 3}
	text, _ := live(Style{}, s)
	says(t, text, "every datagram that arrived was verified; 1.50% were lost", "200 sent, 197 received, 0 damaged")
}

func TestUnsettledChecksumErrorsComeFirst(t *testing.T) {
	s := summaryOf(event.Intact, 0)
	s.Pairs[0].FollowUp = &event.FollowUp{
		ChecksumErrors: 7, Outcome: event.Unsettled, Reason: "UDP is blocked", Port: 20165, Command: "wireproof send b",
	}
	text, _ := live(Style{}, s)
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n\n")
	says(t, first, "intact", "TCP checksum errors rose by 7", "open UDP port 20165", "wireproof send b")

	s.Pairs[0].FollowUp = &event.FollowUp{ChecksumErrors: 7, Outcome: event.NotOurs}
	text, _ = live(Style{}, s)
	says(t, text, "other traffic")
	if strings.Contains(text, "To settle it") || strings.Contains(text, "TCP discarded") {
		t.Errorf("another program's errors are blamed on the path:\n%s", text)
	}
}
