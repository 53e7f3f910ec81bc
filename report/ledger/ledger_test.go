package ledger

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"wireproof/internal/event"
)

type log = []event.Event

// test builds the events of one run. Each interval verifies 100 bytes.
type test struct {
	run, parent      string
	dialer, listener event.Node
}

func between(run, from, to string) test {
	return test{
		run:      run,
		dialer:   event.Node{Name: from, Address: "host-" + from},
		listener: event.Node{Name: to, Address: "host-" + to + ":20165"},
	}
}

func (r test) at(second int) event.Header {
	return event.Header{Run: r.run, Parent: r.parent, Time: time.Unix(1_800_000_000+int64(second), 0)}
}

func (r test) start(role event.Role, second int) event.Event {
	return &event.Start{
		Header:     r.at(second),
		Role:       role,
		Dialer:     r.dialer,
		Listener:   r.listener,
		Directions: []event.Direction{event.Forward},
	}
}

func (r test) interval(role event.Role, second int) event.Event {
	return &event.Interval{
		Header:        r.at(second),
		Role:          role,
		BytesVerified: 100,
		Seconds:       1,
		Pairs:         []event.Pair{{Sender: r.dialer, Receiver: r.listener, BytesVerified: 100}},
	}
}

func (r test) mismatch(frame uint64, frames int64) event.Event {
	flow := event.Node{Name: r.dialer.Name, Address: r.dialer.Address + ":40000"}
	return &event.Mismatch{
		Header:     r.at(1),
		Sender:     flow,
		Receiver:   r.listener,
		Direction:  event.Forward,
		Connection: 1,
		Frame:      frame,
		Frames:     frames,
	}
}

func (r test) summary(role event.Role, second int, verdict event.Verdict, bytes, mismatches int64) event.Event {
	return &event.Summary{
		Header:        r.at(second),
		Role:          role,
		Verdict:       verdict,
		BytesVerified: bytes,
		Mismatches:    mismatches,
		Pairs: []event.Pair{
			{Sender: r.dialer, Receiver: r.listener, Verdict: verdict, BytesVerified: bytes, Mismatches: mismatches},
		},
	}
}

func (r test) clean(role event.Role) log {
	return log{r.start(role, 0), r.interval(role, 1), r.interval(role, 2), r.summary(role, 2, event.Intact, 200, 0)}
}

func (r test) damaged(role event.Role) log {
	return log{
		r.start(role, 0),
		r.interval(role, 1),
		r.mismatch(5, 1),
		r.mismatch(9, 2),
		r.summary(role, 2, event.Corrupt, 150, 3),
	}
}

func add(logs ...log) *Report {
	l := New()
	for _, e := range slices.Concat(logs...) {
		l.Emit(e)
	}
	return l.Close()
}

func outline(r *Report) string {
	var pairs []string
	for i, p := range r.Pairs {
		pairs = append(pairs, fmt.Sprintf("%s>%s %s %d/%d e%d",
			p.Sender.Name, p.Receiver.Name, p.Verdict, p.BytesVerified, p.Mismatches, len(r.EvidenceFor(&r.Pairs[i]))))
	}
	slices.Sort(pairs)
	return fmt.Sprintf("%s %d/%d %v", r.Verdict, r.BytesVerified, r.Mismatches, pairs)
}

func TestLogsAddUpInAnyOrder(t *testing.T) {
	const dialer, listener, coordinator = event.Dialer, event.Listener, event.Coordinator
	ab, again := between("1", "a", "b"), between("2", "a", "b")
	child, mesh := ab, between("mesh", "a", "b")
	child.parent = "mesh"
	reconnects := log{
		ab.start(listener, 0),
		ab.summary(listener, 2, event.Incomplete, 50, 0),
		ab.start(listener, 5),
		ab.interval(listener, 6),
		ab.summary(listener, 7, event.Intact, 150, 0),
	}
	plan := &event.Plan{Header: mesh.at(0)}
	forwarded := log{
		plan,
		mesh.interval(coordinator, 1),
		child.mismatch(5, 1),
		child.mismatch(9, 2),
		mesh.summary(coordinator, 3, event.Corrupt, 150, 3),
	}
	counted := &event.Interval{Header: mesh.at(1), Role: coordinator, BytesVerified: 9, Mismatches: 3}
	const clean, damaged = "intact 200/0 [a>b intact 200/0 e0]", "corrupt 150/3 [a>b corrupt 150/3 e2]"

	for name, c := range map[string]struct {
		logs []log
		want string
	}{
		"clean":        {[]log{ab.clean(dialer), ab.clean(listener)}, clean},
		"both ends":    {[]log{ab.damaged(dialer), ab.damaged(listener)}, damaged},
		"a file twice": {[]log{ab.damaged(listener), ab.damaged(listener)}, damaged},
		"no roles":     {[]log{ab.damaged(""), ab.damaged("")}, damaged},
		"two runs": {
			[]log{ab.clean(dialer), again.damaged(listener)}, "corrupt 350/3 [a>b corrupt 350/3 e2]",
		},
		"cut off": {
			[]log{ab.clean(dialer)[:3], ab.clean(listener)[:2]}, "incomplete 200/0 [a>b incomplete 200/0 e0]",
		},
		"cut off after damage": {
			[]log{ab.damaged(dialer)[:4], ab.damaged(listener)[:3]}, "corrupt 100/3 [a>b corrupt 100/3 e2]",
		},
		"one end cut off": {[]log{ab.clean(dialer)[:2], ab.clean(listener)}, clean},
		"a later run cut off": {
			[]log{ab.clean(dialer), again.clean(dialer)[:1]}, "incomplete 200/0 [a>b incomplete 200/0 e0]",
		},
		"only one end saw it": {
			[]log{{ab.summary(dialer, 2, event.Incomplete, 100, 0)}, ab.damaged(listener)},
			"corrupt 100/3 [a>b corrupt 100/3 e2]",
		},
		"nothing verified": {
			[]log{{ab.summary(dialer, 2, event.Intact, 0, 0)}}, "incomplete 0/0 [a>b incomplete 0/0 e0]",
		},
		"reconnects": {[]log{reconnects}, "incomplete 200/0 [a>b incomplete 200/0 e0]"},
		"reconnects, and dialer": {
			[]log{reconnects, {ab.summary(dialer, 7, event.Incomplete, 210, 0)}},
			"incomplete 210/0 [a>b incomplete 210/0 e0]",
		},
		"reconnect cut off": {
			[]log{ab.clean(listener), reconnects[2:4]}, "incomplete 300/0 [a>b incomplete 300/0 e0]",
		},
		"mesh":                  {[]log{forwarded}, damaged},
		"mesh and nodes":        {[]log{forwarded, child.damaged(dialer), child.damaged(listener)}, damaged},
		"nodes alone":           {[]log{child.damaged(dialer), child.damaged(listener)}, damaged},
		"mesh cut off":          {[]log{forwarded[:4]}, "corrupt 100/3 [a>b corrupt 100/3 e2]"},
		"mesh counted, cut off": {[]log{{plan, child.mismatch(5, 3), counted}}, "corrupt 9/3 [a>b corrupt 0/3 e1]"},
		"mesh cut off, nodes": {
			[]log{forwarded[:2], child.clean(listener)}, "incomplete 200/0 [a>b intact 200/0 e0]",
		},
		"mesh missed damage": {
			[]log{{mesh.summary(coordinator, 3, event.Incomplete, 10, 0)}, child.damaged(listener)},
			"corrupt 10/3 [a>b corrupt 10/3 e2]",
		},
		"dry run": {[]log{{&event.Plan{Header: mesh.at(0), DryRun: true}}, ab.clean(dialer)}, clean},
		"no run":  {[]log{{&event.Listening{}}}, "incomplete 0/0 []"},
		"a failed command": {
			[]log{ab.clean(dialer), {&event.Error{Message: "refused"}}}, "incomplete 200/0 [a>b intact 200/0 e0]",
		},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		for range 8 {
			if got := outline(add(c.logs...)); got != c.want {
				t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
				break
			}
			random.Shuffle(len(c.logs), func(i, j int) { c.logs[i], c.logs[j] = c.logs[j], c.logs[i] })
		}
	}
}

func TestANodeIsItsNameAndHost(t *testing.T) {
	r := add(between("1", "a", "b").damaged(event.Dialer), between("2", "a", "c").damaged(event.Dialer),
		between("3", "b", "a").damaged(event.Dialer), between("4", "c", "a").damaged(event.Dialer))
	if len(r.Suspects) != 1 || r.Suspects[0].Kind != event.SuspectNode ||
		r.Suspects[0].Sender.Address != "host-a:20165" {
		t.Errorf("suspects %+v in %s", r.Suspects, outline(r))
	}

	first, second, self := between("1", "a", "b"), between("2", "a", "b"), between("3", "c", "c")
	second.listener.Address = "host-b:20166"
	r = add(first.clean(event.Dialer), second.damaged(event.Dialer), self.clean(event.Dialer))
	if len(r.Pairs) != 3 || slices.ContainsFunc(r.Pairs, func(p event.Pair) bool { return p.Sender == p.Receiver }) {
		t.Errorf("distinct ends were merged: %+v", r.Pairs)
	}
}

func TestRetiredRunsCountOnceAndStillTakeDamage(t *testing.T) {
	const runs = 8 * maxHeldRuns
	l := New()
	for _, role := range []event.Role{event.Dialer, event.Listener} {
		for i := range runs {
			r := between(strconv.Itoa(i), "a", "b")
			events := r.clean(role)
			if i == 7 && role == event.Listener {
				events = r.damaged(role)
			}
			for _, e := range events {
				l.Emit(e)
			}
			if len(l.runs) > 2*maxHeldRuns+1 {
				t.Fatalf("%d runs are held", len(l.runs))
			}
		}
	}
	want := fmt.Sprintf("corrupt %d/3 [a>b corrupt %[1]d/3 e2]", 200*runs)
	if r := l.Close(); outline(r) != want || r.Runs != runs {
		t.Errorf("got %s in %d runs, want %s", outline(r), r.Runs, want)
	}
}

func TestALongRunTakesNoMoreMemoryAndKeepsItsChart(t *testing.T) {
	const intervals = 100_000
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	run, l, before := between("1", "a", "b"), New(), heap()
	for _, role := range []event.Role{event.Dialer, event.Listener} {
		for second := range intervals {
			l.Emit(run.interval(role, second+1))
		}
	}
	if grown := heap() - before; grown > 1<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	r, total := l.Close(), 0.0
	for _, s := range r.Throughput {
		total += s.Amount
		if math.Abs(s.Amount/s.To.Sub(s.From).Seconds()-100) > 0.01 {
			t.Fatalf("the rate is not 100 bytes a second in %+v", s)
		}
	}
	if len(r.Throughput) > maxSamples+10 || math.Abs(total-100*intervals) > 1 {
		t.Errorf("%d samples hold %f bytes", len(r.Throughput), total)
	}
}

func TestAFloodLeavesRoomForOtherPairs(t *testing.T) {
	var flood log
	for frame := range uint64(5000) {
		flood = append(flood, between("1", "a", "b").mismatch(frame, 1))
	}
	const want = "corrupt 150/5003 [a>b corrupt 0/5000 e10 c>d corrupt 150/3 e2]"
	if got := outline(add(flood, flood, between("2", "c", "d").damaged(event.Dialer))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestALogGivesTheSuspectsOfTheLiveSummary(t *testing.T) {
	for via, want := range map[string]event.SuspectKind{"http://proxy": event.SuspectPair, "": event.SuspectSender} {
		run := event.Summary{Via: via}
		for _, backend := range []string{"a", "b", "c"} {
			run.Pairs = append(run.Pairs, event.Pair{
				Sender: event.Node{Name: "client"}, Receiver: event.Node{Name: backend},
				Verdict: event.Corrupt, Mismatches: 1,
			})
		}
		run.Run, run.Role, run.Verdict, run.Mismatches = "r", event.Dialer, event.Corrupt, 3
		l := New()
		l.Emit(&run)
		if got := l.Close().Suspects; len(got) == 0 || got[0].Kind != want {
			t.Errorf("via %q: got %+v, want a %s", via, got, want)
		}
	}
}

// meshSummary has four nodes, and one damaged flow from the first to another.
func meshSummary(run string, receiver int) *event.Summary {
	s := &event.Summary{Role: event.Coordinator, Verdict: event.Corrupt, Mismatches: 1, BytesVerified: 12e9}
	s.Run = run
	for pair := range 16 {
		p := event.Pair{
			Sender: event.Node{Name: strconv.Itoa(pair / 4)}, Receiver: event.Node{Name: strconv.Itoa(pair % 4)},
			Verdict: event.Intact, BytesVerified: 1e9, Flows: 16,
		}
		if pair == receiver {
			p.Verdict, p.Mismatches, p.DamagedFlows = event.Corrupt, 1, 1
		}
		if p.Sender != p.Receiver {
			s.Pairs = append(s.Pairs, p)
		}
	}
	return s
}

func TestEvidenceAddsUpAcrossRuns(t *testing.T) {
	for runs, want := range map[int]event.SuspectKind{2: event.SuspectPair, 12: event.SuspectSender} {
		l := New()
		for i := range runs {
			l.Emit(meshSummary(strconv.Itoa(i), 1+i%3))
		}
		if got := l.Close().Suspects; got[0].Kind != want {
			t.Errorf("%d runs: got %+v, want a %s", runs, got, want)
		}
	}
}

func TestAMeshWithoutFlowsKeepsItsAnswer(t *testing.T) {
	s, l := meshSummary("old", 1), New()
	for i := range s.Pairs {
		s.Pairs[i].Flows, s.Pairs[i].DamagedFlows = 0, 0
	}
	s.Suspects = []event.Suspect{{Kind: event.SuspectHop, Shared: &event.Shared{Hops: []string{"192.0.2.1"}}}}
	l.Emit(s)
	if got := l.Close().Suspects; len(got) != 1 || got[0].Kind != event.SuspectHop {
		t.Errorf("got %+v", got)
	}
}
