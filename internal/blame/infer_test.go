package blame

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// path has 32 flows from a to b. A route is its routers' addresses, with * for a silent one.
func path(flow func(n int, s *Sample) (route string)) *Evidence {
	var e Evidence
	for n := range 32 {
		s := Sample{
			Sender: event.Node{Name: "a"}, Receiver: event.Node{Name: "b"}, SourcePort: 1 + n, Bytes: 1e9,
			From: time.Unix(1, 0), To: time.Unix(11, 0),
		}
		for _, address := range strings.Fields(flow(n, &s) + " b") {
			if s.Route.Hops = append(s.Route.Hops, &address); address == "*" {
				s.Route.Hops[len(s.Route.Hops)-1] = nil
			}
		}
		e.Add(s)
	}
	return &e
}

func hitIf(damaged bool, s *Sample) {
	if damaged {
		s.Mismatches = 6
	}
}

func TestPlacesOnOnePath(t *testing.T) {
	for name, c := range map[string]struct {
		flow func(n int, s *Sample) string
		want string
	}{
		"five flows through one spine": {func(n int, s *Sample) string {
			hitIf(n%7 == 0, s)
			return fmt.Sprintf("left spine%d right", n%7)
		}, "left < [spine0] > right"},
		"one member of a bundle": {func(n int, s *Sample) string {
			hitIf(n%4 == 0 && n != 4, s)
			return fmt.Sprintf("left spine%d right", n%4)
		}, "left < [spine0] > right"},
		"a silent spine": {func(n int, s *Sample) string {
			hitIf(n%4 == 0, s)
			return "left " + []string{"*", "spine1", "spine2", "spine3"}[n%4] + " right"
		}, "left < [] > right"},
		"a hidden router between two others": {func(n int, s *Sample) string {
			hitIf(n%4 == 0, s)
			return fmt.Sprintf("left up%d down%d right", n%2, n/2%2)
		}, "left < [up0 down0] > right"},
		"a switch with an address for each spine": {func(n int, s *Sample) string {
			hitIf(true, s)
			return fmt.Sprintf("left spine%d right%[1]d", n%4)
		}, ""},
		"some flows of every route": {func(n int, s *Sample) string {
			hitIf(n < 8, s)
			return fmt.Sprintf("left spine%d right", n%4)
		}, ""},
		"many mismatches on one flow": {func(n int, s *Sample) string {
			s.Mismatches = int64(1000 * max(0, 1-n))
			return fmt.Sprintf("left spine%d right", n%8)
		}, ""},
		"damage under load, which a slow spine outlasts": {func(n int, s *Sample) string {
			if hitIf(n%2 == 0, s); n%2 == 0 {
				s.To = time.Unix(1, 2e8)
			}
			return fmt.Sprintf("left spine%d right", n%2)
		}, ""},
		"a fault that stopped before the other spines were tested": {func(n int, s *Sample) string {
			if hitIf(n%4 == 0, s); n%4 != 0 {
				s.From, s.To = time.Unix(11, 0), time.Unix(21, 0)
			}
			return fmt.Sprintf("left spine%d right", n%4)
		}, ""},
	} {
		var got string
		result := Infer(path(c.flow))
		for _, s := range places(result) {
			got += fmt.Sprintf("%s < %v > %s", s.After, s.Hops, s.Before)
		}
		if pair := result.Suspects[0]; got != c.want || pair.Explained != (got != "") {
			t.Errorf("%s: got %q, want %q, from %s", name, got, c.want, text(result.Accounts[0].Suspect))
		}
	}
}

// The bad spine answers only a few probes, and the router after it all of them.
func TestAPartlyTracedRouteFavoursNoHop(t *testing.T) {
	for whole := 0; whole <= 32; whole += 4 {
		got := places(Infer(path(func(n int, s *Sample) string {
			if hitIf(n%4 == 0, s); n >= whole {
				s.Route.Unasked = []int{2}
				return fmt.Sprintf("left * right%d", n%4)
			}
			return fmt.Sprintf("left spine%d right%[1]d", n%4)
		})))
		if (len(got) > 0 || whole >= 24) && (len(got) != 1 || fmt.Sprint(got[0].Hops) != "[spine0 right0]") {
			t.Errorf("with %d whole routes: %s", whole, text(got))
		}
	}
}

func TestDamageOnEveryFlowIsSurelyUnplaced(t *testing.T) {
	got := Infer(path(func(n int, s *Sample) string {
		hitIf(true, s)
		return fmt.Sprintf("left spine%d right", n%4)
	}))
	if best := got.Accounts[0]; !got.Sure || best.Kind != event.SuspectUnplaced || best.Rate != 6/1e9 {
		t.Errorf("sure %v of %s at %g", got.Sure, text(best.Suspect), best.Rate)
	}
}

func TestAnAccountWeighsAnUntracedFlowByTheTracedOnes(t *testing.T) {
	best := Infer(path(func(n int, s *Sample) string {
		hitIf(n%4 == 0, s)
		return fmt.Sprintf("left spine%d right", n%4)
	})).Accounts[0]
	for port, want := range map[int]float64{1: 1, 2: 0, 99: 0.25} {
		flow := Sample{Sender: event.Node{Name: "a"}, Receiver: event.Node{Name: "b"}, SourcePort: port}
		if got := best.Holds(flow); got != want {
			t.Errorf("port %d: got %v, want %v", port, got, want)
		}
	}
}

// A corrupt pair has few bytes: its test ended at a mismatch, and its second look damaged half its new flows.
func TestPlainFaultsInSmallMeshes(t *testing.T) {
	for name, c := range map[string]struct {
		pairs []event.Pair
		want  string
	}{
		"sender":      {mesh(3, bad(0, anyone)), "sender 0>;"},
		"receiver":    {mesh(3, bad(anyone, 2)), "receiver >2;"},
		"node":        {mesh(4, bad(1, anyone), bad(anyone, 1)), "node 1>1;"},
		"pair":        {mesh(3, bad(0, 1)), "pair 0>1;"},
		"two senders": {mesh(4, bad(0, anyone), bad(1, anyone)), "sender 0>;sender 1>;"},
		"two pairs":   {mesh(6, bad(0, 1), bad(2, 3)), "pair 0>1;pair 2>3;"},
		"a hidden rack": {
			mesh(4, when(event.Intact, 0, 1), when(event.Intact, 1, 0), bad(0, anyone), bad(1, anyone)),
			"pair 0>2;pair 0>3;pair 1>2;pair 1>3;",
		},
	} {
		s := &event.Summary{Pairs: c.pairs}
		for i := range s.Pairs {
			pair := &s.Pairs[i]
			if pair.Flows, pair.BytesVerified = 16, 1e9; isCorrupt(*pair) {
				pair.Flows, pair.DamagedFlows, pair.Mismatches, pair.BytesVerified = 32, 9, 13, 13e6
			}
		}
		if Explain(s); outline(s.Suspects) != c.want {
			t.Errorf("%s: got %q, want %q; accounts %s", name, outline(s.Suspects), c.want, text(s.Accounts))
		}
	}
}

// A host with two NICs has a first hop behind each.
func TestAStretchThatBeginsAtAHostDoesNotClearItsNIC(t *testing.T) {
	got := places(Infer(path(func(n int, s *Sample) string {
		hitIf(n%2 == 0, s)
		return fmt.Sprintf("switch%d right", n%2)
	})))
	if len(got) != 1 || phrase.Suspect(got[0]) != "the stretch through switch0 between the sender and right" ||
		!strings.Contains(phrase.NotCleared(got[0]), "the sender's NIC") {
		t.Error(text(got))
	}
}

// A backend is the set of requests that it served.
func TestBackendsOfAProxy(t *testing.T) {
	for name, c := range map[string]struct {
		damaged [8]int
		want    string
	}{
		"one backend":       {[8]int{2: 6}, "[2]"},
		"two backends":      {[8]int{2: 12, 5: 12}, "[2 5]"},
		"too little damage": {[8]int{2: 1}, "[]"},
		"the proxy":         {[8]int{3, 1, 0, 2, 4, 1, 2, 1}, "[]"},
	} {
		e := Evidence{Proxied: true}
		for backend, n := range c.damaged {
			e.Add(Sample{Receiver: nodeNumbered(backend), Flows: 500, Bytes: 1e9, Damaged: n, Mismatches: int64(n)})
		}
		var named []string
		for _, a := range Infer(&e).Accounts {
			if a.Named {
				named = append(named, a.Receiver.Name)
			}
		}
		if fmt.Sprint(named) != c.want {
			t.Errorf("%s: named %v, want %s", name, named, c.want)
		}
	}
}

// With few rounds, the receivers of two bad senders can look like a rack, and either sender alone explains too little.
func TestTwoBadSendersAreNoGroupOfReceivers(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		order, s := random.Perm(10), &event.Summary{}
		for _, step := range random.Perm(9)[:4] {
			for i, sender := range order {
				pair := event.Pair{
					Sender: nodeNumbered(sender), Receiver: nodeNumbered(order[(i+1+step)%10]),
					Verdict: event.Intact, Flows: 4, BytesVerified: 1 << 20,
				}
				if sender < 2 {
					pair.Verdict, pair.DamagedFlows, pair.Mismatches, pair.BytesVerified = event.Corrupt, 4, 8, 1<<17
				}
				s.Pairs = append(s.Pairs, pair)
			}
		}
		if Explain(s); len(s.Suspects) != 2 || s.Suspects[0].Kind != event.SuspectSender {
			t.Errorf("seed %d: %s", seed, text(s.Suspects))
		}
	}
}

func TestARackComesWithTheHopsOfItsWay(t *testing.T) {
	for name, c := range map[string]struct {
		racks int
		holds func(from, to int) bool
		want  string
	}{
		"a switch with an address for each route": {
			3, func(_, to int) bool { return to == 1 }, "the way into the rack behind gate1, through in1a, in1b",
		},
		"a router that all traffic between two racks crosses": {
			2, func(int, int) bool { return true },
			"the way into and out of the rack behind gate0, through gate0, middle0, gate1, middle1",
		},
	} {
		var e Evidence
		for n := range 8 * 9 * c.racks * c.racks {
			sender, receiver, route := n/8/(3*c.racks), n/8%(3*c.racks), string(rune('a'+n%2))
			s := Sample{Sender: nodeNumbered(sender), Receiver: nodeNumbered(receiver), SourcePort: 1 + n, Bytes: 1e9}
			if from, to := sender/3, receiver/3; from != to {
				hitIf(c.holds(from, to), &s)
				s.Route.Hops = []*string{
					new(fmt.Sprint("gate", from)), new(fmt.Sprint("middle", from)),
					new(fmt.Sprint("spine", route, from)), new(fmt.Sprint("in", to) + route),
				}
			}
			if s.Route.Hops = append(s.Route.Hops, new("destination")); sender != receiver {
				e.Add(s)
			}
		}
		if got := places(Infer(&e)); len(got) != 1 || phrase.Suspect(got[0]) != c.want {
			t.Errorf("%s: %s", name, text(got))
		}
	}
}
