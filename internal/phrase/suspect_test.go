package phrase

import (
	"strings"
	"testing"

	"wireproof/internal/event"
)

func TestSuspects(t *testing.T) {
	a, b := &event.Node{Name: "a", Address: "10.0.0.1:20165"}, &event.Node{Address: "10.0.0.2:20165"}
	shared := func(kind event.SuspectKind, s event.Shared) event.Suspect {
		return event.Suspect{Kind: kind, Shared: &s}
	}
	for _, c := range []struct {
		suspect               event.Suspect
		where, id, notCleared string
	}{
		{event.Suspect{Kind: event.SuspectUnplaced}, "in something that all pairs share", "all", ""},
		{event.Suspect{Kind: event.SuspectSender, Sender: a}, "at sender a (10.0.0.1)", "a", "its NIC"},
		{
			event.Suspect{Kind: event.SuspectPair, Sender: a, Receiver: b},
			"on pair a (10.0.0.1) -> 10.0.0.2", "a->10.0.0.2:20165", "",
		},
		{
			shared(event.SuspectHop, event.Shared{Hops: []string{"y", "x"}, After: "v", Before: "z"}),
			"on the stretch through y, x between v and z", "x,y", "their far ends (v, z), and any device",
		},
		{
			shared(event.SuspectHop, event.Shared{Hops: []string{"x"}, AtSender: true}),
			"on the stretch through x after the sender", "x", "the sender's NIC",
		},
		{
			shared(event.SuspectHop, event.Shared{Before: "z", Gaps: true}),
			"on the stretch through a hop that gave no answer before z", "->*->z", "the hops that gave no answer",
		},
		{
			shared(event.SuspectLink, event.Shared{Hops: []string{"y", "x"}}),
			"on the link from y to x", "y->x", "both ends",
		},
		{
			shared(event.SuspectRack, event.Shared{Rack: &event.Rack{FirstHop: "x", Scope: event.ScopeCrossing}}),
			"on the way into and out of the rack behind x", "x", "uplinks",
		},
		{
			shared(event.SuspectRack, event.Shared{Rack: &event.Rack{Nodes: []event.Node{*a}, Scope: event.ScopeAt}}),
			"at the switch of the group of a (10.0.0.1)", "a", "links",
		},
		{
			shared(event.SuspectLabel, event.Shared{
				Label: &event.LabelScope{Key: "zone", Scope: event.ScopeFromTo, Value: "1", Other: "2"},
			}),
			"on the path from zone=1 to zone=2", "zone=1->2", "",
		},
	} {
		where, id, rest := Where(c.suspect), SuspectID(c.suspect), NotCleared(c.suspect)
		fits := strings.Contains(rest, c.notCleared) && (rest == "") == (c.notCleared == "")
		if where != c.where || id != c.id || !fits {
			t.Errorf("got %q, %q, %q; want %q, %q, %q", where, id, rest, c.where, c.id, c.notCleared)
		}
	}
}
