package mesh

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type keepAll struct{}

func (keepAll) Keep(*evidence.Fault) bool { return true }

func silentEnd(name string) run.End {
	return run.End{Name: name, Token: "a token", Events: event.SinkFunc(func(event.Event) {}), Dumps: keepAll{}}
}

// cluster starts receivers in this process, and returns a small mesh of them.
func cluster(tb testing.TB, nodes int) Config {
	tb.Helper()
	config := Config{Reach: fleet.Dial, Test: settings.Default(), Repeat: 1, DumpBytes: 1 << 30}
	config.Test.Bytes = 64 << 10
	var serving sync.WaitGroup
	tb.Cleanup(serving.Wait)
	for i := range nodes {
		listener, err := transport.ListenTCP(tb.Context(), "127.0.0.1:0")
		if err != nil {
			tb.Fatal(err)
		}
		config.Addresses = append(config.Addresses, listener.Addr().String())
		serving.Go(func() {
			server := &run.Server{End: silentEnd(fmt.Sprint("n", i))}
			server.Offers = []control.Offer{fleet.Offer(server)}
			_, _ = server.Serve(tb.Context(), listener)
		})
	}
	return config
}

func runIntact(tb testing.TB, config Config) *event.Summary {
	tb.Helper()
	s, err := Run(context.Background(), silentEnd("coordinator"), config)
	if err != nil || s.Verdict != event.Intact {
		tb.Fatalf("%v, %+v", err, s)
	}
	return s
}

func TestEachDirectionFlagCountsThePairsThatItPlans(t *testing.T) {
	config := cluster(t, 5)
	config.Test.Parallel, config.Test.Seed, config.Rounds = 2, 1, 1
	for _, flag := range []struct {
		reverse, bidir bool
		pairs          int
	}{{false, false, 5}, {true, false, 5}, {false, true, 10}} {
		config.Test.Reverse, config.Test.Bidir = flag.reverse, flag.bidir
		plan, err := DryRun(config)
		if s := runIntact(t, config); err != nil || plan.Pairs != flag.pairs || len(s.Pairs) != flag.pairs ||
			s.BytesVerified != 5*64<<10 {
			t.Errorf("%+v: planned %+v (%v), and tested %+v", flag, plan, err, s.Pairs)
		}
	}
}

func TestIntervalsSpreadBytesOverTheirTimeAndLoseNone(t *testing.T) {
	began := time.Now()
	at := func(ms int) time.Time { return began.Add(time.Duration(ms) * time.Millisecond) }
	p := intervals{began: began, every: time.Second, lag: time.Second}
	p.add(counts{1000, 0}, at(500), at(1500))
	if early := p.take(at(1600), false); len(early) != 0 {
		t.Fatalf("%+v came before every pair could report", early[0])
	}
	intervals := p.take(at(2000), false)
	p.add(counts{170, 1}, at(800), at(2500))
	var got string
	for _, i := range append(intervals, p.take(at(2500), true)...) {
		got += fmt.Sprintln(i.Elapsed, i.Seconds, i.BytesVerified, i.Mismatches)
	}
	if want := "1 1 500 0\n2 1 620 0\n2.5 0.5 50 1\n"; got != want {
		t.Errorf("intervals:\n%swant:\n%s", got, want)
	}
}

func TestABadNodeLeavesRoomForOtherPairsDumps(t *testing.T) {
	const nodes, room = 500, 64 << 20
	a, dump := newQuota(nodes, 32, room), &evidence.Fault{}
	dump.Original, dump.Changed = make([]byte, 64<<10), make([]byte, 64<<10)
	for other := 1; other < nodes; other++ {
		for range 100 {
			a.keep(keepAll{}, path{0, other}, dump)
			a.keep(keepAll{}, path{other, 0}, dump)
		}
	}
	if a.kept < 32 || a.used > room/3 || !a.short {
		t.Errorf("the bad node has %d dumps of %d bytes, and short is %v", a.kept, a.used, a.short)
	}
	before := a.kept
	a.keep(keepAll{}, path{1, 2}, dump)
	if a.kept == before || a.left(pairing{0, nodes - 1}, []event.Direction{event.Forward}) != 0 {
		t.Error("another pair has no room, or the bad node still has")
	}
}

// BenchmarkPair is the cost of setting one pair up and winding it down.
func BenchmarkPair(b *testing.B) {
	const nodes = 10
	config := cluster(b, nodes)
	config.Test.Bitrate = 1e6
	config.Test.Bytes, config.Rounds, config.Repeat = 1<<10, 1, (b.N+nodes-1)/nodes
	b.ReportAllocs()
	runIntact(b, config)
}

func TestANodeThatIsLostSpoilsOnlyItsOwnPairs(t *testing.T) {
	config := cluster(t, 3)
	var lost *fleet.Remote
	config.Reach = func(ctx context.Context, end run.End, test settings.Test, hosts []string) (*fleet.Group, error) {
		group, err := fleet.Dial(ctx, end, test, hosts)
		lost = group.Members[2].Remote
		return group, err
	}
	end := silentEnd("coordinator")
	end.Events = event.SinkFunc(func(e event.Event) {
		if _, planned := e.(*event.Plan); planned {
			lost.Close()
		}
	})
	s, err := Run(t.Context(), end, config)
	if err != nil || s.Verdict != event.Incomplete || len(s.Pairs) != 6 {
		t.Fatalf("%v, %+v", err, s)
	}
	for _, pair := range s.Pairs {
		its := pair.Sender.Name == "n2" || pair.Receiver.Name == "n2"
		if its != strings.HasPrefix(pair.Reason, "lost n2") || its == (pair.Verdict == event.Intact) {
			t.Errorf("%+v", pair)
		}
	}
}
