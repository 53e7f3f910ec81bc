package locate

import (
	"math"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"wireproof/internal/event"
	"wireproof/investigate"
)

var usual = Limits{Parallel: UsualParallel, Time: UsualTime}

var fabrics = [][]int{
	{1, 2, 1}, {1, 1, 4, 1}, {1, 1, 8, 1}, {1, 1, 16, 1},
	{1, 4, 4, 1}, {1, 2, 8, 2, 1}, {1, 4, 16, 4, 1}, {2, 4, 1, 4, 2},
}

func pick[T any](n *network, from []T) T { return from[n.random.IntN(len(from))] }

// randomNetwork has one or two faults of any kind, in routers that may be silent or slow.
func randomNetwork(seed uint64) *network {
	n := newNetwork(seed, fabrics[seed%uint64(len(fabrics))]...)
	oneIn := func(k int) bool { return n.random.IntN(k) == 0 }
	n.tree, n.inbound, n.scattered, n.nat = oneIn(2), oneIn(2), oneIn(4), oneIn(12)
	n.bytesPerSecond *= pick(n, []float64{0.3, 1, 10})
	n.loss = pick(n, []float64{0, 0, 0.05})
	for _, tier := range n.tiers {
		hidden := oneIn(12)
		for _, r := range tier {
			r.silent, r.mute, r.garbling = hidden || oneIn(20), oneIn(3), oneIn(50)
			if oneIn(5) {
				r.speed = 0.2
			}
		}
	}
	for range pick(n, []int{1, 1, 1, 2}) {
		// From 1 packet in 3 to 1 in 100,000.
		f := &fault{oneIn: 3 * math.Pow(10, 4.5*n.random.Float64()), sparing: oneIn(4)}
		f.burst = pick(n, []int64{1, 1, 20})
		route := n.route(n.random.Uint64())
		tier := n.random.IntN(len(route))
		switch f.at = route[tier]; n.random.IntN(8) {
		case 0:
			f.at, f.early = nil, oneIn(2)
		case 1:
			f.at, f.queues = nil, pick(n, []uint64{2, 4, 16})
		case 2:
			f.queues = 2
		case 3:
			f.next = route[min(tier+1, len(route)-1)]
		}
		if oneIn(2) {
			f.period = time.Duration((0.3 + 12*n.random.Float64()) * float64(time.Second))
			f.on = time.Duration((0.05 + 0.5*n.random.Float64()) * float64(f.period))
			f.phase = time.Duration(n.random.Int64N(int64(f.period)))
		}
		n.faults = append(n.faults, f)
	}
	return n
}

// holds says whether a fault is in a place: in one of its hops, or on a link into one.
func holds(place event.Place, f *fault) bool {
	return slices.ContainsFunc(place.Hops, func(hop event.PlaceHop) bool {
		if f.at == nil {
			return f.early && hop.Hop == 0
		}
		return slices.ContainsFunc([]*router{f.at, f.next}, func(r *router) bool {
			its := func(address string) bool { return netip.MustParseAddr(address).As4()[2] == byte(r.index) }
			return r != nil && hop.Hop == r.tier+1 &&
				(len(hop.Addresses) == 0 || slices.ContainsFunc(hop.Addresses, its))
		})
	})
}

func searchOne(t *testing.T, path investigate.Path, limits Limits) (*event.Locate, error) {
	t.Helper()
	return newSearch(twoHosts{path}, limits).searchPath(t.Context())
}

func simulate(t *testing.T, build func() *network) (n *network, e *event.Locate, took time.Duration) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		n = build()
		var err error
		e, err = searchOne(t, n, usual)
		if err != nil {
			t.Fatal(err)
		}
		took = time.Since(n.began)
	})
	return n, e, took
}

func TestRarelyNamesAWrongHop(t *testing.T) {
	trials := max(150, *trials)
	var placed, named, wrong, misread int
	spreads := map[event.Spread]int{}
	for seed := *firstSeed; seed < *firstSeed+uint64(trials); seed++ {
		n, e, took := simulate(t, func() *network { return randomNetwork(seed) })
		spreads[e.Spread]++
		placed += min(1, len(e.Places))
		named += min(1, len(e.SuspectHops))
		if slices.ContainsFunc(e.Places, func(place event.Place) bool {
			return !slices.ContainsFunc(n.faults, func(f *fault) bool { return holds(place, f) })
		}) {
			wrong++
			t.Logf("seed %d: no fault is in one of %+v", seed, e.Places)
		}
		if e.Spread == event.SpreadConnections && !n.nat || e.Spread == event.SpreadPorts && n.nat {
			misread++
			t.Logf("seed %d: the spread is not %s", seed, e.Spread)
		}
		if took > 32*time.Second {
			t.Errorf("seed %d took %v", seed, took)
		}
	}
	t.Logf("of %d searches, %d gave a place, %d named hops and %d gave a wrong place; spreads: %v, %d of them wrong",
		trials, placed, named, wrong, spreads, misread)
	if wrong > trials/100 || misread > trials/30 || named < trials/10 {
		t.Error("too many are wrong, or too few name anything")
	}
}
