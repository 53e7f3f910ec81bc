package locate

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/trace"
	"wireproof/investigate"
)

const (
	// MinFlows is the least that a pair tests side by side.
	MinFlows = 8
	// enoughDamaged is about how many damaged flows it takes to name a place, or to show that none explains them.
	enoughDamaged = 12
	// leastTraced is how many damaged flows are traced in full before a place is named, and how many others.
	leastTraced = 4
	// leastCaptured is how many flows' captures must all show one host.
	leastCaptured = 3
)

// Limits bound a search. Zero time or bytes is no limit.
type Limits struct {
	// Parallel is how many flows a pair tests side by side.
	Parallel int
	Time     time.Duration
	Bytes    int64
	// Seed decides the order of the pairs.
	Seed uint64
}

// search is a loop: it tests some flows, traces some, and weighs all that it has.
type search struct {
	network  investigate.Network
	nodes    []event.Node
	parallel int
	began    time.Time
	budget   time.Duration
	// allowed and sent are the bytes of the whole search.
	allowed, sent int64

	random *rand.Rand
	// order is a shuffle of the nodes. pairs are in the order of their first test.
	order  []int
	pairs  []*pair
	byEnds map[[2]int]*pair
	flows  flows
	// leastMSS is that of the damaged flows. A fault may spare smaller packets, so less clears nothing.
	leastMSS int

	rounds, rotations, sweeps int
	// bytes is what a flow sends in the next round, and offered the sum of that over the earlier ones.
	bytes, offered int64
	// timedOut says that time cut the last round short.
	timedOut bool
	// frequent says that the last round had so much damage that its flows are worth testing again.
	frequent bool
	swept    time.Time

	// abandon says that another kind of search would do better.
	abandon func() bool
	spread  spread
	result  blame.Result
}

// pair is a directed pair, and what is known of it.
type pair struct {
	investigate.Path
	sender, receiver int
	ends             event.Ends
	flows            flows
	// failure says why it can be tested no more, and untraced why it cannot be traced.
	failure, untraced error

	table  *trace.Table
	sweeps int
	// traceable says that more probes would tell more.
	traceable bool
}

func newSearch(network investigate.Network, limits Limits) *search {
	random := rand.New(rand.NewPCG(limits.Seed, 0))
	return &search{
		network: network, nodes: network.Nodes(), parallel: limits.Parallel, began: time.Now(),
		budget: cmp.Or(limits.Time, math.MaxInt64), allowed: cmp.Or(limits.Bytes, math.MaxInt64),
		random: random, order: random.Perm(len(network.Nodes())), byEnds: map[[2]int]*pair{}, bytes: firstBytes,
		abandon: func() bool { return false },
	}
}

func (s *search) left() time.Duration { return s.budget - time.Since(s.began) }

func (s *search) running(ctx context.Context) bool { return ctx.Err() == nil && s.left() > 0 }

func (s *search) isCluster() bool { return len(s.nodes) > 2 }

// run goes on until it is sure, or has reached a limit. It tests and traces by turns, so that
// routers' rate limits recover meanwhile. An error means that no pair can be tested any more.
func (s *search) run(ctx context.Context) error {
	for s.rounds == 0 || s.running(ctx) && !s.abandon() && (s.needsTraffic() || s.needsTraces()) {
		if (s.rounds == 0 || s.needsTraffic()) && s.send(ctx) {
			if !slices.ContainsFunc(s.pairs, func(p *pair) bool { return p.failure == nil }) {
				s.infer()
				return s.pairs[0].failure
			}
		} else {
			trace.Pause(ctx, min(s.left(), max(shortestRound, trace.Refill-time.Since(s.swept))))
		}
		if time.Since(s.swept) >= trace.Refill && (s.timedOut || len(s.flows.bad()) > 0) {
			s.sweep(ctx)
		}
		s.infer()
	}
	if s.sweeps == 0 && !s.abandon() {
		s.sweep(ctx) // an all-clear says how many routes it covered
	}
	return nil
}

func (s *search) needsTraffic() bool {
	// Where the first fault was quick to find, a second and rarer one gets some time.
	return s.sent < s.allowed && (!s.settled() || time.Since(s.began) < min(3*time.Second, s.budget/10))
}

// settled says that more traffic would add nothing, though traces may yet change that.
func (s *search) settled() bool {
	if _, _, shown := s.capturedIn(); shown {
		return true
	}
	switch enough := len(s.flows.bad()) >= enoughDamaged; {
	case !s.result.Sure || slices.ContainsFunc(s.result.Suspects, confusesNodes):
		return false
	case s.placed():
		return true
	case s.isCluster():
		return enough
	default:
		// With no place to name, the answer is which flows are bad.
		return s.spread.of(s.flows) != event.SpreadUnknown && len(s.flows.bad()) >= leastTraced || enough && !s.frequent
	}
}

// confusesNodes says that a suspect could as well be one node or pair as another, which more pairs would settle.
func confusesNodes(s event.Suspect) bool {
	isNode := func(s event.Suspect) bool { return s.Shared == nil }
	return isNode(s) && slices.ContainsFunc(s.Alternatives, isNode)
}

// needsTraces says that too few routes are known for the answer to stand. It takes more to show that no hop fits.
func (s *search) needsTraces() bool {
	wanted := leastTraced
	if !s.placed() {
		wanted *= 2
	}
	lacks := func(some flows) bool { return len(some.traced()) < min(wanted, len(some)) }
	bad := s.flows.bad()
	return len(bad) > 0 && slices.ContainsFunc(s.pairs, func(p *pair) bool { return p.traceable }) &&
		s.spread.of(s.flows) != event.SpreadConnections &&
		(lacks(bad) || lacks(s.flows.undamaged()) || slices.ContainsFunc(bad, s.strays))
}

// strays says that a damaged flow is only partly traced, and already avoids every place that seems certain.
func (s *search) strays(f *flow) bool {
	return !f.traced() && s.placed() && !s.explains(f.identity())
}

// infer weighs the flows. While tracing lags behind the damage of two hosts, only the traced flows count:
// the others cannot tell hops apart, and would hide that there are two faults.
func (s *search) infer() {
	evidence := blame.Evidence{Labels: s.network.Labels()}
	weighed := s.flows
	if traced := len(s.flows.bad().traced()); !s.isCluster() && traced > 0 && traced < len(s.flows.bad()) {
		weighed = weighed.traced()
	}
	for _, f := range weighed {
		route := f.identity().Route
		for _, sample := range f.samples {
			if sample.mss >= s.leastMSS || sample.Mismatches > 0 {
				sample.Route, route = route, event.Route{}
				evidence.Add(sample.Sample)
			}
		}
	}
	s.result = blame.Infer(&evidence)
}

// placed says that the search is sure, and that all the damage has a place.
func (s *search) placed() bool { return s.result.Sure && s.result.Placed }

// capturedIn returns the host that all captures show the damage in, if all damaged flows have it in that role.
func (s *search) capturedIn() (node event.Node, place event.DamagePlace, shown bool) {
	var places []event.DamagePlace
	var senders, receivers []event.Node
	captured := 0
	for _, f := range s.flows.bad() {
		places, captured = append(places, f.Captured...), captured+min(1, len(f.Captured))
		senders, receivers = append(senders, f.ends.Sender), append(receivers, f.ends.Receiver)
	}
	if places = slices.Compact(places); len(places) != 1 || captured < leastCaptured {
		return node, "", false
	}
	hosts := slices.Compact(map[event.DamagePlace][]event.Node{
		event.InSender: senders, event.InReceiver: receivers,
	}[places[0]])
	if len(hosts) != 1 {
		return node, places[0], false
	}
	return hosts[0], places[0], true
}
