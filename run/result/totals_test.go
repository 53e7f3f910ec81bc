package result

import (
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"wireproof/internal/event"
)

var a, b = event.Node{Name: "a"}, event.Node{Name: "b"}

func runOf(verdict event.Verdict, verified, mismatches int64) *event.Summary {
	pair := event.Pair{
		Sender: a, Receiver: b, Direction: event.Forward,
		Verdict: verdict, BytesVerified: verified, Mismatches: mismatches,
	}
	return &event.Summary{
		Verdict: verdict, BytesVerified: verified, Mismatches: mismatches, Seconds: 1, Command: string(verdict),
		Pairs: []event.Pair{pair}, Notes: []string{"A note."}, Retries: &event.Retries{Failed: mismatches},
		Patterns: []event.PatternCount{{Pattern: "random", BytesVerified: verified, Mismatches: mismatches}},
		Hosts:    []event.Host{{Node: b, NICErrors: []event.Counter{{Name: "crc", Added: mismatches}}}},
	}
}

func TestRunsAddUpAndStayAsTheyWere(t *testing.T) {
	var totals Totals
	first := runOf(event.Intact, 100, 0)
	for _, run := range []*event.Summary{first, runOf(event.Corrupt, 50, 2), runOf(event.Incomplete, 10, 0)} {
		totals.AddRun(run)
	}
	want := runOf(event.Corrupt, 160, 2)
	want.Seconds, want.BytesSent, want.WireBytes = 3, 160, 160
	want.Suspects = []event.Suspect{{Kind: event.SuspectPair, Sender: &a, Receiver: &b}}
	if diff := cmp.Diff(want, totals.Summary()) + cmp.Diff(runOf(event.Intact, 100, 0), first); diff != "" {
		t.Error(diff)
	}
}

func TestNothingIsIntactWithoutAPairOrWithAReason(t *testing.T) {
	var empty, doubted Totals
	doubted.AddRun(runOf(event.Intact, 1, 0))
	doubted.AddReason("a node is missing")
	if empty.Summary().Verdict != event.Incomplete || doubted.Summary().Verdict != event.Incomplete {
		t.Errorf("got %s and %s", empty.Summary().Verdict, doubted.Summary().Verdict)
	}
}

func TestThePathIsKeptOnlyIfEveryRunTookIt(t *testing.T) {
	var totals Totals
	tunnelled := runOf(event.Intact, 1, 0)
	tunnelled.Loopback, tunnelled.Via = true, "proxy"
	totals.AddRun(tunnelled)
	totals.AddRun(runOf(event.Incomplete, 0, 0))
	if s := totals.Summary(); !s.Loopback || s.Via != "proxy" {
		t.Errorf("after a run without traffic: %+v", s)
	}
	totals.AddRun(runOf(event.Intact, 1, 0))
	totals.AddRun(tunnelled)
	if s := totals.Summary(); s.Loopback || s.Via != "" {
		t.Errorf("after a direct run: %+v", s)
	}
}

func TestASecondAccountAddsOnlyDamage(t *testing.T) {
	var totals Totals
	totals.AddRun(runOf(event.Incomplete, 100, 0))
	for _, mismatches := range []int64{2, 3, 1} {
		totals.Reconcile(runOf(event.Corrupt, 150, mismatches))
	}
	if s := totals.Summary(); s.Verdict != event.Corrupt || s.BytesVerified != 100 || s.Mismatches != 3 {
		t.Errorf("got %+v", s)
	}
}

func TestOnlyTheDirectionTellsLikeEndsApart(t *testing.T) {
	var totals Totals
	for _, direction := range []event.Direction{event.Forward, event.Reverse, event.Forward} {
		totals.AddPair(event.Pair{Sender: a, Receiver: a, Direction: direction, BytesVerified: 1})
	}
	if pairs := totals.Summary().Pairs; len(pairs) != 2 || pairs[0].BytesVerified != 2 {
		t.Errorf("got %+v", pairs)
	}
}

func TestManyPairsAreCopiedOnlyToChangeThem(t *testing.T) {
	var mesh event.Summary
	for i := range ManyPairs {
		mesh.Pairs = append(mesh.Pairs, event.Pair{Sender: event.Node{Name: strconv.Itoa(i)}, BytesVerified: 1})
	}
	before := slices.Clone(mesh.Pairs)
	var totals Totals
	totals.AddRun(&mesh)
	if &totals.Sum().Pairs[0] != &mesh.Pairs[0] {
		t.Error("the pairs were copied")
	}
	totals.AddRun(&mesh)
	if s := totals.Summary(); len(s.Pairs) != ManyPairs || s.BytesVerified != 2*ManyPairs {
		t.Errorf("%d pairs verified %d bytes", len(s.Pairs), s.BytesVerified)
	}
	if !slices.Equal(before, mesh.Pairs) {
		t.Error("the caller's pairs changed")
	}
}

func TestADirectionStaysUntestedUntilARunTestsIt(t *testing.T) {
	discarded := event.Untested{Kind: event.UntestedDiscarded}
	forward, back := runOf(event.Intact, 1, 0), runOf(event.Intact, 1, 0)
	forward.Untested = []event.Untested{{Kind: event.UntestedReverse}, discarded}
	back.Untested = []event.Untested{{Kind: event.UntestedForward}}
	back.Pairs[0].Sender, back.Pairs[0].Receiver = b, a

	var totals Totals
	totals.AddRun(forward)
	totals.AddRun(forward)
	if diff := cmp.Diff(forward.Untested, totals.Summary().Untested); diff != "" {
		t.Error(diff)
	}
	totals.AddRun(back)
	if diff := cmp.Diff([]event.Untested{discarded}, totals.Summary().Untested); diff != "" {
		t.Error(diff)
	}
}

func TestAPairsVerdict(t *testing.T) {
	for _, c := range []struct {
		verified, mismatches, due int64
		lost                      []string
		want                      event.Verdict
		reason                    string
	}{
		{verified: 5, due: 5, want: event.Intact},
		{verified: 5, due: 0, want: event.Intact},
		{verified: 4, due: 5, want: event.Incomplete, reason: "not every byte sent was verified"},
		{want: event.Incomplete, reason: "no bytes were verified"},
		{verified: 5, due: 5, lost: []string{"first", "second"}, want: event.Incomplete, reason: "first"},
		{mismatches: 1, due: 5, lost: []string{"first"}, want: event.Corrupt},
	} {
		got := Decide(event.Pair{BytesVerified: c.verified, Mismatches: c.mismatches}, c.due, c.lost)
		if got.Verdict != c.want || got.Reason != c.reason {
			t.Errorf("%+v gave %+v", c, got)
		}
	}
}
