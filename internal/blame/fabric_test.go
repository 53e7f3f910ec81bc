package blame

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"wireproof/internal/event"
)

// fabric is a simulated leaf-and-spine network, and a mesh over it.
type fabric struct {
	*rand.Rand
	rackOf []int
	spines int
	// bridged racks switch their own traffic without a hop.
	// With byInterface, a router has an address for each neighbour.
	bridged, byInterface, labelled bool
	// Routers whose names begin with hidden count no hop, and those that begin with silent give no answer.
	hidden, silent string
	// unasked is the part of the hops that rate limits leave out.
	unasked float64
	flows   []simulatedFlow
	seconds int
}

type simulatedFlow struct {
	sender, receiver, spine, second int
	bytes, mismatches               int64
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// newFabric has racks of uneven size, nodes of uneven speed, and a slow spine now and then.
func newFabric(random *rand.Rand, nodes int) *fabric {
	f := &fabric{
		Rand: random, spines: pick(random, 2, 4, 4, 8, 16),
		bridged: random.IntN(2) == 0, byInterface: random.IntN(2) == 0, labelled: random.IntN(4) == 0,
	}
	racks := max(2, int(math.Sqrt(float64(nodes))*(0.5+random.Float64())))
	perPair, spread := pick(random, 4, 16, 16), 1.0
	if *oddShapes {
		f.spines, perPair, spread = pick(random, 3, 5, 6, 12, 32), pick(random, 8, 16, 24), 3
		racks = max(2, nodes/pick(random, 3, 6, 20, 40))
	}
	var speeds []float64
	for node := range nodes {
		f.rackOf = append(f.rackOf, pick(random, node%racks, random.IntN(racks)))
		speeds = append(speeds, 1+spread*random.Float64())
	}
	f.rackOf[0], f.rackOf[1] = 0, 1
	slow, oneAtATime := pick(random, 1, 1, 0.3), nodes < 10 && random.IntN(4) == 0
	perPair = max(perPair, 128/(nodes*(nodes-1)))
	steps := random.Perm(nodes - 1)
	for _, step := range steps[:min(len(steps), max(4, 600/nodes))] {
		for sender := range nodes {
			receiver := (sender + 1 + step) % nodes
			for range perPair {
				flow := simulatedFlow{sender: sender, receiver: receiver, spine: -1, second: f.seconds}
				bytes := 1e8 * min(speeds[sender], speeds[receiver]) * (0.5 + random.Float64())
				if f.rackOf[sender] != f.rackOf[receiver] {
					flow.spine = random.IntN(f.spines)
				}
				if flow.bytes = int64(bytes); flow.spine == 0 {
					flow.bytes = int64(bytes * slow)
				}
				f.flows = append(f.flows, flow)
			}
			if oneAtATime {
				f.seconds++
			}
		}
		f.seconds++
	}
	return f
}

// obscure hides some of what traces could show.
func (f *fabric) obscure() {
	f.hidden = pick(f.Rand, "-", "-", "-", "spine", "leaf", "")
	f.silent = pick(f.Rand, "-", "-", "-", "spine", "spine1", "leaf")
	f.unasked = pick(f.Rand, 0, 0, 0.2)
}

func (f *fabric) leaf(node int) string { return fmt.Sprint("leaf", f.rackOf[node]) }

func nodeNumbered(n int) event.Node { return event.Node{Name: strconv.Itoa(n)} }

// routers lists those that a flow really crosses.
func (f *fabric) routers(flow *simulatedFlow) []string {
	if flow.spine >= 0 {
		return []string{f.leaf(flow.sender), fmt.Sprint("spine", flow.spine), f.leaf(flow.receiver)}
	} else if f.bridged {
		return nil
	}
	return []string{f.leaf(flow.sender)}
}

// trace gives each router the address "name/neighbour".
func (f *fabric) trace(flow *simulatedFlow) (route event.Route) {
	begins := func(router, prefix string) bool { return router[:min(len(router), len(prefix))] == prefix }
	from := ""
	for _, router := range f.routers(flow) {
		address := new(router + "/" + from)
		if f.byInterface {
			from = router
		}
		switch {
		case begins(router, f.hidden):
			continue
		case f.Float64() < f.unasked:
			address, route.Unasked = nil, append(route.Unasked, len(route.Hops)+1)
		case begins(router, f.silent):
			address = nil
		}
		route.Hops = append(route.Hops, address)
	}
	route.Hops = append(route.Hops, new("destination"))
	return route
}

// evidence traces as a mesh does: most damaged flows, some others of their pairs, and a few of each node.
func (f *fabric) evidence() *Evidence {
	e := &Evidence{Labels: map[event.Node]map[string]string{}}
	for node := 0; node < len(f.rackOf) && f.labelled; node++ {
		e.Labels[nodeNumbered(node)] = map[string]string{"rack": f.leaf(node), "kernel": strconv.Itoa(f.IntN(2))}
	}
	perPair := slices.IndexFunc(f.flows, func(flow simulatedFlow) bool { return flow.sender != 0 })
	corruptPairs, cleanPairs := map[int]int{}, map[int]int{}
	for _, at := range f.Perm(len(f.flows) / perPair) {
		flows := f.flows[at*perPair:][:perPair]
		began := time.Unix(int64(1+flows[0].second), int64(f.IntN(1e7)))
		bulk := Sample{
			Sender: nodeNumbered(flows[0].sender), Receiver: nodeNumbered(flows[0].receiver),
			From: began, To: began.Add(time.Second),
		}
		traced, most, clean := cleanPairs, 2, min(max(8, perPair/4), max(1, 512/len(f.rackOf)))
		if slices.ContainsFunc(flows, func(flow simulatedFlow) bool { return flow.mismatches > 0 }) {
			traced, most, clean = corruptPairs, 8, max(8, perPair/2)
		}
		traced[flows[0].sender]++
		for i := range flows {
			s := bulk
			s.SourcePort, s.Bytes, s.Mismatches = 1+i, flows[i].bytes, flows[i].mismatches
			if traced[flows[0].sender] <= most && (s.Mismatches > 0 || i < clean) {
				s.Route = f.trace(&flows[i])
				e.Add(s)
				continue
			}
			bulk.Flows, bulk.Damaged = bulk.Flows+1, bulk.Damaged+int(min(1, s.Mismatches))
			bulk.Bytes, bulk.Mismatches = bulk.Bytes+s.Bytes, bulk.Mismatches+s.Mismatches
		}
		if bulk.Flows > 0 {
			e.Add(bulk)
		}
	}
	return e
}

// fault is a planted one. It is at a node, at some routers, or at neither.
type fault struct {
	kind    string
	node    int
	routers []string
	holds   func(*simulatedFlow) bool
}

var (
	visibleFaults = []string{"sender", "receiver", "node", "spine", "uplink", "downlink", "rack out", "rack in"}
	allFaults     = append([]string{"pair", "everywhere"}, visibleFaults...)
)

// newFault picks a place on the way of a flow between racks.
func (f *fabric) newFault(kind string) fault {
	on := pick(f.Rand, f.flows...)
	for on.spine < 0 {
		on = pick(f.Rand, f.flows...)
	}
	way := f.routers(&on)
	leaves := func(x *simulatedFlow) bool { return x.spine >= 0 && f.rackOf[x.sender] == f.rackOf[on.sender] }
	enters := func(x *simulatedFlow) bool { return x.spine >= 0 && f.rackOf[x.receiver] == f.rackOf[on.receiver] }
	sends := func(x *simulatedFlow) bool { return x.sender == on.sender }
	receives := func(x *simulatedFlow) bool { return x.receiver == on.receiver }
	touches := func(x *simulatedFlow) bool { return sends(x) || x.receiver == on.sender }
	return map[string]fault{
		"sender":     {kind, on.sender, nil, sends},
		"receiver":   {kind, on.receiver, nil, receives},
		"node":       {kind, on.sender, nil, touches},
		"pair":       {kind, -1, nil, func(x *simulatedFlow) bool { return sends(x) && receives(x) }},
		"everywhere": {kind, -1, nil, func(*simulatedFlow) bool { return true }},
		"spine":      {kind, -1, way[1:2], func(x *simulatedFlow) bool { return x.spine == on.spine }},
		"uplink":     {kind, -1, way[:2], func(x *simulatedFlow) bool { return leaves(x) && x.spine == on.spine }},
		"downlink":   {kind, -1, way[1:], func(x *simulatedFlow) bool { return enters(x) && x.spine == on.spine }},
		"rack out":   {kind, -1, way[:1], leaves},
		"rack in":    {kind, -1, way[2:], enters},
	}[kind]
}

// strike spreads mismatches over a share of a fault's flows, by their bytes, in the seconds when it is active.
// It returns how many flows it could hit.
func (f *fabric) strike(planted fault, mismatches int, share float64, active func(second int) bool) int {
	var bad []*simulatedFlow
	var upTo []int64
	var bytes int64
	for i := range f.flows {
		if flow := &f.flows[i]; planted.holds(flow) && active(flow.second) && f.Float64() < share {
			bytes += flow.bytes
			bad, upTo = append(bad, flow), append(upTo, bytes)
		}
	}
	for ; mismatches > 0 && bytes > 0; mismatches-- {
		at, _ := slices.BinarySearch(upTo, f.Int64N(bytes))
		bad[at].mismatches++
	}
	return len(bad)
}

// newTiming is steady, comes once, comes and goes, or needs load. For the last it slows the other seconds down.
func (f *fabric) newTiming() func(second int) bool {
	active, start := make([]bool, f.seconds), f.IntN(f.seconds)
	kind := pick(f.Rand, "steady", "steady", "once", "bursts", "load")
	for second := range active {
		active[second] = kind == "steady" || second == start ||
			kind == "once" && second > start && second <= start+f.seconds/4 || kind != "once" && f.IntN(4) == 0
	}
	for i := 0; i < len(f.flows) && kind == "load"; i++ {
		if !active[f.flows[i].second] {
			f.flows[i].bytes /= 2
		}
	}
	return func(second int) bool { return active[second] }
}
