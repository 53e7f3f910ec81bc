package blame

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"wireproof/internal/event"
)

// kinds has each kind of cause with its prior, which the causes of that kind divide. Where causes have the same
// flows, the one that comes first here names them.
var kinds = []struct {
	event.SuspectKind
	prior float64
}{
	{event.SuspectUnplaced, 0.1}, {event.SuspectPair, 0.05},
	{event.SuspectSender, 0.15}, {event.SuspectReceiver, 0.15}, {event.SuspectNode, 0.1},
	{event.SuspectHop, 0.15}, {event.SuspectLink, 0.1}, {event.SuspectRack, 0.1}, {event.SuspectLabel, 0.1},
}

// maxOfKind bounds the causes of one kind that are weighed: those with the most damaged flows.
const maxOfKind = 64

// place identifies a cause. Its kind says which fields it has.
type place struct {
	kind event.SuspectKind
	ends
	// hop and next are the ends of a link. A hop has a next if that is its address on the way back.
	hop, next hop
	// router says that hop stands for all the addresses of its router.
	router bool
	// scope picks pairs by a label or, for a rack, by one of the keys below.
	scope event.LabelScope
}

// The evidence itself labels nodes too: with the key byFirstHop, and with the value byDamage in a group.
const (
	byFirstHop = "=first hop"
	byDamage   = "=damage"
)

// catalogue lists the causes that could explain damaged flows.
type catalogue struct {
	*Evidence
	*topology
	// labels has the value of each label for each node, and keys its keys in order.
	labels map[string][]string
	keys   []string
	// values counts the values of each label.
	values map[string]float64
	// addresses lists those of each router that has several.
	addresses map[hop][]hop
	// hops and links count those that were seen.
	hops, links float64
}

func catalogueOf(e *Evidence) *catalogue {
	c := &catalogue{
		Evidence: e, topology: topologyOf(e),
		labels: map[string][]string{}, values: map[string]float64{}, addresses: map[hop][]hop{},
	}
	given := map[string]map[nodeID]string{byFirstHop: {}}
	for i, node := range e.nodes {
		given[byFirstHop][nodeID(i)] = c.firstHop[c.site[i]].String()
		for key, value := range e.Labels[node] {
			remember(given, key, map[nodeID]string{})[nodeID(i)] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		c.addLabel(key, given[key])
	}
	seen := map[[2]hop]bool{}
	for _, f := range c.traced {
		for i, h := range f.route.hops {
			if !seen[[2]hop{h}] {
				seen[[2]hop{h}], c.hops = true, c.hops+1
				c.addresses[c.routers.find(h)] = append(c.addresses[c.routers.find(h)], h)
			}
			if i > 0 {
				seen[[2]hop{f.route.hops[i-1], h}] = true
			}
		}
	}
	c.links = max(1, float64(len(seen))-c.hops)
	return c
}

// addLabel keeps a user's values only where nodes share them. Any other is a node by another name.
func (c *catalogue) addLabel(key string, given map[nodeID]string) {
	nodes, values := map[string]int{}, make([]string, len(c.nodes))
	for _, value := range given {
		nodes[value]++
	}
	for node, value := range given {
		if nodes[value] > 1 || key == byFirstHop {
			values[node] = value
		}
	}
	if slices.Max(values) != "" {
		c.keys, c.labels[key], c.values[key] = append(c.keys, key), values, float64(len(nodes))
	}
}

// placesOf lists the places that a flow is known to be in.
func (c *catalogue) placesOf(f *flow) []place {
	places := []place{{kind: event.SuspectUnplaced}, {kind: event.SuspectPair, ends: f.ends}}
	if c.Proxied {
		return places
	}
	for i, node := range []nodeID{f.sender, f.receiver} {
		if c.nodes[node] != (event.Node{}) { // which may be another node each time
			role := []event.SuspectKind{event.SuspectSender, event.SuspectReceiver}[i]
			places = append(places, place{kind: role, ends: ends{node, node}},
				place{kind: event.SuspectNode, ends: ends{node, node}})
		}
	}
	for _, key := range c.keys {
		places = append(places, scopesOf(key, c.labels[key][f.sender], c.labels[key][f.receiver])...)
	}
	if f.route == nil {
		return places
	}
	for i, h := range f.route.hops {
		if h == (hop{}) {
			continue
		}
		places = append(places, place{kind: event.SuspectHop, hop: h})
		if router := c.routers.find(h); len(c.addresses[router]) > 1 {
			places = append(places, place{kind: event.SuspectHop, hop: router, router: true})
		}
		if i > 0 && f.route.hops[i-1] != (hop{}) {
			places = append(places, place{kind: event.SuspectLink, hop: f.route.hops[i-1], next: h})
		}
	}
	return places
}

// scopesOf lists the scopes of one label that hold a pair with these values.
func scopesOf(key, from, to string) (places []place) {
	kind := event.SuspectRack
	scopes := []event.Scope{event.ScopeLeaving, event.ScopeEntering, event.ScopeCrossing, event.ScopeAt}
	var all []event.LabelScope
	if key != byFirstHop {
		kind, scopes = event.SuspectLabel, append(scopes, event.ScopeWithin, event.ScopeFrom, event.ScopeTo)
		if from != to && to != "" {
			all = append(all, event.LabelScope{Key: key, Scope: event.ScopeFromTo, Value: from, Other: to},
				event.LabelScope{Key: key, Scope: event.ScopeBetween, Value: min(from, to), Other: max(from, to)})
		}
	}
	for _, value := range slices.Compact([]string{from, to}) {
		for _, scope := range scopes {
			all = append(all, event.LabelScope{Key: key, Scope: scope, Value: value})
		}
	}
	for _, scope := range all {
		if scope.Value != "" && scope.Holds(from, to) {
			places = append(places, place{kind: kind, scope: scope})
		}
	}
	return places
}

// candidates returns the places that are worth weighing, in the order of kinds.
func (c *catalogue) candidates(damaged []*flow) (places []place) {
	held, byKind := map[place]float64{}, map[event.SuspectKind][]place{}
	for _, f := range damaged {
		for _, p := range c.placesOf(f) {
			if held[p] == 0 {
				byKind[p.kind] = append(byKind[p.kind], p)
			}
			held[p] += f.count
		}
	}
	for _, kind := range kinds {
		list := byKind[kind.SuspectKind]
		slices.SortStableFunc(list, func(a, b place) int { return cmp.Compare(held[b], held[a]) })
		if list = list[:min(len(list), maxOfKind)]; kind.SuspectKind == event.SuspectHop {
			list = append(list, c.bothWays(list)...)
		}
		places = append(places, list...)
	}
	return places
}

// bothWays pairs up hops that may be one router between two sites, which answers each from another address.
func (c *catalogue) bothWays(hops []place) (places []place) {
	type position struct {
		reach
		distance int
	}
	earlier := map[position][]hop{}
	for _, p := range hops {
		r, _ := c.reachOf(c.crossingOf(p))
		if p.router || r.from == r.to || r.from == severalSites || r.to == severalSites {
			continue
		}
		first := slices.IndexFunc(c.traced, func(f *flow) bool { return slices.Contains(f.route.hops, p.hop) })
		way := c.traced[first].route.hops
		at := slices.Index(way, p.hop)
		if at == 0 || at == len(way)-1 {
			continue // that is a rack's switch
		}
		for _, back := range earlier[position{reach{r.to, r.from}, len(way) - 1 - at}] {
			places = append(places, place{kind: event.SuspectHop, hop: back, next: p.hop})
		}
		earlier[position{r, at}] = append(earlier[position{r, at}], p.hop)
	}
	return places[:min(len(places), maxOfKind)]
}

// hopsOf lists the hops of a hop or a link.
func (c *catalogue) hopsOf(p place) []hop {
	if p.router {
		return c.addresses[p.hop]
	}
	return slices.DeleteFunc([]hop{p.hop, p.next}, func(h hop) bool { return h == hop{} })
}

func (c *catalogue) crossingOf(p place) crossing {
	if p.kind == event.SuspectLink {
		return crossingLink(p.hop, p.next)
	}
	return crossingHops(c.hopsOf(p)...)
}

// define returns the chance that a flow is in a place, and the log of how many such places there are.
func (c *catalogue) define(p place) (holds func(*flow) float64, logPeers float64) {
	is := func(test func(*flow) bool) func(*flow) float64 {
		return func(f *flow) float64 {
			if test(f) {
				return 1
			}
			return 0
		}
	}
	nodes := math.Log(float64(len(c.nodes)))
	switch p.kind {
	case event.SuspectPair:
		return is(func(f *flow) bool { return f.ends == p.ends }), math.Log(c.pairs())
	case event.SuspectSender:
		return is(func(f *flow) bool { return f.sender == p.sender }), nodes
	case event.SuspectReceiver:
		return is(func(f *flow) bool { return f.receiver == p.receiver }), nodes
	case event.SuspectNode:
		return is(func(f *flow) bool { return f.sender == p.sender || f.receiver == p.receiver }), nodes
	case event.SuspectHop:
		return c.membership(c.crossingOf(p)), math.Log(c.hops)
	case event.SuspectLink:
		return c.membership(c.crossingOf(p)), math.Log(c.links)
	case event.SuspectRack, event.SuspectLabel:
		values := c.labels[p.scope.Key]
		return is(func(f *flow) bool { return p.scope.Holds(values[f.sender], values[f.receiver]) }), c.logScopes(p)
	}
	return func(*flow) float64 { return 1 }, 0
}

// pairs is about how many were tested.
func (c *catalogue) pairs() float64 {
	if c.Proxied {
		return float64(max(1, len(c.nodes)-1))
	}
	return float64(max(1, min(len(c.flows), len(c.nodes)*(len(c.nodes)-1))))
}

// logScopes is the log of how many scopes there are like that of a rack or a label.
func (c *catalogue) logScopes(p place) float64 {
	values := c.values[p.scope.Key]
	switch {
	case p.scope.Value == byDamage:
		return LogChoose(int64(len(c.nodes)), int64(len(c.nodesWith(p.scope))))
	case p.scope.Key == byFirstHop:
		return math.Log(3 * values)
	case p.scope.Other != "":
		values *= values
	}
	return math.Log(6 * values * float64(len(c.keys)))
}

func (c *catalogue) nodesWith(scope event.LabelScope) (nodes []event.Node) {
	for node, value := range c.labels[scope.Key] {
		if value == scope.Value {
			nodes = append(nodes, c.nodes[node])
		}
	}
	return nodes
}
