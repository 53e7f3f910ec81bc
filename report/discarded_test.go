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
		if got := newResult(&s, screenDetail).headline(); !strings.HasPrefix(got, want) {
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
	says(t, strings.Split(text, "\n")[0], "intact", "but TCP checksum errors rose")
	says(t, text, "rose by 7 on beta", "UDP is blocked", "open UDP port 20165", "both ends: wireproof send b", "!95%")

	// Datagrams also go beside streams that only retransmit.
	s.Pairs[0].FollowUp = &event.FollowUp{Outcome: event.Unsettled, Datagrams: 100}
	text, _ = live(Style{}, s)
	says(t, text, "95%", "!checksum errors")

	s.Pairs[0].FollowUp = &event.FollowUp{ChecksumErrors: 7, Outcome: event.NotOurs}
	text, _ = live(Style{}, s)
	says(t, text, "other traffic")
	if strings.Contains(text, "To settle it") || strings.Contains(text, "TCP discarded") {
		t.Errorf("another program's errors are blamed on the path:\n%s", text)
	}
}

func TestDamageThatOnlyCountersSawClaimsNoBytes(t *testing.T) {
	s := summaryOf(event.Corrupt, 8)
	s.Discarded, s.Pairs[0].Discarded = 8, 8
	s.Pairs[0].FollowUp = &event.FollowUp{
		ChecksumErrors: 8, By: event.ByCounters, Outcome: event.Ours, Command: "wireproof send beta --capture",
	}
	s.Flows = []event.Flow{{Connection: 3, Mismatches: 8, Sender: event.Socket{Local: "192.0.2.1:40001"}}}
	m := &event.Mismatch{
		Header: head, Sender: alpha, Receiver: beta, Connection: 3, Frames: 8, Discarded: true, Counted: true,
	}
	text, _ := live(Style{}, m, s)
	all := []string{text}
	for _, format := range []Format{FormatText, FormatJUnit, FormatHTML} {
		all = append(all, render(t, Options{Format: format}, m, s))
	}
	for _, text := range all {
		says(t, text, "none reached the application", "dropped 8 segments", "holds none of their bytes",
			"192.0.2.1:40001", "wireproof send beta --capture", "!A capture showed", "!frame 0")
	}
}

func TestErrorsThatConntrackHidAreNotClaimed(t *testing.T) {
	s := summaryOf(event.Corrupt, 2)
	s.Discarded, s.Datagrams = 2, &event.Datagrams{Sent: 50, Received: 50, Damaged: 2, Discarded: 2}
	s.Pairs[0].FollowUp = &event.FollowUp{By: event.ByDatagrams, Outcome: event.Ours}
	text, _ := live(Style{}, s)
	says(t, text, "Of 50 datagrams", "2 arrived changed", "!errors rose", "!holds none")
}
