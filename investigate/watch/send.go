package watch

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/trace"
	"wireproof/investigate"
)

const (
	// A pair traces up to tracedDamaged of its damaged flows, and its first tracedClean others.
	tracedDamaged, tracedClean = 4, 2
	// traceTime bounds the traces of a burst.
	traceTime = 15 * time.Second
)

// transfer is a pairing whose nodes have been reached.
type transfer struct {
	event.Ends
	investigate.Path
	round investigate.Round
	// again are the ports of flows that were damaged before.
	again []int

	flows    []investigate.Carried
	routes   map[int]event.Route
	from, to time.Time
	err      error
}

// bySender visits transfers side by side, but those of one sender in turn.
func bySender(all []*transfer, visit func(*transfer)) {
	own := map[event.Node][]*transfer{}
	for _, t := range all {
		own[t.Sender] = append(own[t.Sender], t)
	}
	var visiting sync.WaitGroup
	for _, some := range own {
		visiting.Go(func() {
			for _, t := range some {
				visit(t)
			}
		})
	}
	visiting.Wait()
}

// send tests the old ports beside fresh ones, up to so many flows.
func (t *transfer) send(ctx context.Context, flows int) {
	t.round.Ports = slices.Clone(t.again)
	for len(t.round.Ports) < flows && t.err == nil {
		var port int
		if port, t.err = t.NewPort(ctx); !slices.Contains(t.round.Ports, port) {
			t.round.Ports = append(t.round.Ports, port)
		}
	}
	// The hosts' clocks may differ, so the evidence goes by this one.
	if t.from = time.Now(); t.err == nil {
		t.flows, _, t.err = t.Send(ctx, t.round)
	}
	t.to = time.Now()
	// The order in which they ended may follow their routes.
	slices.SortFunc(t.flows, func(a, b investigate.Carried) int { return a.Port - b.Port })
}

func (t *transfer) damaged() (ports []int) {
	for _, f := range t.flows {
		if f.Mismatches > 0 {
			ports = append(ports, f.Port)
		}
	}
	return ports
}

// trace follows some damaged flows and a sample of the others. Those that it cannot follow count without a route.
func (t *transfer) trace(ctx context.Context) {
	ports := t.damaged()
	ports = ports[:min(len(ports), tracedDamaged)]
	limit := len(ports) + tracedClean
	for _, f := range t.flows {
		if f.Mismatches == 0 && len(ports) < limit {
			ports = append(ports, f.Port)
		}
	}
	routes, _ := trace.Follow(ctx, t.Probe, ports)
	t.routes = map[int]event.Route{}
	for i, route := range routes {
		if len(route.Hops) > 0 && !route.Has(trace.Unknown) {
			t.routes[ports[i]] = route.Event()
		}
	}
}

// describe adds to a burst's summary what only its transfers know.
func describe(s *event.Summary, all []*transfer) {
	for i := range s.Pairs {
		pair := &s.Pairs[i]
		// A pair with no transfer had damage to the control messages of its opposite.
		at := slices.IndexFunc(all, func(t *transfer) bool { return t.Ends == pair.Ends() })
		t := all[max(0, at)]
		pair.From, pair.To = t.from.UnixMilli(), max(t.from.UnixMilli()+1, t.to.UnixMilli())
		if at < 0 {
			continue
		}
		pair.Flows, pair.DamagedFlows = max(1, len(t.flows)), len(t.damaged())
		for _, f := range t.flows {
			route, traced := t.routes[f.Port]
			if !traced {
				route.Hops = []*string{}
			}
			if traced || f.Mismatches > 0 || slices.Contains(t.again, f.Port) {
				s.Routes = append(s.Routes, event.TracedFlow{
					Sender: t.Sender, Receiver: t.Receiver, SourcePort: f.Port, Datagram: s.UDP, Route: route,
					Damaged: f.Mismatches > 0, BytesVerified: f.BytesVerified, Mismatches: f.Mismatches,
				})
			}
		}
	}
	// Other bursts test the other direction.
	s.Untested = slices.DeleteFunc(s.Untested, func(u event.Untested) bool { return u.Kind.IsDirection() })
	if s.Mismatches == 0 {
		s.Hosts, s.Patterns = nil, nil
	}
}

// transfersOf sizes the pairings whose nodes have both answered.
func (w *Watch) transfersOf(network investigate.Network, pairings []pairing, at map[string]*member) (all []*transfer) {
	nodes, flows := network.Nodes(), w.Test.Parallel
	index := func(host string) int { return slices.Index(nodes, cmp.Or(at[host], &member{}).Node) }
	for _, p := range pairings {
		sender, receiver := index(p.sender), index(p.receiver)
		if sender < 0 || receiver < 0 {
			continue
		}
		t := &transfer{
			Ends: event.Ends{Sender: nodes[sender], Receiver: nodes[receiver]}, Path: network.Path(sender, receiver),
			round: investigate.Round{
				Bytes: max(1, w.budget.payload/int64(p.shares*flows)), Limit: w.Test.Limit() / time.Duration(p.shares),
			},
		}
		for _, port := range w.faults.portsOf(t.Ends) {
			if len(t.again) < (flows+1)/2 && !slices.Contains(t.again, port) {
				t.again = append(t.again, port)
			}
		}
		all = append(all, t)
	}
	return all
}
