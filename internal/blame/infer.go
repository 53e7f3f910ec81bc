package blame

import (
	"cmp"
	"math"
	"slices"

	"wireproof/internal/event"
)

const (
	// Certainty is the probability from which a suspect is named.
	Certainty = 0.995
	// trustInSeveral discounts the odds among explanations where the best has several causes. Those are
	// rough: a flow that two causes hold is given to one, and all share their timings.
	trustInSeveral = 0.7
	// negligible is the probability under which a cause is no account, and worthALook that from which users see it.
	negligible, worthALook = 0.001, 0.02
	maxAccounts            = 8
	maxAlternatives        = 8
)

// Result is what the evidence shows.
type Result struct {
	// Suspects has the nodes that are shown to be at fault, then the corrupt pairs that those do not explain, and
	// then the hops, links, racks and labels that are shown to be. It is never nil.
	Suspects []event.Suspect
	// Accounts has the likeliest causes: those that were named, and the rest of the best explanation, first.
	Accounts []Account
	// Sure says that each cause of the best explanation has reached Certainty. That may be a pair, or no place.
	Sure bool
	// Placed says that each has a place that was named.
	Placed bool
}

// Leading lists the accounts that are worth a look for any damage without a place, the likeliest first.
func (r Result) Leading() (open []event.Suspect) {
	for _, a := range r.Accounts {
		if !r.Placed && !a.Named && a.Probability >= worthALook {
			open = append(open, a.Suspect)
		}
	}
	slices.SortStableFunc(open, func(a, b event.Suspect) int { return cmp.Compare(b.Probability, a.Probability) })
	return open
}

// Account is one possible cause of the damage.
type Account struct {
	event.Suspect
	// Named says that it is a place which was shown, and so is among the suspects.
	Named bool
	// Rate is the mismatches for each byte of its flows.
	Rate float64
	// Holds is the chance that a flow is among those, by its nodes and its route if it has one.
	Holds func(Sample) float64
}

// Infer weighs the evidence. More samples may be added afterwards, for another call.
func Infer(e *Evidence) Result {
	m := modelOf(e)
	if m == nil {
		return Result{Suspects: []event.Suspect{}}
	}
	explanations := m.explain()
	p := posteriorOf(m, explanations)
	result := Result{Sure: true}
	var listed, shown, open []*cause
	for _, best := range explanations[0].parts {
		c := p.shownAround(best.cause)
		if result.Sure = result.Sure && c == best.cause; c == nil || c == m.causes[0] {
			open = append(open, best.cause)
		} else {
			shown = append(shown, c)
		}
	}
	for i, c := range slices.Concat(shown, open, p.likely) {
		wanted := i < len(shown)+len(open) || len(listed) < maxAccounts
		// What holds a suspect is as certain as that, and says nothing more.
		around := i >= len(shown)+len(open) && slices.ContainsFunc(shown, func(s *cause) bool { return m.covers(c, s) })
		if wanted && !around && !slices.ContainsFunc(listed, func(have *cause) bool { return m.covers(have, c) }) {
			a := p.account(c)
			if a.Named = i < len(shown); a.Named {
				a.Next = p.next(c)
			}
			listed, result.Accounts = append(listed, c), append(result.Accounts, a)
		}
	}
	result.Suspects, result.Placed = p.suspects(listed, result.Accounts), len(open) == 0
	return result
}

// posterior is the probability of each explanation, and of each cause.
type posterior struct {
	*model
	explanations []*explanation
	chances      []float64
	of           map[*cause]float64
	// likely has the causes that are not negligible, the likeliest first.
	likely []*cause
}

func posteriorOf(m *model, explanations []*explanation) *posterior {
	p := &posterior{model: m, explanations: explanations, of: map[*cause]float64{}}
	trust, total := 1.0, 0.0
	if len(explanations[0].parts) > 1 {
		trust = trustInSeveral
	}
	for _, e := range explanations {
		p.chances = append(p.chances, math.Exp(trust*(e.weight-explanations[0].weight)))
		total += p.chances[len(p.chances)-1]
	}
	for i, e := range explanations {
		p.chances[i] /= total
		for _, part := range e.parts {
			p.of[part.cause] += p.chances[i] * part.seen
		}
	}
	p.likely = slices.DeleteFunc(slices.Clone(m.causes), func(c *cause) bool { return p.of[c] < negligible })
	slices.SortStableFunc(p.likely, func(a, b *cause) int { return cmp.Compare(p.of[b], p.of[a]) })
	return p
}

// within is the probability of a fault anywhere that naming a cause covers.
func (p *posterior) within(c *cause) (probability float64) {
	covered := map[*cause]bool{}
	for other := range p.of {
		covered[other] = p.covers(c, other)
	}
	for i, e := range p.explanations {
		var seen float64
		for _, part := range e.parts {
			if covered[part.cause] {
				seen = max(seen, part.seen)
			}
		}
		probability += p.chances[i] * seen
	}
	return rounded(probability)
}

func (p *posterior) isShown(c *cause) bool {
	return p.within(c) >= Certainty && !p.hangsOnAGroup(c, p.explanations[0])
}

// shownAround returns a cause if it is shown, or else the likeliest hop that holds it and is. It may be nil.
func (p *posterior) shownAround(c *cause) *cause {
	for _, around := range slices.Concat([]*cause{c}, p.likely) {
		if (around == c || around.kind() == event.SuspectHop && p.covers(around, c)) && p.isShown(around) {
			return around
		}
	}
	return nil
}

func (p *posterior) account(c *cause) Account {
	places := slices.Clone(c.places)
	for _, other := range p.likely {
		if other != c && alike(c, other) {
			places = append(places, other.places...)
		}
	}
	m := p.model
	a := Account{
		Suspect: p.describe(c, places), Rate: c.mismatches / max(leastBytes, c.bytes),
		Holds: func(s Sample) float64 { return m.holds(c, s) },
	}
	a.Probability = p.within(c)
	return a
}

// rounded keeps four decimals, and never claims 1.
func rounded(probability float64) float64 { return min(math.Floor(probability*1e4)/1e4, 0.9999) }

// next returns the likeliest other cause of any of the same damage, or nil if none is close.
func (p *posterior) next(c *cause) *event.Suspect {
	for _, other := range p.likely {
		// A cause that is likelier than not is another fault.
		isRival := p.of[other] >= worthALook && p.of[other] < 0.5
		if isRival && !p.covers(c, other) && slices.Clone(c.damaged).take(other.damaged) != nil {
			next := p.describe(other, other.places)
			next.Probability = rounded(p.of[other])
			return &next
		}
	}
	return nil
}

// holds knows nothing of a node that was never tested, and so counts it only as unplaced.
func (m *model) holds(c *cause, s Sample) float64 {
	sender, knownSender := m.numbers[s.Sender]
	receiver, knownReceiver := m.numbers[s.Receiver]
	f := &flow{ends: ends{sender, receiver}}
	if c != m.causes[0] && (!knownSender || !knownReceiver || int(max(sender, receiver)) >= len(m.site)) {
		return 0
	}
	if len(s.Route.Hops) > 0 {
		f.route = routeOf(s.Route)
	} else if at, known := m.byPort[flowID{f.ends, s.SourcePort, s.Datagram}]; known {
		f.route = m.flows[at].route
	}
	return c.holds(f)
}

// alike says that two places hold the same damage and nearly the same traffic, so that they are one suspect.
func alike(a, b *cause) bool {
	placed := a.kind() != event.SuspectUnplaced && b.kind() != event.SuspectUnplaced
	near := func(x, y float64) bool { return min(x, y) > 0.85*max(x, y) }
	return placed && slices.Equal(a.damaged, b.damaged) && near(a.bytes, b.bytes) && near(a.flows, b.flows)
}

// covers says that to name one cause is right if the other is the fault.
func (m *model) covers(named, fault *cause) bool {
	if named == fault || alike(named, fault) {
		return true
	} else if named == m.causes[0] || fault == m.causes[0] {
		return false
	}
	isCovered := func(inner place, by event.SuspectKind) bool {
		return slices.ContainsFunc(named.places, func(outer place) bool {
			return (by == "" || outer.kind == by) && m.includes(outer, inner)
		})
	}
	// All the places that name the fault must be covered. But for a stretch of route it is enough to be on a
	// rack's links, as a rack stands for the paths into or out of it.
	if isRoute(fault.kind()) &&
		slices.ContainsFunc(fault.places, func(p place) bool { return isCovered(p, event.SuspectRack) }) {
		return true
	}
	// One of a router's several addresses is only the far end of a link.
	onItsLink := slices.ContainsFunc(fault.places, func(p place) bool { return isRoute(p.kind) && isCovered(p, "") })
	return !slices.ContainsFunc(fault.places, func(p place) bool {
		return p.kind == fault.kind() && !isCovered(p, "") && (!onItsLink || !m.isInterface(p))
	})
}

func (m *model) isInterface(p place) bool {
	return p.kind == event.SuspectHop && !p.router && p.next == hop{} && len(m.addresses[m.routers.find(p.hop)]) > 1
}

// rackOf is the first hop of the nodes that a rack stands for, or that a label picks if they are just one rack.
func (m *model) rackOf(p place) string {
	if p.scope.Key == byFirstHop {
		return p.scope.Value
	} else if p.kind != event.SuspectLabel || p.scope.Other != "" || m.labels[byFirstHop] == nil {
		return ""
	}
	values, racks := m.labels[p.scope.Key], m.labels[byFirstHop]
	rack := racks[slices.Index(values, p.scope.Value)]
	for node, value := range values {
		if (value == p.scope.Value) != (racks[node] == rack) {
			return ""
		}
	}
	return rack
}

// isSwitch says that a hop is the one way into or out of a rack.
func (m *model) isSwitch(h hop, rack string) bool {
	node, known := m.behind[h]
	return known && rack != "" && !m.forked[m.site[node]] && m.labels[byFirstHop][node] == rack
}

// includes says that one place is part of another. A node is one place in either role, a hop includes its
// links, and a rack and its switch include each other. A link is not its ends: to drain it would not mend those.
func (m *model) includes(outer, inner place) bool {
	touches := func(p place, h hop) bool { return slices.Contains(m.hopsOf(p), h) }
	switch outer.kind {
	case event.SuspectSender, event.SuspectReceiver, event.SuspectNode:
		return isNode(inner.kind) && inner.sender == outer.sender
	case event.SuspectHop:
		if rack := m.rackOf(inner); rack != "" {
			return m.isSwitch(outer.hop, rack)
		}
		return inner.kind == event.SuspectLink && (touches(outer, inner.hop) || touches(outer, inner.next)) ||
			inner.kind == event.SuspectHop && !inner.router && touches(outer, inner.hop) &&
				(inner.next == hop{} || touches(outer, inner.next))
	case event.SuspectRack:
		rack := m.rackOf(outer)
		return inner.scope.Key == outer.scope.Key && inner.scope.Value == outer.scope.Value ||
			rack != "" && m.rackOf(inner) == rack || m.isSwitch(inner.hop, rack) || m.isSwitch(inner.next, rack)
	}
	return false
}
