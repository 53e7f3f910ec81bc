package mesh

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"wireproof/internal/event"
)

// Matches end in any order, as those of real nodes do.
func TestTurnsPlayEachPairOnceAPassAndNoNodeTwiceAtOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes, rounds, passes := rapid.IntRange(1, 9).Draw(t, "nodes"), rapid.IntRange(0, 9).Draw(t, "rounds"), rapid.IntRange(1, 3).Draw(t, "passes")
		turns, played := newSchedule(nodes, rounds, rapid.Uint64().Draw(t, "seed")).turns(passes), map[match]int{}
		var running []match
		for {
			for next, ok := turns.next(); ok; next, ok = turns.next() {
				if next.dialer == next.listener || slices.ContainsFunc(running, func(m match) bool { return m.dialer == next.dialer || m.listener == next.listener }) {
					t.Fatalf("%v is due while %v run", next, running)
				}
				played[next]++
				running = append(running, next)
			}
			if len(running) == 0 {
				break
			}
			i := rapid.IntRange(0, len(running)-1).Draw(t, "ends")
			turns.yield(running[i])
			running = slices.Delete(running, i, i+1)
		}
		if rounds == 0 || rounds >= nodes {
			rounds = nodes - 1
		}
		if len(played) != nodes*rounds {
			t.Fatalf("%d pairs, want %d", len(played), nodes*rounds)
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
	turns, results := s.turns(1), newTally(nodes, s.dataSteps([]event.Direction{event.Forward}))
	for next, ok := turns.next(); ok; next, ok = turns.next() {
		found := counts{verified: 1 << 20}
		if next.dialer == 7 || next == (match{3, 5}) {
			found.mismatches = 1
		}
		results.count(next.path(event.Forward), found)
		results.judge(next.path(event.Forward), event.Intact, "")
		turns.yield(next)
	}
	return results.summary(count * (count - 1))
}

func TestSimulatedNodesAreBlamedRightly(t *testing.T) {
	s := simulate(200)
	if len(s.Pairs) != 200*199 || s.Mismatches != 200 || len(s.Suspects) != 2 {
		t.Fatalf("%d pairs, %d mismatches and %d suspects", len(s.Pairs), s.Mismatches, len(s.Suspects))
	}
	if sender, pair := s.Suspects[0], s.Suspects[1]; sender.Kind != event.SuspectSender || sender.Sender.Name != "node-7" ||
		pair.Kind != event.SuspectPair || pair.Sender.Name != "node-3" || pair.Receiver.Name != "node-5" {
		t.Errorf("suspects %+v and %+v", sender, pair)
	}
}

func BenchmarkScheduleAndBlame1000(b *testing.B) {
	for b.Loop() {
		simulate(1000)
	}
}
