package blame

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
)

// racks is a mesh of nodes a0, a1, b0 and so on, whose letter is their rack.
func racks(count, size int, labelled bool, corrupt func(from, to string) bool) *event.Summary {
	s := &event.Summary{}
	for i := range count * size {
		rack := string(rune('a' + i/size))
		host := event.Host{Node: event.Node{Name: fmt.Sprint(rack, i%size)}}
		if labelled {
			host.Labels = event.Labels{"rack": rack, "region": "one", "host": host.Node.Name}
		}
		s.Hosts = append(s.Hosts, host)
	}
	for _, from := range s.Hosts {
		for _, to := range s.Hosts {
			pair := event.Pair{Sender: from.Node, Receiver: to.Node, Verdict: event.Intact, BytesVerified: 1 << 30}
			if corrupt(from.Node.Name, to.Node.Name) {
				pair.Verdict, pair.BytesVerified, pair.Mismatches = event.Corrupt, 1<<20, 1
			}
			if from.Node != to.Node {
				s.Pairs = append(s.Pairs, pair)
			}
		}
	}
	s.Suspects = Suspects(s.Pairs)
	return s
}

// traceRacks routes each pair through its rack's switch, and between racks through
// a switch for those two, whose address depends on the direction.
func traceRacks(s *event.Summary) {
	corrupt, clean := WorthTracing(s.Pairs, 32)
	for _, pair := range slices.Concat(corrupt, clean) {
		from, to := pair.Sender.Name[:1], pair.Receiver.Name[:1]
		flow := event.TracedFlow{Sender: pair.Sender, Receiver: pair.Receiver, Damaged: pair.Verdict == event.Corrupt}
		flow.Hops = []*string{&from, &pair.Receiver.Name}
		if from != to {
			flow.Hops = []*string{&from, new(from + ">" + to), &to, &pair.Receiver.Name}
		}
		s.Routes = append(s.Routes, flow)
	}
}

func unexplained(suspects []event.Suspect) string {
	var words []string
	for _, s := range suspects {
		switch {
		case s.Explained:
		case s.Shared == nil:
			words = append(words, string(s.Kind))
		case s.Label == nil:
			words = append(words, fmt.Sprint(s.Kind, s.Hops, s.Corrupt))
		default:
			words = append(words, fmt.Sprint(s.Kind, s.Hops, *s.Label, s.Corrupt))
		}
	}
	return strings.Join(words, "; ")
}

func TestSharedSuspects(t *testing.T) {
	among := func(ways ...string) func(string, string) bool {
		return func(from, to string) bool {
			return slices.ContainsFunc(ways, func(way string) bool {
				a, b, _ := strings.Cut(way, ">")
				return strings.HasPrefix(from, a) && strings.HasPrefix(to, b)
			})
		}
	}
	for _, c := range []struct {
		count, size      int
		labelled, traced bool
		ways             []string
		want             string
	}{
		{2, 2, true, false, []string{"a>b", "b>a"}, "label[] {rack between a b} 8"},
		{2, 3, true, false, []string{"a>b"}, "label[] {rack from_to a b} 9"},
		{4, 3, true, false, []string{"c>c"}, "label[] {rack within c } 6"},
		{4, 3, true, false, []string{"c>", ">c"}, "label[] {rack at c } 60"},
		{4, 3, true, false, []string{"a>b", "c0>d1"}, "pair; label[] {rack from_to a b} 9"},
		{2, 2, false, true, []string{"a>b", "b>a"}, "hop[a>b b>a] 8"},
		{3, 10, false, true, []string{"a>b", "b>a"}, "hop[a>b b>a] 200"},
		{3, 3, true, true, []string{"b>c"}, "hop[b>c] {rack from_to b c} 9"},
		// These have nothing in common that is simpler.
		{3, 3, true, true, []string{"a0>"}, "sender"},
		{3, 3, true, true, []string{"a0>", ">a0"}, "node"},
		{3, 3, true, true, []string{"a0>", "a1>"}, "sender; sender"},
		{3, 3, true, true, []string{"a0>b0"}, "pair"},
		{3, 3, true, true, []string{"a0>b0", "a1>b1"}, "pair; pair"},
		{2, 2, true, true, []string{">"}, "node; node; node"},
	} {
		s := racks(c.count, c.size, c.labelled, among(c.ways...))
		if c.traced {
			traceRacks(s)
		}
		suspects := WithShared(s)
		if got := unexplained(suspects); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
		kept := suspects[:len(s.Suspects)]
		if !slices.EqualFunc(kept, s.Suspects, func(a, b event.Suspect) bool {
			return a.Kind == b.Kind && a.Sender == b.Sender && a.Receiver == b.Receiver
		}) {
			t.Errorf("%+v: the suspects of nodes and pairs changed", c)
		}
	}
}

func TestScatteredPairsShareNothing(t *testing.T) {
	random, blamed := rand.New(rand.NewPCG(1, 1)), 0
	const trials = 500
	for range trials {
		share := 0.4 * random.Float64()
		corrupt := func(string, string) bool { return random.Float64() < share }
		s := racks(2+random.IntN(3), 2+random.IntN(3), true, corrupt)
		traceRacks(s)
		if len(WithShared(s)) > len(s.Suspects) {
			blamed++
		}
	}
	t.Logf("%d of %d", blamed, trials)
	if blamed >= trials/100 {
		t.Error("too many random meshes have a shared suspect")
	}
}
