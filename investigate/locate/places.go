package locate

import (
	"net/netip"
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/trace"
)

// places lays the hops and links that were shown along the routes of two hosts. It also counts
// the bad flows that avoid them all. Captures that show a host outweigh the routes.
func (s *search) places() (places []event.Place, unexplained int) {
	if _, _, inHost := s.capturedIn(); inHost {
		return nil, 0
	}
	others := s.flows.bad()
	for _, a := range s.result.Accounts {
		if !a.Named || a.Kind != event.SuspectHop && a.Kind != event.SuspectLink {
			continue
		}
		if place := s.placeOf(a); len(place.Hops) > 0 {
			places = append(places, place)
			others = others.where(func(f *flow) bool { return a.Holds(f.identity()) == 0 })
		}
	}
	if places == nil {
		return nil, 0
	}
	return places, len(others)
}

func (s *search) placeOf(a blame.Account) event.Place {
	in := s.flows.bad().traced().where(func(f *flow) bool { return a.Holds(f.identity()) == 1 })
	around := s.flows.undamaged().traced().where(func(f *flow) bool { return a.Holds(f.identity()) == 0 })
	place := event.Place{Evidence: event.ByHops, Ports: in.ports(), CleanFlows: len(around), Chance: 1 - a.Probability}
	if a.Kind == event.SuspectLink && len(a.Hops) <= 2 {
		place.Evidence = event.ByLink
	}
	named := func(ttl int) []string {
		return slices.DeleteFunc(in.addressesAt(ttl), func(text string) bool { return !slices.Contains(a.Hops, text) })
	}
	// A hop that only the bad flows get no answer from is likelier than its neighbours, and has no name.
	mute := func(ttl int) bool { return in.silentAt(ttl) && len(around.addressesAt(ttl)) > 0 }
	from, to, nameable := 0, 0, true
	for ttl := trace.MaxHops; ttl > 0; ttl-- {
		if len(named(ttl)) > 0 || mute(ttl) {
			from, to, nameable = ttl, max(to, ttl), nameable && !mute(ttl)
		}
	}
	if from == 0 {
		return place
	}
	if place.Evidence == event.ByHops {
		// Where routes join again, one router has an address for each, so alone that says only which route is bad.
		nameable = nameable && (from < to || !in.silentAt(from-1) || to+1 < len(in[0].route.Hops))
		for in.silentAt(from - 1) {
			from--
		}
		for in.silentAt(to + 1) {
			to++
		}
	}
	for ttl := from; ttl <= to; ttl++ {
		place.Hops = append(place.Hops,
			event.PlaceHop{Hop: ttl, Addresses: named(ttl), Suspect: nameable && len(named(ttl)) > 0})
	}
	place.After, place.Before = sole(in.addressesAt(from-1)), sole(in.addressesAt(to+1))
	if place.AtReceiver = to+1 == len(in[0].route.Hops); place.AtReceiver {
		place.Before = ""
	}
	return place
}

func (all flows) addressesAt(ttl int) []string {
	var addresses []netip.Addr
	for _, f := range all {
		addresses = append(addresses, f.route.At(ttl).Address)
	}
	return texts(addresses)
}

// silentAt says that a hop has proved silent, and has answered none of the flows.
func (all flows) silentAt(ttl int) bool {
	silent := func(f *flow) bool { return f.route.At(ttl).State == trace.Silent }
	return slices.ContainsFunc(all, silent) && len(all.addressesAt(ttl)) == 0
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

// sole is empty unless there is exactly one text.
func sole(texts []string) string {
	if len(texts) != 1 {
		return ""
	}
	return texts[0]
}
