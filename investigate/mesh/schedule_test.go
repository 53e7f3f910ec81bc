package mesh

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"wireproof/internal/event"
	_ "wireproof/internal/seeded"
)

func mayRun(s schedule, next pairing, running []pairing) bool {
	clashes := func(m pairing) bool { return m.dialer == next.dialer || m.listener == next.listener }
	return next.dialer != next.listener && (!s.firstOnly || min(next.dialer, next.listener) == 0) &&
		!slices.ContainsFunc(running, clashes)
}

// Pairings end in any order, as those of real nodes do.
func TestTheQueueGivesEachPairOnceAPassAndNoNodeTwiceAtOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := rapid.IntRange(1, 9).Draw(t, "nodes")
		rounds := rapid.IntRange(0, 9).Draw(t, "rounds")
		passes := rapid.IntRange(1, 3).Draw(t, "passes")
		s := newSchedule(nodes, rounds, rapid.Uint64().Draw(t, "seed"))
		s.firstOnly = rapid.Bool().Draw(t, "first only")
		queue, played := s.queue(passes), map[pairing]int{}
		var running []pairing
		for {
			for next, ok := queue.next(); ok; next, ok = queue.next() {
				if !mayRun(s, next, running) {
					t.Fatalf("%v is due while %v run", next, running)
				}
				played[next]++
				running = append(running, next)
			}
			if len(running) == 0 {
				break
			}
			i := rapid.IntRange(0, len(running)-1).Draw(t, "ends")
			queue.release(running[i])
			running = slices.Delete(running, i, i+1)
		}
		if rounds == 0 || rounds >= nodes {
			rounds = nodes - 1
		}
		if len(played) != s.width()*rounds {
			t.Fatalf("%d pairs, want %d", len(played), s.width()*rounds)
		}
		for m, times := range played {
			if times != passes {
				t.Fatalf("%v ran %d times, want %d", m, times, passes)
			}
		}
	})
}

func TestASampleFollowsItsSeed(t *testing.T) {
	sample := func(seed uint64) []int { return newSchedule(1000, 5, seed).steps }
	if first := sample(1); !slices.Equal(first, sample(1)) || slices.Equal(first, sample(2)) {
		t.Errorf("seed 1 gave %v and %v, and seed 2 %v", first, sample(1), sample(2))
	}
}

// simulate plays a mesh without a network, in which one sender and one pair are bad.
func simulate(count int) *event.Summary {
	nodes := make([]event.Node, count)
	for i := range nodes {
		nodes[i] = event.Node{Name: fmt.Sprint("node-", i), Address: fmt.Sprintf("10.0.%d.%d:20165", i/256, i%256)}
	}
	s := newSchedule(count, 0, 1)
	queue, results := s.queue(1), newResults(nodes, s, []event.Direction{event.Forward})
	for next, ok := queue.next(); ok; next, ok = queue.next() {
		pair := event.Pair{Verdict: event.Intact, BytesVerified: 1 << 20}
		if next.dialer == 7 || next == (pairing{3, 5}) {
			pair.Verdict, pair.Mismatches = event.Corrupt, 1
		}
		results.addPair(next.path(event.Forward), pair)
		queue.release(next)
	}
	return results.summary(nil, 1)
}

func TestSimulatedNodesAreBlamedRightly(t *testing.T) {
	s := simulate(200)
	if len(s.Pairs) != 200*199 || s.Mismatches != 200 || len(s.Suspects) != 2 {
		t.Fatalf("%d pairs, %d mismatches and %d suspects", len(s.Pairs), s.Mismatches, len(s.Suspects))
	}
	sender, pair := s.Suspects[0], s.Suspects[1]
	if sender.Kind != event.SuspectSender || sender.Sender.Name != "node-7" ||
		pair.Kind != event.SuspectPair ||
		pair.Sender.Name != "node-3" ||
		pair.Receiver.Name != "node-5" {
		t.Errorf("suspects %+v and %+v", sender, pair)
	}
}

func BenchmarkScheduleAndBlame1000(b *testing.B) {
	for b.Loop() {
		simulate(1000)
	}
}
