package blame

import (
	"encoding/json"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"wireproof/internal/event"
)

// The full check is: go test ./internal/blame -run Simulated -v -trials 5000 -nodes 1000 -seed 3000000 -odd
var (
	trials    = flag.Int("trials", 100, "simulate so many meshes in each test")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first")
	mostNodes = flag.Float64("nodes", 40, "the most nodes in one")
	oddShapes = flag.Bool("odd", false, "use other fabrics than those that the model's constants were chosen on")
)

// eachFabric draws their sizes evenly on a log scale.
func eachFabric(trial func(seed uint64, f *fabric)) {
	for seed := *firstSeed; seed < *firstSeed+uint64(*trials); seed++ {
		random := rand.New(rand.NewPCG(seed, 22))
		trial(seed, newFabric(random, int(2*math.Pow(*mostNodes/2+0.5, random.Float64()))))
	}
}

// isIn says whether a fault lies in what a suspect names.
func (f *fabric) isIn(planted fault, s event.Suspect) bool {
	if slices.ContainsFunc(s.Alternatives, func(other event.Suspect) bool { return f.isIn(planted, other) }) {
		return true
	}
	within := func(holds func(*simulatedFlow) bool) bool {
		return !slices.ContainsFunc(f.flows, func(x simulatedFlow) bool { return planted.holds(&x) && !holds(&x) })
	}
	switch {
	case s.Kind == event.SuspectPair:
		return within(func(x *simulatedFlow) bool {
			return nodeNumbered(x.sender) == *s.Sender && nodeNumbered(x.receiver) == *s.Receiver
		})
	case s.Shared == nil:
		named := s.Sender
		if named == nil {
			named = s.Receiver
		}
		// Nothing can tell a node from an unseen switch that serves it alone.
		node, _ := strconv.Atoi(named.Name)
		alone := slices.Index(f.rackOf, f.rackOf[node]) == node && !slices.Contains(f.rackOf[node+1:], f.rackOf[node])
		unseen := f.hidden == "" || f.hidden == "leaf" || f.silent == "leaf"
		return planted.node == node || alone && unseen && slices.Contains(planted.routers, f.leaf(node))
	case planted.node >= 0:
		return false
	case s.Rack != nil:
		in := func(node int) string { return strconv.FormatBool(slices.Contains(s.Rack.Nodes, nodeNumbered(node))) }
		first, _ := strconv.Atoi(s.Rack.Nodes[0].Name)
		return slices.Contains(planted.routers, f.leaf(first)) || within(func(x *simulatedFlow) bool {
			return event.LabelScope{Scope: s.Rack.Scope, Value: "true"}.Holds(in(x.sender), in(x.receiver))
		})
	case s.Kind == event.SuspectLabel:
		return s.Label.Key == "rack" && (slices.Contains(planted.routers, s.Label.Value) ||
			within(func(x *simulatedFlow) bool { return s.Label.Holds(f.leaf(x.sender), f.leaf(x.receiver)) }))
	}
	return slices.ContainsFunc(planted.routers, func(router string) bool {
		named := slices.ContainsFunc(s.Hops, func(hop string) bool { return strings.HasPrefix(hop, router+"/") })
		// A router that traces do not show lies on a link of the stretch, if all its damage went that way.
		unseen := strings.HasPrefix(router, f.hidden) || s.Gaps && strings.HasPrefix(router, f.silent)
		return named || unseen && (len(s.Hops) == 0 || slices.ContainsFunc(f.flows, func(x simulatedFlow) bool {
			first, _, _ := strings.Cut(s.Hops[0], "/")
			return x.mismatches > 0 && planted.holds(&x) && slices.Contains(f.routers(&x), first)
		}))
	})
}

// places returns the suspects that claim more than that a pair is corrupt.
func places(r Result) []event.Suspect {
	isPair := func(s event.Suspect) bool { return s.Kind == event.SuspectPair }
	return slices.DeleteFunc(slices.Clone(r.Suspects), isPair)
}

func text(v any) string {
	encoded, _ := json.Marshal(v)
	return strings.NewReplacer(`"name":`, "", `,"address":""`, "", `"`, "").Replace(string(encoded))
}

func (f *fabric) String() string {
	return text([]any{len(f.rackOf), f.spines, f.bridged, f.byInterface, f.hidden, f.silent, f.unasked})
}

func TestSimulatedMeshesSeldomNameAWrongPlace(t *testing.T) {
	var wrong, named int
	eachFabric(func(seed uint64, f *fabric) {
		f.obscure()
		var faults []fault
		var story []any
		for range pick(f.Rand, 1, 1, 2, 3) {
			planted, mismatches := f.newFault(pick(f.Rand, allFaults...)), int(2*math.Pow(200, f.Float64()))
			share := pick(f.Rand, 1, 1, 0.5, 0.2)
			flows := f.strike(planted, mismatches, share, f.newTiming())
			faults = append(faults, planted)
			story = append(story, planted.kind, planted.node, planted.routers, mismatches, share, flows)
		}
		found := places(Infer(f.evidence()))
		named += min(1, len(found))
		for _, s := range found {
			if !slices.ContainsFunc(faults, func(planted fault) bool { return f.isIn(planted, s) }) {
				wrong++
				t.Logf("seed %d, %v with %v: %s", seed, f, story, text(s))
				break
			}
		}
	})
	t.Logf("of %d meshes, %d named a place and %d a wrong one", *trials, named, wrong)
	if 200*wrong >= max(*trials, 400) || 3*named < *trials {
		t.Fail()
	}
}

func TestSimulatedFaultsAreNamedFromTwelveMismatches(t *testing.T) {
	var visible, named int
	eachFabric(func(seed uint64, f *fabric) {
		f.hidden, f.silent = "-", "-"
		planted := f.newFault(pick(f.Rand, visibleFaults...))
		flows := f.strike(planted, 12, 1, func(int) bool { return true })
		// No mesh can place a fault that all flows cross, and between two nodes one direction is only a pair.
		if flows == len(f.flows) || len(f.rackOf) == 2 && len(planted.routers) < 2 && planted.kind != "spine" {
			return
		}
		visible++
		r := Infer(f.evidence())
		isRight := func(s event.Suspect) bool { return s.Probability > 0 && f.isIn(planted, s) }
		if slices.ContainsFunc(r.Suspects, isRight) {
			named++
		} else {
			t.Logf("seed %d, %v with %s %v on %d of %d flows: %s", seed, f, planted.kind, planted.routers,
				flows, len(f.flows), text(r.Accounts[0].Suspect))
		}
	})
	t.Logf("%d of %d were named", named, visible)
	if 8*named < 7*visible {
		t.Fail()
	}
}

// BenchmarkThousandNodes has every pair of 100 racks tested, a bad spine and a bad sender.
func BenchmarkThousandNodes(b *testing.B) {
	f := &fabric{Rand: rand.New(rand.NewPCG(1, 1)), spines: 16, byInterface: true, hidden: "-", silent: "-"}
	for node := range 1000 {
		f.rackOf = append(f.rackOf, node/10)
	}
	for b.Loop() {
		var e Evidence
		for step := 1; step < 1000; step++ {
			for sender := range 1000 {
				flow := simulatedFlow{sender: sender, receiver: (sender + step) % 1000, spine: f.IntN(f.spines)}
				s := Sample{
					Sender: nodeNumbered(sender), Receiver: nodeNumbered(flow.receiver), Flows: 16, Bytes: 1e9,
					From: time.Unix(int64(step), 0), To: time.Unix(int64(step+1), 0),
				}
				if sender == 7 || flow.spine == 3 && f.IntN(200) == 0 {
					s.Mismatches = 1
				}
				if step == 500 || s.Mismatches > 0 && (sender != 7 || step%100 == 0) {
					s.SourcePort, s.Bytes, s.Route = 1, s.Bytes/16, f.trace(&flow)
				}
				e.Add(s)
			}
		}
		if found := places(Infer(&e)); len(found) != 2 {
			b.Fatal(text(found))
		}
	}
}
