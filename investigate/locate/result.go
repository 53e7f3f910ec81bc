package locate

import (
	"net/netip"
	"slices"

	"wireproof/internal/event"
)

// event describes the search. The caller adds the path's ends and the conclusion.
func (s *search) event() *event.Locate {
	e := &event.Locate{
		Spread: s.spread.of(s.flows), Flows: []event.TestedFlow{}, SuspectHops: []string{},
		Places: s.inference.places, Quotes: s.quotes,
	}
	if len(e.Places) > 0 && e.Places[0].Evidence != event.ByQuotes {
		e.Unexplained = len(s.inference.unexplained)
	}
	if s.untraced != nil {
		e.Untraced = s.untraced.Error()
	}
	listed := s.flows
	if e.Spread == event.SpreadConnections {
		// A port's totals mix routes, and its probes took others still.
		listed = s.spread.split
	}
	for _, f := range listed.where(func(f *flow) bool { return !f.From.IsZero() }) {
		state := f.state()
		if state == event.FlowClean && e.Spread == event.SpreadUnknown {
			state = event.FlowUndamaged
		}
		tested := event.TestedFlow{
			SourcePort: f.Port, BytesVerified: f.BytesVerified, Mismatches: f.Mismatches, State: state,
			Route: f.route.Event(),
			From:  f.From.UTC(), To: f.To.UTC(),
		}
		if len(f.Hits) > 0 {
			tested.First, tested.Last = f.Hits[0].UTC(), f.Hits[len(f.Hits)-1].UTC()
		}
		e.Flows = append(e.Flows, tested)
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
	return e
}

// texts writes the distinct addresses in order.
func texts(addresses []netip.Addr) []string {
	slices.SortFunc(addresses, netip.Addr.Compare)
	written := []string{}
	for _, address := range slices.Compact(addresses) {
		if address.IsValid() {
			written = append(written, address.String())
		}
	}
	return written
}

// text writes an address, or nothing for none.
func text(address netip.Addr) string {
	if !address.IsValid() {
		return ""
	}
	return address.String()
}
