package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
)

func TestSummaryWording(t *testing.T) {
	gaps := []event.Gap{{From: noon, To: noon.Add(time.Minute), Reason: "reset"}}
	patterns := []event.PatternCount{{Pattern: "random", BytesVerified: 1}, {Pattern: "sparse", Mismatches: 3}}
	rising := []event.Host{{Node: beta, Kernel: "Linux 6.1", TCPChecksumErrors: new(int64(7))}}
	for name, c := range map[string]struct {
		verdict    event.Verdict
		mismatches int64
		more       event.Summary
		want       []string
	}{
		"clean": {event.Intact, 0, event.Summary{}, []string{
			"3.0 GiB in 10 s, 2.6 Gbit/s, alpha -> beta", "95% confidence", "once in 1.0 GiB",
			"for this traffic, route and time", "!corrupt", "!loopback", "!TCP", "!20165",
		}},
		"loopback": {
			event.Intact, 0, event.Summary{Loopback: true, PayloadRepeats: true, Notes: []string{"A note."}},
			[]string{"loopback only", "payload repeats", "A note."},
		},
		"caught by TCP": {
			event.Intact, 0, event.Summary{Hosts: rising},
			[]string{"rose by 7 on beta", "TCP caught them", "!Linux", "!95%"},
		},
		"not caught": {
			event.Corrupt, 1, event.Summary{Hosts: rising},
			[]string{"from alpha (192.0.2.1) to beta (192.0.2.2)", "!Linux", "!TCP caught", "!95%", "!intact"},
		},
		"lost": {
			event.Incomplete, 0, event.Summary{Reasons: []string{"beta stalled"}, Gaps: gaps},
			[]string{"beta stalled", "60 s from 2027-01-02 12:00:00.000 UTC: reset", "!corrupt", "!95%"},
		},
		"injected": {
			event.Corrupt, 1, event.Summary{Injected: "bitflip"}, []string{"injected this damage (bitflip)"},
		},
		"patterns": {event.Corrupt, 3, event.Summary{Patterns: patterns}, []string{"3 in sparse", "!random"}},
		"retries": {
			event.Corrupt, 6, event.Summary{Retries: &event.Retries{Recovered: 2, Failed: 1, ContentDependent: 1}},
			[]string{"2 frames recovered, 1 failed every time", "depends on content"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := summaryOf(c.verdict, c.mismatches)
			s.PayloadRepeats, s.Notes = c.more.PayloadRepeats, c.more.Notes
			s.Patterns, s.Retries = c.more.Patterns, c.more.Retries
			s.Loopback, s.Injected = c.more.Loopback, c.more.Injected
			s.Reasons, s.Gaps, s.Hosts = c.more.Reasons, c.more.Gaps, c.more.Hosts
			text, _ := live(Style{Width: 80}, s)
			if !strings.HasPrefix(text, string(c.verdict)+": ") {
				t.Errorf("the verdict is not first:\n%s", text)
			}
			says(t, text, c.want...)
			fits(t, text, 13)
		})
	}
}

func TestAFloodOfMismatchesStaysShort(t *testing.T) {
	events := []event.Event{&event.Start{Header: head}}
	for frame := range uint64(10_000) {
		events = append(events, mismatchOf(frame, "x"))
	}
	events[5000].(*event.Mismatch).Findings = []event.Finding{{Kind: event.Bitflip, Text: "another kind"}}
	results, progress := live(Style{Width: 80}, append(events, &event.Interval{Header: head, Seconds: 1})...)
	says(t, results, "alpha -> beta", "connection 3, frame 0, stream offset 4096", "overwritten", "only counted",
		"another kind")
	says(t, progress, "10,000 mismatches")
	fits(t, results, 8)
}

func TestProgress(t *testing.T) {
	other := event.Header{Run: "other"}
	events := []event.Event{
		&event.Start{
			Header:      head,
			Role:        event.Listener,
			Dialer:      alpha,
			Listener:    beta,
			Connections: 16,
			Seconds:     4,
			Directions:  []event.Direction{event.Reverse},
		},
		&event.Interval{Header: head, BytesVerified: 1 << 30, Seconds: 1, Elapsed: 1},
		&event.Start{Header: other, Role: event.Listener, Dialer: event.Node{Name: "gamma"}},
		&event.Interval{Header: other, BytesVerified: 1 << 30, Seconds: 1, Elapsed: 1},
		&event.Summary{Header: other, Verdict: event.Incomplete},
		&event.Interval{Header: head, BytesVerified: 1 << 30, Seconds: 1, Elapsed: 5},
		summaryOf(event.Intact, 0),
	}
	_, lines := live(Style{Width: 80}, events...)
	says(t, lines, "beta -> alpha", "1.0 s 8.6 Gbit/s 1.0 GiB verified 0 mismatches",
		"mismatches gamma", "2.0 GiB verified", "!\x1b")
	if strings.Contains(lines, "\r") {
		t.Errorf("a log got a bar: %q", lines)
	}

	var screen strings.Builder
	style := Style{Width: 80, Terminal: true}
	console := NewConsole(&screen, style, &screen, style)
	for _, e := range events {
		console.Emit(e)
	}
	says(t, screen.String(), "25%", "8.6 Gbit/s, 1.0 GiB verified, 0 mismatches", "2 runs, 17.2 Gbit/s", "99%")
	fits(t, screen.String(), 99)
	for line := range strings.SplitSeq(screen.String(), "\n") {
		if left := line[strings.LastIndex(line, "\r")+1:]; strings.Contains(left, "0 mismatches") {
			t.Errorf("the bar was left on the screen: %q", left)
		}
	}
}

func TestEquallyGoodAccountsAreNamed(t *testing.T) {
	s := meshOf(5, "node-")
	sure, _ := live(Style{}, s)
	says(t, sure, "sender node-2", "!equally")

	s.Pairs = slices.DeleteFunc(s.Pairs,
		func(p event.Pair) bool { return p.Sender.Name == "node-2" && p.Receiver.Name != "node-3" })
	blame.Explain(s)
	tied, _ := live(Style{}, s)
	says(t, tied, "pair node-2", "(or, equally well, sender node-2", "tell them apart")
}

func TestMeshText(t *testing.T) {
	small, _ := live(Style{Width: 80}, meshOf(10, "node-"))
	says(t, small, "2 node-2 X X X X X X X X ? 3 node-3", "5 node-5 . . . . . . X . ? 6",
		"10 node-10 ? ? ? ? ? ? ? ? ?")

	large, _ := live(Style{Width: 80}, meshOf(100, "ip-10-0-0.eu-west-1.node-"))
	says(t, large, "on 99 of 9,900 pairs (99 mismatches)", "sender ip-10-0-0.eu-west-1.node-2 ", "98 of 98",
		"pair ip-10-0-0.eu-west-1.node-5 ", "93 others", "198 of the 198 pairs of ip-10-0-0.eu-west-1.node-100")
	fits(t, large, 40)

	plan, _ := live(Style{Width: 80}, &event.Plan{
		Nodes: make([]event.Node, 100), Pairs: 300, LeftOut: 9600, Rounds: 3, Repeat: 2, Seconds: 30,
		Concurrency: 100, Connections: 16, PairSeconds: 5, PairBitrate: 1e8, Bytes: 375e8, DryRun: true,
	})
	says(t, plan, "100 nodes", "300 directed pairs in 3 rounds, 2 times over", "9,600 of 9,900", "about 30 s",
		"100 Mbit/s each and 10 Gbit/s in all", "34.9 GiB", "dry run")
	fits(t, plan, 12)
}

func TestBackendsAreNotBlamedAsAMesh(t *testing.T) {
	for _, damaged := range []int{1, 3} {
		s := summaryOf(event.Corrupt, int64(damaged))
		s.Via, s.Pairs = "http://proxy", nil
		for i := range 3 {
			pair := event.Pair{Sender: alpha, Receiver: event.Node{Name: fmt.Sprint("backend-", i)}, BytesVerified: 1}
			pair.Verdict = event.Intact
			if i < damaged {
				pair.Verdict, pair.Mismatches = event.Corrupt, 1
			}
			s.Pairs = append(s.Pairs, pair)
		}
		blame.Explain(s)
		text, _ := live(Style{}, s)
		for _, shown := range []string{text, render(t, Options{Format: FormatHTML}, s)} {
			says(t, shown, "backend-0", "!suspect is", "!suspects", "!Test more pairs", `!class="suspect"`)
		}
		s.Role = event.Coordinator
		mesh, _ := live(Style{}, s)
		says(t, mesh, "the suspect")
	}
}

func TestAResultEndsWithItsConclusionAndOneCommand(t *testing.T) {
	untested, listening := summaryOf(event.Intact, 0), summaryOf(event.Incomplete, 0)
	onLoopback := summaryOf(event.Corrupt, 1)
	untested.Loopback, untested.Untested = true, []event.Untested{
		{Kind: event.UntestedReverse, Text: "the other direction", Command: "wireproof send beta -R"},
	}
	listening.Role, onLoopback.Loopback = event.Listener, true
	kept := summaryOf(event.Corrupt, 1)
	kept.Loopback, kept.Kept = true, "-my dumps"
	found := &event.Locate{Header: head, Conclusion: "The damage happens at 192.0.2.9."}
	dumped := mismatchOf(1, "x")
	dumped.Dump = new("my dumps/1.dump")
	for name, c := range map[string]struct {
		events []event.Event
		lines  int
		last   string
	}{
		"clean":       {[]event.Event{summaryOf(event.Intact, 0)}, 5, "  wireproof send beta -t 100s"},
		"untested":    {[]event.Event{untested}, 5, "  wireproof send beta -R"},
		"incomplete":  {[]event.Event{summaryOf(event.Incomplete, 0)}, 6, "  wireproof send beta -P 16 -t 10s"},
		"a listener":  {[]event.Event{listening}, 4, "whether the path is sound."},
		"corrupt":     {[]event.Event{dumped, summaryOf(event.Corrupt, 1)}, 12, "  wireproof locate beta"},
		"kept":        {[]event.Event{dumped, kept}, 13, "  wireproof report './-my dumps'"},
		"located":     {[]event.Event{found, kept}, 13, "  wireproof report './-my dumps' --format zip > ticket.zip"},
		"on loopback": {[]event.Event{dumped, onLoopback}, 13, "  wireproof diff 'my dumps/1.dump'"},
		"a mesh":      {[]event.Event{dumped, meshOf(6, "db")}, 27, "  wireproof diff 'my dumps/1.dump'"},
	} {
		text, _ := live(Style{}, c.events...)
		fits(t, text, c.lines)
		if !strings.HasSuffix(text, c.last+"\n") || strings.Count(text, "\nConclusion: ") != 1 {
			t.Errorf("%s: got\n%s", name, text)
		}
	}
}

func TestWhatWasNotTestedIsInEveryFormat(t *testing.T) {
	s := summaryOf(event.Intact, 0)
	s.Untested = []event.Untested{{Text: "discarded damage", Command: "wireproof send beta -u"}}
	text, _ := live(Style{}, s)
	says(t, strings.Split(text, "\n")[2], "untested discarded damage")
	for _, format := range formats {
		says(t, render(t, Options{Format: format}, s), "discarded damage", "wireproof send beta -u")
	}
}

func TestNodesThatShareANameAreToldApart(t *testing.T) {
	s := summaryOf(event.Corrupt, 1)
	s.Pairs[0].Receiver.Name = alpha.Name
	text, _ := live(Style{}, s)
	says(t, text, "192.0.2.1 -> 192.0.2.2:20165")
}
