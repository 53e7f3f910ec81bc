package blame

import (
	"slices"
	"unique"

	"wireproof/internal/event"
)

// hop is a router as traces show it: an address, or else silence at one distance. The zero hop was not asked.
type hop struct {
	address  unique.Handle[string]
	silentAt int
}

func (h hop) answered() bool { return h.address != unique.Handle[string]{} }

func (h hop) String() string {
	if !h.answered() {
		return ""
	}
	return h.address.Value()
}

// route is the routers that a flow crosses.
type route struct {
	hops []hop
	// open has a bit for each distance at which the flow may cross any router.
	open uint64
}

func routeOf(traced event.Route) *route {
	r, last := &route{}, len(traced.Hops)-1
	if traced.Hops[last] == nil { // it never reached its destination
		r.open = ^uint64(0) << last
	}
	for i, address := range traced.Hops[:last] {
		var h hop
		if address != nil {
			h.address = unique.Make(*address)
		} else if r.open |= 1 << i; !slices.Contains(traced.Unasked, i+1) {
			h.silentAt = i + 1
		}
		r.hops = append(r.hops, h)
	}
	return r
}

// commonHops lists the answering hops that no route is shown to avoid. A router that
// limits its answers is silent in some traces, and that does not clear it.
func commonHops(routes []*route) (common []hop) {
	seen := map[hop]bool{}
	for _, r := range routes {
		for at, h := range r.hops {
			avoids := func(other *route) bool { return other.open>>at&1 == 0 && !slices.Contains(other.hops, h) }
			if h.answered() && !seen[h] && !slices.ContainsFunc(routes, avoids) {
				common = append(common, h)
			}
			seen[h] = true
		}
	}
	return common
}

// partition joins things into sets.
type partition[T comparable] map[T]T

// find returns the member that stands for a set.
func (p partition[T]) find(member T) T {
	if above, joined := p[member]; joined {
		p[member] = p.find(above)
		return p[member]
	}
	return member
}

func (p partition[T]) join(a, b T) {
	if a, b = p.find(a), p.find(b); a != b {
		p[b] = a
	}
}

// topology is what the traced flows show of the network.
type topology struct {
	traced []*flow
	// site gives the nodes that share a first or last hop, or have no router between them, one number.
	site      []nodeID
	siteSizes map[nodeID]int
	firstHop  map[nodeID]hop
	// forked has the sites with several first hops, which lie beyond a switch that is not seen.
	forked map[nodeID]bool
	// behind has a node for each address that is a first or a last hop.
	behind map[hop]nodeID
	// routers joins the addresses that lead to the same next hop or node. A router that answers from the
	// interface that a probe came in by has one such address for each neighbour.
	routers partition[hop]
}

func topologyOf(e *Evidence) *topology {
	t := &topology{
		forked: map[nodeID]bool{},
		behind: map[hop]nodeID{}, siteSizes: map[nodeID]int{}, firstHop: map[nodeID]hop{},
		routers: partition[hop]{},
	}
	sites, before, lastHop := partition[nodeID]{}, map[hop]hop{}, map[nodeID]hop{}
	for i := range e.flows {
		f := &e.flows[i]
		if f.route == nil {
			continue
		}
		if t.traced = append(t.traced, f); len(f.route.hops) == 0 && f.route.open == 0 {
			sites.join(f.sender, f.receiver)
		}
		for at, h := range f.route.hops {
			switch {
			case !h.answered():
			case at == 0:
				sites.join(remember(t.behind, h, f.sender), f.sender)
				remember(t.firstHop, f.sender, h)
			case at > 1 && f.route.hops[at-1].answered():
				t.routers.join(remember(before, h, f.route.hops[at-1]), f.route.hops[at-1])
			}
			if at > 1 && at == len(f.route.hops)-1 && h.answered() {
				t.routers.join(remember(lastHop, f.receiver, h), h)
				sites.join(remember(t.behind, h, f.receiver), f.receiver)
			}
		}
	}
	for node := range e.nodes {
		t.site = append(t.site, sites.find(nodeID(node)))
		t.siteSizes[t.site[node]]++
		if h, known := t.firstHop[nodeID(node)]; known {
			remember(t.firstHop, t.site[node], h)
		}
	}
	for _, f := range t.traced {
		hops, site := f.route.hops, t.site[f.sender]
		if len(hops) > 0 && hops[0].answered() && hops[0] != t.firstHop[site] {
			t.forked[site] = true
		}
	}
	return t
}

// isRacked says whether traces show a node's rack. A first hop of its own may be only its host, and several
// that most nodes share are routers above their hidden switches.
func (t *topology) isRacked(node nodeID) bool {
	site := t.site[node]
	size := t.siteSizes[site]
	return t.firstHop[site].answered() && size > 1 && size < len(t.site) && (!t.forked[site] || 2*size <= len(t.site))
}

// remember returns the first value that a key was given.
func remember[K comparable, V any](first map[K]V, key K, value V) V {
	if _, known := first[key]; !known {
		first[key] = value
	}
	return first[key]
}

// crossing finds the distances at which a route crosses some hops, as bits.
type crossing func(*route) uint64

func crossingHops(hops ...hop) crossing {
	return func(r *route) (at uint64) {
		for i, h := range r.hops {
			if slices.Contains(hops, h) {
				at |= 1 << i
			}
		}
		return at
	}
}

func crossingLink(from, to hop) crossing {
	return func(r *route) uint64 {
		for i := 1; i < len(r.hops); i++ {
			if r.hops[i-1] == from && r.hops[i] == to {
				return 3 << (i - 1)
			}
		}
		return 0
	}
}

// reach is where the flows that cross something come from and go to: one site, or several.
type reach struct{ from, to nodeID }

const severalSites nodeID = -1

func (t *topology) reachOf(crosses crossing) (r reach, distances uint64) {
	for _, f := range t.traced {
		at := crosses(f.route)
		if at == 0 {
			continue
		} else if distances == 0 {
			r = reach{t.site[f.sender], t.site[f.receiver]}
		}
		if distances |= at; r.from != t.site[f.sender] {
			r.from = severalSites
		}
		if r.to != t.site[f.receiver] {
			r.to = severalSites
		}
	}
	return r, distances
}

// membership gives the chance that a flow crosses something. Where its route does not tell, that is the part of
// the like traced flows that do. Those include the damaged ones, so a thin sample makes a place look wide, not guilty.
func (t *topology) membership(crosses crossing) func(*flow) float64 {
	r, distances := t.reachOf(crosses)
	const outOfReach, withinSite, betweenSites = 0, 1, 2
	classOf := func(f *flow) int {
		switch from, to := t.site[f.sender], t.site[f.receiver]; {
		case r.from != severalSites && r.from != from, r.to != severalSites && r.to != to:
			return outOfReach
		case from == to:
			return withinSite
		}
		return betweenSites
	}
	known := func(f *flow) (in float64, ok bool) {
		if f.route != nil && crosses(f.route) != 0 {
			return 1, true
		}
		return 0, f.route != nil && f.route.open&distances == 0
	}
	var crossed, all [3]float64
	for _, f := range t.traced {
		if in, ok := known(f); ok {
			crossed[classOf(f)] += in
			all[classOf(f)]++
		}
	}
	return func(f *flow) float64 {
		if in, ok := known(f); ok {
			return in
		}
		class := classOf(f)
		return crossed[class] / max(1, all[class])
	}
}
