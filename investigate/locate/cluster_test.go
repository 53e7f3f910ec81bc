package locate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"wireproof/internal/event"
	"wireproof/investigate"
)

// racks is a Network of simulated paths. Its spines are 10.1.N.0, and a rack's first hop is 10.0.N.0.
type racks struct {
	seed        uint64
	count, size int
	// spines is 4 if it is not set. With inbound, a router has an address for each neighbour.
	spines  int
	inbound bool
	// plant puts the faults on a pair's path.
	plant func(n *network, sender, receiver int)
	// fabrics has the routers as each sender meets them, since they limit their answers to each.
	fabrics map[int]*network
}

func (r *racks) Nodes() (nodes []event.Node) {
	for i := range r.count * r.size {
		nodes = append(nodes, event.Node{Name: fmt.Sprint("db", i)})
	}
	return nodes
}

func (*racks) Labels() map[event.Node]map[string]string { return nil }

func (r *racks) Path(sender, receiver int) investigate.Path {
	if r.fabrics[sender] == nil {
		r.fabrics[sender] = newNetwork(0, r.count, cmp.Or(r.spines, 4), r.count)
	}
	n, tiers := newNetwork(r.seed<<32|uint64(sender)<<16|uint64(receiver)), r.fabrics[sender].tiers
	if from, to := sender/r.size, receiver/r.size; from != to {
		n.tiers = [][]*router{tiers[0][from : from+1], tiers[1], tiers[2][to : to+1]}
	}
	n.inbound = r.inbound
	r.plant(n, sender, receiver)
	return n
}

func searchRacks(t *testing.T, r *racks, limits Limits) (s *search, summary *event.Summary) {
	t.Helper()
	r.fabrics, summary = map[int]*network{}, &event.Summary{}
	synctest.Test(t, func(t *testing.T) {
		s = newSearch(r, limits)
		if err := s.run(t.Context()); err != nil {
			t.Fatal(err)
		}
		s.describeCluster(summary)
		summary.Notes, summary.Seconds = s.clusterNotes(summary), time.Since(s.began).Seconds()
	})
	return s, summary
}

func nameOf(s event.Suspect) string {
	words := []string{string(s.Kind)}
	for _, node := range []*event.Node{s.Sender, s.Receiver} {
		if node != nil {
			words = append(words, node.Name)
		}
	}
	if s.Shared != nil {
		words = append(words, s.Hops...)
		if s.Rack != nil {
			words = append(words, s.Rack.FirstHop)
		}
	}
	return strings.Join(words, " ")
}

func TestAClustersSearchNamesTheOneCause(t *testing.T) {
	inHost := func(holds func(sender, receiver int) bool) func(*network, int, int, float64) {
		return func(n *network, sender, receiver int, oneIn float64) {
			if holds(sender, receiver) {
				n.faults = []*fault{{oneIn: oneIn}}
			}
		}
	}
	for want, plant := range map[string]func(n *network, sender, receiver int, oneIn float64){
		"hop 10.1.2.0": func(n *network, _, _ int, oneIn float64) {
			if len(n.tiers) > 0 {
				n.damage(1, 2, oneIn)
			}
		},
		"hop 10.0.1.0": inHost(func(sender, receiver int) bool { return sender/2 == 1 && receiver/2 != 1 }),
		"sender db4":   inHost(func(sender, _ int) bool { return sender == 4 }),
		"receiver db1": inHost(func(_, receiver int) bool { return receiver == 1 }),
		"pair db0 db1": inHost(func(sender, receiver int) bool { return sender == 0 && receiver == 1 }),
	} {
		for seed, oneIn := range []float64{300, 30_000, 300_000} {
			r := &racks{seed: uint64(seed), count: 3, size: 2}
			r.plant = func(n *network, sender, receiver int) { plant(n, sender, receiver, oneIn) }
			s, summary := searchRacks(t, r, Limits{Parallel: MinFlows, Time: 5 * time.Minute})
			var got []string
			for _, suspect := range summary.Suspects {
				if !suspect.Explained {
					got = append(got, nameOf(suspect))
				}
			}
			t.Logf("%s, 1 in %.0f: %d damaged flows in %.0f s", want, oneIn, len(s.flows.bad()), summary.Seconds)
			if !slices.Equal(got, []string{want}) {
				t.Errorf("at 1 packet in %.0f, got %q, want %s; %q", oneIn, got, want, summary.Notes)
			}
		}
	}
}

func TestAClustersSearchKeepsToItsLimits(t *testing.T) {
	clean := &racks{count: 2, size: 3, plant: func(*network, int, int) {}}
	s, summary := searchRacks(t, clean, Limits{Parallel: MinFlows, Bytes: 64 << 20})
	var sent int64
	for _, p := range s.pairs {
		sent += p.Path.(*network).sent
	}
	if sent > 64<<20 || len(summary.Suspects) > 0 || !strings.Contains(summary.Notes[0], "30 of the 30") {
		t.Errorf("sent %d bytes, and found %+v", sent, summary)
	}

	rare := &racks{count: 2, size: 3, plant: func(n *network, sender, _ int) {
		if sender == 4 {
			const burst = 20 * time.Millisecond
			n.faults = []*fault{{oneIn: 1000, on: burst, period: time.Hour, phase: -burst}}
			n.began = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
		}
	}}
	_, summary = searchRacks(t, rare, Limits{Parallel: MinFlows, Time: 3 * time.Second})
	notes := strings.Join(summary.Notes, " ")
	if summary.Seconds > 4 || len(summary.Accounts) == 0 || !strings.Contains(notes, "needs about -t 1m") {
		t.Errorf("after one burst of damage: %+v", summary)
	}
}
