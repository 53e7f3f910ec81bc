package trace

import (
	"net/netip"
	"slices"

	"wireproof/internal/event"
)

// State says what is known of a hop.
type State uint8

// The states of a hop.
const (
	// Unknown hops were not asked, or not until they could be told from silent ones.
	Unknown State = iota
	Silent
	Answered
)

// Hop is one step of a route.
type Hop struct {
	State   State
	Address netip.Addr
	// Assumed says that this flow was not asked, since all that were gave the same answer.
	Assumed bool
}

// Route is a flow's hops in order. The last is the destination, if Arrived.
type Route struct {
	Hops    []Hop
	Arrived bool
}

// At returns the hop at a TTL. Past its destination, a route stays there.
func (r Route) At(ttl int) Hop {
	switch {
	case ttl >= 1 && ttl <= len(r.Hops):
		return r.Hops[ttl-1]
	case ttl >= 1 && r.Arrived:
		return r.Hops[len(r.Hops)-1]
	default:
		return Hop{}
	}
}

// Has says whether any hop is in a state.
func (r Route) Has(state State) bool {
	return slices.ContainsFunc(r.Hops, func(h Hop) bool { return h.State == state })
}

// Event describes the route for a log.
func (r Route) Event() event.Route {
	route := event.Route{Hops: []*string{}}
	if !r.Has(Answered) && !r.Has(Silent) {
		return route
	}
	for i, hop := range r.Hops {
		var address *string
		if hop.State == Answered {
			address = new(hop.Address.String())
		}
		route.Hops = append(route.Hops, address)
		if hop.State == Unknown {
			route.Unasked = append(route.Unasked, i+1)
		} else if hop.Assumed {
			route.Assumed = append(route.Assumed, i+1)
		}
	}
	return route
}

// Differs says whether different addresses answered the two routes at some hop.
func (r Route) Differs(other Route) bool {
	for i, hop := range r.Hops {
		theirs := other.At(i + 1)
		if hop.State == Answered && theirs.State == Answered && hop.Address != theirs.Address {
			return true
		}
	}
	return false
}
