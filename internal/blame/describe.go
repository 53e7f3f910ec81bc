package blame

import (
	"maps"
	"slices"
	"sync"

	"wireproof/internal/event"
)

// describe words places that cannot be told apart as one suspect: the first, and the others as its alternatives.
// Hops and links join into one stretch.
func (m *model) describe(c *cause, places []place) event.Suspect {
	stretch := slices.DeleteFunc(slices.Clone(places), func(p place) bool { return !isRoute(p.kind) })
	var all []event.Suspect
	// A rack's switch that has an address for each spine is better known by its rack.
	rack := slices.IndexFunc(places, func(p place) bool {
		isIt := func(part place) bool { return part.router && m.isSwitch(part.hop, m.rackOf(p)) }
		return p.kind == event.SuspectRack && len(stretch) == 1 && isIt(stretch[0]) && isRoute(places[0].kind)
	})
	if rack >= 0 {
		all = append(all, m.suspectOf(places[rack]))
		all[0].Hops = m.stretchOf(stretch).Hops
	}
	for i, p := range places {
		if at := slices.Index(stretch, p); at < 0 && i != rack {
			all = append(all, m.suspectOf(p))
		} else if at == 0 && rack < 0 {
			if slices.ContainsFunc(stretch, func(p place) bool { return p.kind == event.SuspectHop }) {
				p.kind = event.SuspectHop
			}
			all = append(all, event.Suspect{Kind: p.kind, Shared: m.stretchOf(stretch)})
		}
	}
	s, counts := all[0], sync.OnceValue(func() event.Shared { return m.count(c) })
	for _, other := range all[1:] {
		switch {
		case other.Kind == event.SuspectLabel && s.Shared != nil:
			// A label only says in the user's words where the place is, and one such is enough.
			if s.Label == nil {
				s.Label = other.Label
			}
		case len(s.Alternatives) < maxAlternatives:
			s.Alternatives = append(s.Alternatives, other)
		}
	}
	for _, each := range all {
		if each.Shared != nil {
			each.Corrupt, each.Intact, each.Traced = counts().Corrupt, counts().Intact, counts().Traced
			each.DamagedFlows, each.CleanFlows = counts().DamagedFlows, counts().CleanFlows
		}
	}
	return s
}

// suspectOf words any place but a hop or a link.
func (m *model) suspectOf(p place) event.Suspect {
	s := event.Suspect{Kind: p.kind}
	switch p.kind {
	case event.SuspectSender:
		s.Sender = new(m.nodes[p.sender])
	case event.SuspectReceiver:
		s.Receiver = new(m.nodes[p.receiver])
	case event.SuspectPair, event.SuspectNode:
		s.Sender, s.Receiver = new(m.nodes[p.sender]), new(m.nodes[p.receiver])
	case event.SuspectRack:
		s.Shared = &event.Shared{Rack: &event.Rack{Scope: p.scope.Scope, Nodes: m.nodesWith(p.scope)}}
		if p.scope.Key == byFirstHop && !m.forked[m.site[m.numbers[s.Rack.Nodes[0]]]] {
			s.Rack.FirstHop, s.Hops = p.scope.Value, m.wayOf(p)
		}
	case event.SuspectLabel:
		s.Shared = &event.Shared{Label: &p.scope}
	}
	return s
}

// wayOf lists the addresses that all traced flows out of a rack cross, and those that all into it do,
// if those are more than its first hop.
func (m *model) wayOf(rack place) (addresses []string) {
	values := m.labels[rack.scope.Key]
	for _, scope := range []event.Scope{event.ScopeLeaving, event.ScopeEntering} {
		var routes []*route
		direction := event.LabelScope{Scope: scope, Value: rack.scope.Value}
		for _, f := range m.traced {
			from, to := values[f.sender], values[f.receiver]
			if rack.scope.Holds(from, to) && direction.Holds(from, to) {
				routes = append(routes, f.route)
			}
		}
		for _, h := range commonHops(routes) {
			if !slices.Contains(addresses, h.String()) {
				addresses = append(addresses, h.String())
			}
		}
	}
	if rack.scope.Scope == event.ScopeAt || slices.Equal(addresses, []string{rack.scope.Value}) {
		return nil
	}
	return addresses
}

// hopsIn gathers those of hops and links. A hop includes its links, whose far ends are only its neighbours.
func (m *model) hopsIn(places []place) map[hop]bool {
	in := map[hop]bool{}
	for _, kind := range []event.SuspectKind{event.SuspectHop, event.SuspectLink} {
		named := maps.Clone(in)
		for _, p := range places {
			if p.kind == kind && !slices.ContainsFunc(m.hopsOf(p), func(h hop) bool { return named[h] }) {
				for _, h := range m.hopsOf(p) {
					in[h] = true
				}
			}
		}
	}
	return in
}

// stretchOf lists the addresses of hops and links in the order of the routes, and finds what lies on either side.
func (m *model) stretchOf(places []place) *event.Shared {
	s, in := &event.Shared{AtSender: true, AtReceiver: true}, m.hopsIn(places)
	crosses, after, before := m.crossingOf(places[0]), map[hop]bool{}, map[hop]bool{}
	for _, f := range m.traced {
		if crosses(f.route) == 0 {
			continue
		}
		hops := slices.Concat([]hop{{}}, f.route.hops, []hop{{}})
		first, last := slices.IndexFunc(hops, func(h hop) bool { return in[h] }), 0
		for i, h := range hops {
			if in[h] {
				last = i
			}
		}
		for _, h := range hops[first : last+1] {
			if h.answered() && !slices.Contains(s.Hops, h.String()) {
				s.Hops = append(s.Hops, h.String())
			}
		}
		after[hops[first-1]], before[hops[last+1]] = true, true
		s.AtSender, s.AtReceiver = s.AtSender && first == 1, s.AtReceiver && last == len(hops)-2
		s.Gaps = s.Gaps || slices.ContainsFunc(hops[first-1:last+2], func(h hop) bool { return h.silentAt > 0 })
	}
	s.After, s.Before = soleAddress(after), soleAddress(before)
	return s
}

// soleAddress returns the address of a set's one hop.
func soleAddress(hops map[hop]bool) (address string) {
	for h := range hops {
		if len(hops) == 1 {
			address = h.String()
		}
	}
	return address
}

// count counts the pairs and flows that are in a cause.
func (m *model) count(c *cause) (s event.Shared) {
	corrupt, traced, intact := map[ends]bool{}, map[ends]bool{}, map[ends]bool{}
	for i := range m.flows {
		f := &m.flows[i]
		switch in := c.holds(f); {
		case in > 0 && f.damaged():
			if corrupt[f.ends] = true; f.route != nil {
				traced[f.ends] = true
			}
			s.DamagedFlows += int(in) * int(f.count)
		case in == 1 && f.bytes > 0:
			intact[f.ends] = true
			s.CleanFlows += int(f.count)
		}
	}
	for i := range m.flows {
		if f := &m.flows[i]; f.damaged() {
			delete(intact, f.ends)
		}
	}
	s.Corrupt, s.Intact, s.Traced = len(corrupt), len(intact), len(traced)
	return s
}

// suspects lists what was shown, and the corrupt pairs that no node among that explains.
func (p *posterior) suspects(causes []*cause, accounts []Account) []event.Suspect {
	nodes, shared, pairs := []event.Suspect{}, []event.Suspect{}, map[ends]event.Suspect{}
	var ofNodes, ofShared []*cause
	for i, a := range accounts {
		switch c := causes[i]; {
		case !a.Named:
		case isNode(a.Kind):
			nodes, ofNodes = append(nodes, a.Suspect), append(ofNodes, c)
		case a.Shared != nil:
			shared, ofShared = append(shared, a.Suspect), append(ofShared, c)
		case a.Kind == event.SuspectPair:
			pairs[c.places[0].ends] = a.Suspect
		}
	}
	suspects, listed := nodes, map[ends]int{}
	for i := range p.flows {
		f := &p.flows[i]
		holds := func(c *cause) bool { return c.holds(f) > 0 }
		if !f.damaged() || slices.ContainsFunc(ofNodes, holds) {
			continue
		}
		at := remember(listed, f.ends, len(suspects))
		if at == len(suspects) {
			pair, isShown := pairs[f.ends]
			pair.Kind, pair.Sender, pair.Receiver = event.SuspectPair, &p.nodes[f.sender], &p.nodes[f.receiver]
			pair.Explained = !isShown
			suspects = append(suspects, pair)
		}
		suspects[at].Explained = suspects[at].Explained && slices.ContainsFunc(ofShared, holds)
	}
	return append(suspects, shared...)
}
