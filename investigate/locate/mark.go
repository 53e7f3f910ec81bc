package locate

import (
	"net/netip"
	"slices"

	"wireproof/internal/trace"
)

// clearedMiss is the highest chance that a bad hop is cleared because its flows were lucky.
const clearedMiss = 0.001

// mark is the address that answered at a TTL. It has none if the hop was silent.
type mark struct {
	ttl     int
	address netip.Addr
}

func (m mark) silent() bool { return !m.address.IsValid() }

// markAt returns a flow's mark, unless that is unknown or the destination.
func markAt(f *flow, ttl int) (mark, bool) {
	hop := f.route.At(ttl)
	return mark{ttl, hop.Address}, hop.State != trace.Unknown && !arrivedBy(f, ttl)
}

func arrivedBy(f *flow, ttl int) bool { return f.route.Arrived && ttl >= len(f.route.Hops) }

// crossing says whether a flow crosses something.
type crossing int

const (
	avoids crossing = iota
	untraced
	crosses
)

func (m mark) crossedBy(f *flow) crossing {
	hop := f.route.At(m.ttl)
	switch {
	case m.silent() && hop.State == trace.Silent:
		return crosses
	// Routes differ in length, so the same router may answer at another TTL.
	case !m.silent() && slices.ContainsFunc(f.route.Hops, func(h trace.Hop) bool { return h.Address == m.address }):
		return crosses
	case hop.State == trace.Unknown:
		return untraced
	default:
		return avoids
	}
}

// candidate is a hop, or with next a link.
type candidate struct{ mark, next mark }

func (c candidate) link() bool { return c.next.ttl > 0 }

func (c candidate) crossedBy(f *flow) crossing {
	if c.link() {
		return min(c.mark.crossedBy(f), c.next.crossedBy(f))
	}
	return c.mark.crossedBy(f)
}

func (all flows) that(how crossing, c candidate) flows {
	return all.where(func(f *flow) bool { return c.crossedBy(f) == how })
}

func (all flows) any(how crossing, c candidate) bool {
	return slices.ContainsFunc(all, func(f *flow) bool { return c.crossedBy(f) == how })
}

// tracedFor returns the flows before the first that is untraced. Later ones do
// not count, since a router's rate limit hides just the flows that cross it.
func (all flows) tracedFor(c candidate) flows {
	if i := slices.IndexFunc(all, func(f *flow) bool { return c.crossedBy(f) == untraced }); i >= 0 {
		return all[:i]
	}
	return all
}

// clear says whether these clean flows show a hop to be sound.
func (all flows) clear(m mark) bool {
	miss := 1.0
	for _, f := range all {
		if m.crossedBy(f) == crosses {
			miss *= f.miss
			if miss <= clearedMiss {
				return true
			}
		}
	}
	return false
}

// candidates lists the hops, and then the links, that these flows cross.
func (all flows) candidates() (hops, links []candidate) {
	seen := map[candidate]bool{}
	for _, f := range all {
		for ttl := 1; ttl <= len(f.route.Hops); ttl++ {
			m, known := markAt(f, ttl)
			if hop := (candidate{mark: m}); known && !seen[hop] {
				hops, seen[hop] = append(hops, hop), true
			}
			next, nextKnown := markAt(f, ttl+1)
			if link := (candidate{m, next}); known && nextKnown && !m.silent() && !next.silent() && !seen[link] {
				links, seen[link] = append(links, link), true
			}
		}
	}
	return hops, links
}
