package investigate

import (
	"context"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

// Pair is a node that dials, and the one that it dials.
type Pair struct {
	fleet.Runner
	Dialer, Listener event.Node
}

// named is a Runner whose results call each node as the whole series does. A run alone
// spells a node one way when it dials, and another when it listens.
type named struct {
	Pair
	series *Series
}

// Run implements fleet.Runner.
func (n named) Run(ctx context.Context, end run.End, job run.Job) (*event.Summary, error) {
	events, dumps := end.Events, end.Dumps
	end.Events = event.SinkFunc(func(e event.Event) {
		if interval, ok := e.(*event.Interval); ok {
			n.namePairs(interval.Pairs)
		}
		events.Emit(e)
	})
	// A node's fault goes to the store before it becomes an event.
	end.Dumps = evidence.StoreFunc(func(fault *evidence.Fault) bool {
		m := &fault.Mismatch
		m.Sender, m.Receiver = event.Orient(m.Direction, n.Dialer, n.Listener)
		if len(m.Hosts) == 2 {
			m.Hosts[0].Node, m.Hosts[1].Node = m.Sender, m.Receiver
		}
		return fault.HasHalves() && n.series.takeDump() && dumps.Keep(fault)
	})
	s, err := n.Runner.Run(ctx, end, job)
	if err != nil {
		return nil, err
	}
	n.namePairs(s.Pairs)
	if len(s.Hosts) == 2 {
		s.Hosts[0].Node, s.Hosts[1].Node = n.Dialer, n.Listener
		// A node has both roles at once, so its host-wide counters come from only one.
		dialer := &s.Hosts[0]
		dialer.TCPChecksumErrors, dialer.UDPChecksumErrors, dialer.NICErrors = nil, 0, nil
	} else {
		s.Hosts = nil
	}
	return s, nil
}

func (n named) namePairs(pairs []event.Pair) {
	for i := range pairs {
		pair := &pairs[i]
		pair.Sender, pair.Receiver = event.Orient(pair.Direction, n.Dialer, n.Listener)
		pair.Direction = ""
	}
}

// takeDump says whether --max-dumps allows another.
func (s *Series) takeDump() bool {
	s.counting.Lock()
	defer s.counting.Unlock()
	s.kept++
	return s.kept <= s.plan.Test.MaxDumps
}
