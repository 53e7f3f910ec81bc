package locate

import (
	"net/netip"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/trace"
)

// leastAgreeing is how many of a group's flows must cross a hop before it is
// taken for the whole group's.
const leastAgreeing = 3

// role is the part that one TTL plays for a group of bad flows.
type role int

const (
	// outside is a hop that clean flows cross too, or not all of the group.
	outside role = iota
	// inside is a hop that the group crosses and no clean flow does.
	inside
	// hidden is a hop that is silent for clean flows too, so it may be a router that only the group crosses.
	hidden
	unasked
	// feeding is the hop before the first inside one, if it has several addresses that no clean flow
	// crosses. Most routers answer from the link that a probe came in by, so they may all belong to one
	// router.
	feeding
)

// stretch is the run of hops around a candidate that explain a group of bad flows equally well.
type stretch struct {
	candidate
	// group has the bad flows that cross the candidate at its TTL. ports also has those that cross it at another.
	group, clean flows
	ports        []int
	// marks and roles are indexed by TTL.
	marks     []mark
	roles     []role
	contested bool
	link      bool
}

func newStretch(c candidate, group, clean flows) *stretch {
	s := &stretch{candidate: c, ports: group.ports(), clean: clean, marks: []mark{{}}, roles: []role{outside}}
	s.group = group.where(func(f *flow) bool { return f.route.At(c.mark.ttl).Address == c.mark.address })
	for ttl := 1; ttl <= trace.MaxHops+1; ttl++ {
		m, r := s.roleAt(ttl)
		s.marks, s.roles = append(s.marks, m), append(s.roles, r)
	}
	s.link = c.link() && s.roles[c.mark.ttl] == outside && s.roles[c.next.ttl] == outside
	s.marks[c.mark.ttl], s.roles[c.mark.ttl] = c.mark, inside
	if c.link() {
		s.marks[c.next.ttl], s.roles[c.next.ttl] = c.next, inside
	}
	if before := slices.Index(s.roles, inside) - 1; !s.link && before > 0 && s.roles[before] == outside {
		s.roles[before] = s.roleOfFeeder(before)
	}
	return s
}

func (s *stretch) addressesAt(ttl int) (addresses []netip.Addr) {
	for _, f := range s.group {
		if hop := f.route.At(ttl); hop.State == trace.Answered {
			addresses = append(addresses, hop.Address)
		}
	}
	return addresses
}

func (s *stretch) roleOfFeeder(ttl int) role {
	crossed := func(a netip.Addr) bool { return s.clean.any(crosses, candidate{mark: mark{ttl, a}}) }
	if slices.ContainsFunc(s.addressesAt(ttl), crossed) {
		return outside
	}
	return feeding
}

// roleAt returns the mark that the group's flows share at a TTL, if they do, and its role.
func (s *stretch) roleAt(ttl int) (mark, role) {
	known := s.group.where(func(f *flow) bool { return f.route.At(ttl).State != trace.Unknown })
	if len(known) == 0 {
		if slices.ContainsFunc(s.group, func(f *flow) bool { return ttl < len(f.route.Hops) }) {
			return mark{}, unasked
		}
		return mark{}, outside
	}
	m, isRouter := markAt(known[0], ttl)
	hop := candidate{mark: m}
	switch {
	case known.any(avoids, hop):
		return mark{}, outside
	case !isRouter:
		return m, outside
	case m.silent() && s.clean.any(crosses, hop):
		return m, hidden
	case s.clean.clear(m):
		return m, outside
	case s.clean.any(crosses, hop):
		s.contested = true
		return m, outside
	case len(known) < min(leastAgreeing, len(s.group)) || !s.clean.any(avoids, hop):
		return mark{}, unasked
	default:
		return m, inside
	}
}

// span returns the first and last TTL, with the gaps that adjoin the hops inside.
func (s *stretch) span() (from, to int) {
	from = slices.Index(s.roles, inside)
	for ttl, r := range s.roles {
		if r == inside {
			to = ttl
		}
	}
	// A link's two ends are sound, so nothing beyond them matters.
	for !s.link && s.roles[from-1] != outside {
		from--
	}
	for !s.link && s.roles[to+1] != outside {
		to++
	}
	return from, to
}

func (s *stretch) open() bool {
	from, to := s.span()
	return slices.Contains(s.roles[from:to+1], unasked)
}

// nameable says whether the addresses inside are better suspects than the gaps.
func (s *stretch) nameable(from, to int) bool {
	var addresses, gaps, last int
	for ttl := from; ttl <= to; ttl++ {
		switch r := s.roles[ttl]; {
		case r == unasked || r == inside && s.marks[ttl].silent():
			return false
		case r == inside || r == feeding:
			addresses, last = addresses+1, ttl
		case r == hidden:
			gaps++
		}
	}
	// Where routes join again, one router answers from an address for each of them.
	return gaps == 0 || addresses > 1 || last+1 < len(s.group[0].route.Hops)
}

func (s *stretch) describe(chance float64) event.Place {
	from, to := s.span()
	place := event.Place{
		Evidence: event.ByHops, After: text(s.marks[from-1].address), Before: text(s.marks[to+1].address),
		Ports: s.ports, CleanFlows: len(s.clean.that(avoids, s.candidate)), Chance: chance,
	}
	if s.link && to == from+1 {
		place.Evidence = event.ByLink
	}
	nameable := s.nameable(from, to)
	for ttl := from; ttl <= to; ttl++ {
		hop := event.PlaceHop{Hop: ttl, Addresses: texts([]netip.Addr{s.marks[ttl].address})}
		if s.roles[ttl] == feeding {
			hop.Addresses = texts(s.addressesAt(ttl))
		}
		hop.Suspect = nameable && len(hop.Addresses) > 0
		if s.roles[ttl] != outside {
			place.Hops = append(place.Hops, hop)
		}
	}
	return place
}
