package locate

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/trace"
	"wireproof/investigate"
)

// fourRoutes has its branches at hop 3, as 10.2.N.0.
func fourRoutes(seed uint64) *network { return newNetwork(seed, 1, 1, 4, 1) }

func (n *network) damage(tier, index int, oneIn float64) *fault {
	n.faults = append(n.faults, &fault{at: n.tiers[tier][index], oneIn: oneIn})
	return n.faults[len(n.faults)-1]
}

func TestAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		widths   []int
		prepare  func(*network)
		spread   event.Spread
		places   int
		suspects []string
	}{
		"clean":      {nil, func(*network) {}, event.SpreadNone, 0, nil},
		"one router": {nil, func(n *network) { n.damage(2, 1, 1000) }, event.SpreadPorts, 1, []string{"10.2.1.0"}},
		"one of 16": {[]int{1, 1, 16, 1}, func(n *network) { n.damage(2, 9, 1000) },
			event.SpreadPorts, 1, []string{"10.2.9.0"}},
		"one of 2": {[]int{1, 2, 1}, func(n *network) { n.damage(1, 1, 1000) },
			event.SpreadPorts, 1, []string{"10.1.1.0"}},
		"two routers": {[]int{1, 1, 8, 1}, func(n *network) { n.damage(2, 1, 100); n.damage(2, 5, 1000) },
			event.SpreadPorts, 2, []string{"10.2.1.0", "10.2.5.0"}},
		"two routers, and a slow one after them": {nil,
			func(n *network) { n.inbound = true; n.damage(2, 0, 100); n.damage(2, 3, 100) },
			event.SpreadPorts, 2, []string{"10.2.0.0", "10.2.3.0", "10.3.0.0", "10.3.0.3"}},
		"a router, and the next one's address on its link": {nil,
			func(n *network) { n.inbound = true; n.damage(2, 1, 1000) },
			event.SpreadPorts, 1, []string{"10.2.1.0", "10.3.0.1"}},
		"the next router answers from any address": {nil, func(n *network) { n.scattered = true; n.damage(2, 1, 1000) },
			event.SpreadPorts, 1, []string{"10.2.1.0"}},
		"a link": {[]int{1, 2, 2, 1}, func(n *network) { n.damage(1, 0, 1000).next = n.tiers[2][1] },
			event.SpreadPorts, 1, []string{"10.1.0.0", "10.2.1.0"}},
		"a parent, not its children": {[]int{1, 2, 4, 1}, func(n *network) { n.tree = true; n.damage(1, 0, 1000) },
			event.SpreadPorts, 1, []string{"10.1.0.0"}},
		"quotes narrow a chain": {[]int{1, 4, 4, 4, 4, 1}, func(n *network) { n.tree = true; n.damage(2, 1, 1.5) },
			event.SpreadPorts, 1, []string{"10.2.1.0", "10.3.1.0"}},
		"a silent neighbour": {nil, func(n *network) { n.tiers[1][0].silent = true; n.damage(2, 1, 1000) },
			event.SpreadPorts, 1, []string{"10.2.1.0"}},
		"a silent culprit": {nil, func(n *network) { n.inbound = true; n.damage(2, 1, 1000).at.silent = true },
			event.SpreadPorts, 1, nil},
		"a silent tier": {nil, func(n *network) {
			for _, r := range n.tiers[2] {
				r.silent = true
			}
			n.damage(2, 1, 1000)
		}, event.SpreadPorts, 0, nil},
		"a shared router": {nil, func(n *network) { n.damage(0, 0, 2) },
			event.SpreadAll, 1, []string{"10.0.0.0", "10.1.0.0"}},
		"a shared router before the branches": {nil, func(n *network) { n.damage(1, 0, 2) },
			event.SpreadAll, 1, []string{"10.1.0.0"}},
		"a shared router, rarely": {nil, func(n *network) { n.damage(1, 0, 1000) }, event.SpreadAll, 0, nil},
		"a shared router that spares probes": {nil, func(n *network) { n.damage(1, 0, 2).sparing = true },
			event.SpreadAll, 0, nil},
		"quotes damaged on the way back": {nil, func(n *network) { n.backFault = 2; n.damage(3, 0, 2) },
			event.SpreadAll, 0, nil},
		"a router that quotes wrongly": {nil, func(n *network) { n.tiers[1][0].garbling = true; n.damage(3, 0, 2) },
			event.SpreadAll, 0, nil},
		"the sending host": {nil, func(n *network) { n.faults = []*fault{{early: true, oneIn: 2}} },
			event.SpreadAll, 1, nil},
		"the receiving host": {nil, func(n *network) { n.faults = []*fault{{oneIn: 2}} }, event.SpreadAll, 0, nil},
		"one queue of a host": {nil, func(n *network) { n.faults = []*fault{{queues: 4, oneIn: 1000}} },
			event.SpreadPorts, 0, nil},
		"a host that spares one route's smaller packets": {nil,
			func(n *network) { n.tiers[2][0].clamping, n.faults = true, []*fault{{oneIn: 100}} },
			event.SpreadAll, 0, nil},
		"one router, beside a route with smaller packets": {nil,
			func(n *network) { n.tiers[2][0].clamping = true; n.damage(2, 1, 1000) },
			event.SpreadPorts, 1, []string{"10.2.1.0"}},
		"NAT": {nil, func(n *network) { n.nat = true; n.damage(2, 1, 300) },
			event.SpreadConnections, 0, nil},
	} {
		t.Run(name, func(t *testing.T) {
			const trials = 4
			missed := 0
			for seed := range uint64(trials) {
				_, e, _ := simulate(t, func() *network {
					n := fourRoutes(seed)
					if c.widths != nil {
						n = newNetwork(seed, c.widths...)
					}
					c.prepare(n)
					return n
				})
				got := slices.Sorted(slices.Values(e.SuspectHops))
				if slices.ContainsFunc(got, func(hop string) bool { return !slices.Contains(c.suspects, hop) }) {
					t.Errorf("seed %d: the suspects are %v, want %v: %+v", seed, got, c.suspects, e.Places)
				} else if e.Spread != c.spread || len(e.Places) != c.places || len(got) != len(c.suspects) {
					missed++
					t.Logf("seed %d: spread %s, places %+v", seed, e.Spread, e.Places)
				}
			}
			if missed > 1 {
				t.Errorf("%d of %d searches fell short", missed, trials)
			}
		})
	}
}

func TestEndsEarlyAndSparesRouters(t *testing.T) {
	n, e, took := simulate(t, func() *network {
		n := fourRoutes(1)
		n.damage(2, 1, 1000)
		return n
	})
	if took > 12*time.Second || n.probes > 5*len(e.Flows) {
		t.Errorf("the search took %v and %d probes for %d flows", took, n.probes, len(e.Flows))
	}
	for _, f := range e.Flows {
		bad := n.route(uint64(f.SourcePort))[2].index == 1
		if f.State != event.FlowUndamaged && bad != (f.State == event.FlowBad) {
			t.Errorf("port %d is %s", f.SourcePort, f.State)
		}
	}
}

type failing struct {
	*network
	sendsLeft int
	probing   error
}

var errLost = errors.New("lost")

func (f *failing) Send(ctx context.Context, round investigate.Round) ([]investigate.Carried, int64, error) {
	f.sendsLeft--
	if f.sendsLeft < 0 {
		return nil, 0, errLost
	}
	return f.network.Send(ctx, round)
}

func (f *failing) Probe(context.Context, []trace.Probe) ([]trace.Answer, error) {
	return nil, f.probing
}

func TestFailuresKeepWhatWasFound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := fourRoutes(1)
		n.damage(2, 1, 100)
		e, err := searchOne(t, &failing{n, 1000, errors.New("not allowed")}, usual)
		if err != nil || e.Untraced != "not allowed" || e.Spread != event.SpreadPorts || len(e.SuspectHops) > 0 {
			t.Errorf("without probes: %v, %+v", err, e)
		}
		e, err = searchOne(t, &failing{n, 1, errLost}, usual)
		if !errors.Is(err, errLost) || e.Count(event.FlowBad) == 0 || e.Count(event.FlowClean) > 0 {
			t.Errorf("after one round: %v, %+v", err, e)
		}
	})
}
