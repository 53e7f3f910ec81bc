package blame

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"wireproof/internal/event"
)

// planted is a simulated mesh, and the causes that were put in it.
type planted struct {
	pairs  []event.Pair
	causes []event.Suspect
}

// plant puts each cause on nodes of its own. As in a mesh, each round has every
// node send to the one that is some step further on.
func plant(random *rand.Rand, nodes, rounds, causes int, kinds ...event.SuspectKind) (p planted) {
	node := func(i int) *event.Node { return &event.Node{Address: strconv.Itoa(i % nodes)} }
	steps := random.Perm(nodes - 1)[:rounds]
	for _, i := range random.Perm(nodes)[:causes] {
		cause := event.Suspect{Kind: kinds[random.IntN(len(kinds))], Sender: node(i), Receiver: node(i)}
		switch cause.Kind {
		case event.SuspectSender:
			cause.Receiver = nil
		case event.SuspectReceiver:
			cause.Sender = nil
		case event.SuspectPair:
			cause.Receiver = node(i + 1 + steps[random.IntN(rounds)])
		}
		p.causes = append(p.causes, cause)
	}
	for _, step := range steps {
		for i := range nodes {
			pair := event.Pair{Sender: *node(i), Receiver: *node(i + 1 + step), Verdict: event.Intact}
			if explains(p.causes, pair) {
				pair.Verdict = event.Corrupt
			}
			p.pairs = append(p.pairs, pair)
		}
	}
	return p
}

func explains(suspects []event.Suspect, pair event.Pair) bool {
	return slices.ContainsFunc(suspects, func(s event.Suspect) bool {
		from, to := s.Sender != nil && *s.Sender == pair.Sender, s.Receiver != nil && *s.Receiver == pair.Receiver
		return from && to || s.Kind != event.SuspectPair && (from || to)
	})
}

// innocent lists the nodes that are blamed with no alternative, though no planted cause involves them.
func (p planted) innocent(suspects []event.Suspect) []event.Suspect {
	return slices.DeleteFunc(slices.Clone(suspects), func(s event.Suspect) bool {
		return s.Kind == event.SuspectPair || len(s.Alternatives) > 0 ||
			slices.ContainsFunc(p.causes, func(cause event.Suspect) bool {
				involved := []string{address(cause.Sender), address(cause.Receiver)}
				return slices.Contains(involved, max(address(s.Sender), address(s.Receiver)))
			})
	})
}

var (
	nodeKinds = []event.SuspectKind{event.SuspectSender, event.SuspectReceiver, event.SuspectNode}
	allKinds  = append([]event.SuspectKind{event.SuspectPair}, nodeKinds...)
)

// With two healthy nodes to compare with, a whole mesh has one answer. The largest are past the search through all.
func TestPlantedNodesAreFoundExactly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		nodes := []int{4, 5, 6, 10, 30}[random.IntN(5)]
		p := plant(random, nodes, nodes-1, 1+random.IntN(nodes-2), nodeKinds...)
		got := Suspects(p.pairs)
		missing := slices.ContainsFunc(p.causes, func(cause event.Suspect) bool {
			same := func(s event.Suspect) bool { return outline([]event.Suspect{s}) == outline([]event.Suspect{cause}) }
			return !slices.ContainsFunc(got, same)
		})
		if missing || len(got) != len(p.causes) {
			t.Fatalf("%d nodes: got %s, planted %s", nodes, outline(got), outline(p.causes))
		}
	}
}

func TestPlantedCausesInSampledRounds(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		nodes := []int{4, 6, 10, 40, 100}[random.IntN(5)]
		rounds := 1 + random.IntN(min(nodes-1, 5))
		p := plant(random, nodes, rounds, 1+random.IntN(max(2, nodes/10)), allKinds...)
		got := Suspects(p.pairs)
		wrong := slices.ContainsFunc(p.pairs, func(pair event.Pair) bool {
			return pair.Verdict == event.Corrupt && !explains(got, pair)
		})
		// One round may test a node with one peer only. In two, causes that meet at a healthy
		// node look just like one on that node.
		if wrong || rounds > 1 && len(got) > len(p.causes) || rounds > 2 && len(p.innocent(got)) > 0 {
			t.Fatalf("%d nodes, %d rounds: got %s, planted %s", nodes, rounds, outline(got), outline(p.causes))
		}
	}
}
