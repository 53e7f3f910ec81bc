package report

import (
	"fmt"
	"strings"
	"testing"

	"wireproof/internal/event"
)

func TestTheLastLineClaimsOnlyWhatThePeersShow(t *testing.T) {
	node := event.Node{Name: "new", Address: "192.0.2.100:20165"}
	sender := []event.Suspect{{Kind: event.SuspectSender, Sender: &node}}
	hop := []event.Suspect{{Kind: event.SuspectHop, Shared: &event.Shared{Hops: []string{"192.0.2.254"}}}}
	verdicts := map[rune]event.Verdict{'.': event.Intact, 'X': event.Corrupt, '?': event.Incomplete}
	for _, c := range []struct {
		peers    string
		suspects []event.Suspect
		want     string
	}{
		{"....", nil, "intact: new and 4 peers verified 4.0 KiB"},
		{"XXXX", nil, "corrupt with all 4 peers: suspect new, or a hop its paths share"},
		{"XXX.", sender, "corrupt with 3 of 4 peers: suspect new, or a hop its paths share"},
		{"XX..", nil, "corrupt with 2 of 4 peers: no fault is shown in new"},
		{"XXXX", hop, "corrupt with all 4 peers: no fault is shown in new"},
		{"?X??", sender, "corrupt with peer p1 only: no fault is shown in new"},
		{"X", sender, "corrupt with peer p0 only: no fault is shown in new"},
		{"????", nil, "incomplete between new and all 4 peers: slow"},
		{"??..", nil, "incomplete between new and 2 of 4 peers: slow"},
		{"?", nil, "incomplete between new and 1 of 1 peer: slow"},
		{"..?.", nil, "incomplete with peer p2 only, and intact with the rest: slow"},
	} {
		s := &event.Summary{Header: head, Role: event.Coordinator, BytesVerified: 4096, Suspects: c.suspects}
		for i, mark := range c.peers {
			peer := event.Node{Name: fmt.Sprint("p", i), Address: fmt.Sprintf("192.0.2.%d:20165", i)}
			s.Pairs = append(s.Pairs, event.Pair{Sender: node, Receiver: peer, Verdict: verdicts[mark], Reason: "slow"})
			s.Verdict = s.Verdict.Worse(verdicts[mark])
		}
		// The line stays whole on a narrow terminal.
		text, _ := live(Style{Width: 40}, &event.Plan{Header: head, Node: &node}, s)
		if !strings.HasSuffix(text, "\n"+c.want+"\n") {
			t.Errorf("%s: want %q at the end of\n%s", c.peers, c.want, text)
		}
	}
}
