package result

import (
	"cmp"
	"slices"

	"wireproof/internal/event"
)

// ManyPairs is the length from which a list of pairs is too large to copy without need.
const ManyPairs = 4096

// pairTable adds up pairs, in the order in which they first came.
type pairTable struct {
	list []event.Pair
	// shared says that list is a caller's, and must be copied before it changes.
	shared bool
	// places indexes list by the numbers in nodes. It is built once a search needs it.
	nodes   map[event.Node]int32
	places  map[[2]int32]int32
	indexed int
}

// addAll takes a list in which no pair repeats.
func (t *pairTable) addAll(pairs []event.Pair) {
	if len(t.list) == 0 && len(pairs) >= ManyPairs {
		t.list, t.shared = pairs, true
		return
	}
	for _, pair := range pairs {
		t.add(pair)
	}
}

func (t *pairTable) add(pair event.Pair) {
	sum := t.entry(pair)
	addTest(sum, pair)
	if sum.Direction != pair.Direction {
		sum.Direction = ""
	}
}

// addTest counts another test of the same pair. An incomplete pair keeps its first reason.
func addTest(sum *event.Pair, test event.Pair) {
	sum.Verdict = sum.Verdict.Worse(test.Verdict)
	sum.BytesVerified += test.BytesVerified
	sum.Mismatches += test.Mismatches
	sum.Discarded += test.Discarded
	sum.Flows += test.Flows
	sum.DamagedFlows += test.DamagedFlows
	sum.From, sum.To = min(cmp.Or(sum.From, test.From), cmp.Or(test.From, sum.From)), max(sum.To, test.To)
	sum.FollowUp = sum.FollowUp.Plus(test.FollowUp)
	sum.Reason = cmp.Or(sum.Reason, test.Reason)
	if sum.Verdict != event.Incomplete {
		sum.Reason = ""
	}
}

// entry returns the sum for a pair's nodes, which is empty if they are new.
func (t *pairTable) entry(pair event.Pair) *event.Pair {
	if t.shared {
		t.list, t.shared = slices.Clone(t.list), false
	}
	if place, known := t.find(pair); known {
		return &t.list[place]
	}
	t.list = append(t.list, event.Pair{Sender: pair.Sender, Receiver: pair.Receiver, Direction: pair.Direction})
	return &t.list[len(t.list)-1]
}

func (t *pairTable) find(pair event.Pair) (place int, known bool) {
	// One run has two pairs at most. Where its ends are written alike, only the direction tells those apart.
	if len(t.list) <= 2 {
		place = slices.IndexFunc(t.list, func(have event.Pair) bool {
			opposite := pair.Sender == pair.Receiver && have.Direction != "" &&
				pair.Direction == have.Direction.Opposite()
			return have.Sender == pair.Sender && have.Receiver == pair.Receiver && !opposite
		})
		return place, place >= 0
	}
	if t.places == nil {
		t.nodes, t.places = map[event.Node]int32{}, make(map[[2]int32]int32, len(t.list))
	}
	for ; t.indexed < len(t.list); t.indexed++ {
		t.places[t.key(t.list[t.indexed])] = int32(t.indexed)
	}
	found, known := t.places[t.key(pair)]
	return int(found), known
}

func (t *pairTable) key(pair event.Pair) (key [2]int32) {
	for i, node := range []event.Node{pair.Sender, pair.Receiver} {
		if _, known := t.nodes[node]; !known {
			t.nodes[node] = int32(len(t.nodes))
		}
		key[i] = t.nodes[node]
	}
	return key
}

func (t *pairTable) mismatches() (sum int64) {
	for i := range t.list {
		sum += t.list[i].Mismatches
	}
	return sum
}
