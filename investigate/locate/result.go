package locate

import (
	"context"
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
)

// searchPath searches the one path of two hosts. It returns what it found, and why it ended early if it did.
// The caller adds the path's ends and the conclusion.
func (s *search) searchPath(ctx context.Context) (*event.Locate, error) {
	err := s.run(ctx)
	e := &event.Locate{Spread: s.spread.of(s.flows), Flows: []event.TestedFlow{}, SuspectHops: []string{}}
	if e.Places, e.Unexplained = s.places(); len(e.Places) > 0 {
		e.Spread = event.SpreadPorts
	}
	_, place, inHost := s.capturedIn()
	e.Captured = place
	if err == nil && !inHost {
		err = s.narrow(ctx, e)
	}
	if untraced := s.pairs[0].untraced; untraced != nil {
		e.Untraced = untraced.Error()
	}
	listed := s.flows
	if e.Spread == event.SpreadConnections {
		// A port's totals mix routes, and its probes took others still.
		listed = s.spread.split
	} else {
		e.Routes = s.flows.routes()
	}
	for _, f := range listed {
		e.Flows = append(e.Flows, f.event(e.Spread))
	}
	for _, place := range e.Places {
		for _, hop := range place.Hops {
			for _, address := range hop.Addresses {
				if hop.Suspect && !slices.Contains(e.SuspectHops, address) {
					e.SuspectHops = append(e.SuspectHops, address)
				}
			}
		}
	}
	return e, err
}

func (f *flow) event(spread event.Spread) event.TestedFlow {
	tested := event.TestedFlow{
		SourcePort: f.Port, FlowLabel: f.Label, BytesVerified: f.BytesVerified, Mismatches: f.Mismatches,
		State: f.state(), Route: f.route.Event(), From: f.From.UTC(), To: f.To.UTC(),
	}
	if f.clean() && spread == event.SpreadUnknown {
		tested.State = event.FlowUndamaged
	}
	if len(f.Hits) > 0 {
		tested.First, tested.Last = f.Hits[0].UTC(), f.Hits[len(f.Hits)-1].UTC()
	}
	return tested
}

// describeCluster gives the summary of a cluster's search its answer.
func (s *search) describeCluster(summary *event.Summary) {
	summary.Suspects, summary.Accounts = s.result.Suspects, s.result.Leading()
	if node, place, inHost := s.capturedIn(); inHost {
		suspect := event.Suspect{Kind: event.SuspectReceiver, Receiver: &node}
		if place == event.InSender {
			suspect = event.Suspect{Kind: event.SuspectSender, Sender: &node}
		}
		summary.Suspects, summary.Accounts = []event.Suspect{suspect}, nil
	}
	for _, f := range slices.Concat(s.flows.bad(), s.flows.undamaged()) {
		if f.traced() && len(summary.Routes) < event.MaxFlows {
			summary.Routes = append(summary.Routes, event.TracedFlow{
				Sender: f.ends.Sender, Receiver: f.ends.Receiver, SourcePort: f.Port, Datagram: summary.UDP,
				Damaged: f.bad(), BytesVerified: f.BytesVerified, Mismatches: f.Mismatches, Route: f.route.Event(),
			})
		}
	}
	// The notes say which pairs were left out.
	summary.Untested = slices.DeleteFunc(summary.Untested, func(u event.Untested) bool { return u.Kind.IsDirection() })
	tested := map[event.Ends]flows{}
	for _, p := range s.pairs {
		tested[p.ends] = p.flows
	}
	for i := range summary.Pairs {
		// A flow counts once, however often it was tested.
		pair := &summary.Pairs[i]
		pair.Flows, pair.DamagedFlows = len(tested[pair.Ends()]), len(tested[pair.Ends()].bad())
		if pair.Verdict == event.Corrupt && pair.DamagedFlows == 0 {
			// The damage was to a control message, or to a datagram beside the flows.
			summary.Suspects = append(summary.Suspects, event.Suspect{
				Kind: event.SuspectPair, Sender: &pair.Sender, Receiver: &pair.Receiver,
				Explained: s.explains(blame.Sample{Sender: pair.Sender, Receiver: pair.Receiver}),
			})
		}
	}
}

// explains says that a flow, or some of a pair's traffic, crosses a place that was named.
func (s *search) explains(traffic blame.Sample) bool {
	return slices.ContainsFunc(s.result.Accounts, func(a blame.Account) bool { return a.Named && a.Holds(traffic) > 0 })
}
