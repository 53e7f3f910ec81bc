package blame

import (
	"cmp"
	"slices"

	"wireproof/internal/event"
)

// maxAlternatives bounds what one suspect lists in its place.
const maxAlternatives = 8

// role is what a node is blamed for: its sending, its receiving, both or nothing.
type role uint8

const (
	sends role = 1 << iota
	receives
)

// vertex is a node in the graph of corrupt pairs, with counts of its intact ones.
type vertex struct {
	node event.Node
	// order numbers the nodes as they turn up.
	order int
	// to and from are the other ends of its corrupt pairs.
	to, from             []*vertex
	intactTo, intactFrom int
	// possible lists the roles that its pairs allow; the first is none.
	possible []role
	// blamed is its role in the chosen oldExplanation, and rival its role in an equally good one that is being compared.
	blamed, rival role
}

// oldCause is a sender, a receiver, a node as both, or else a pair.
type oldCause struct {
	kind             event.SuspectKind
	sender, receiver *vertex
}

// Suspects picks the fewest causes that explain every corrupt pair. A node's
// sending or receiving can be a oldCause if at least two, and most, of those pairs
// are corrupt, and the whole node if most are in each direction. Each intact pair
// that a oldCause should have damaged counts as one more oldCause. Where another choice
// is just as good, a suspect lists its Alternatives.
//
// Incomplete pairs count for nothing. The result is never nil, and lists nodes before pairs.
func Suspects(pairs []event.Pair) []event.Suspect {
	suspects := []event.Suspect{}
	if !slices.ContainsFunc(pairs, func(p event.Pair) bool { return p.Verdict == event.Corrupt }) {
		return suspects
	}
	vertices := verticesOf(pairs)
	others := oldAlternatives{}
	for _, g := range groupsOf(vertices) {
		g.choose(others)
	}
	for _, p := range vertices {
		if c := p.oldCause(p.blamed); p.blamed != 0 {
			suspects = append(suspects, c.suspect(others[c]))
		}
	}
	for _, sender := range vertices {
		for _, receiver := range sender.to {
			c := causeOf(sender, receiver, asChosen)
			if c.kind != event.SuspectPair {
				continue
			}
			if len(vertices) > 2 {
				others.addUncleared(c)
			}
			suspects = append(suspects, c.suspect(others[c]))
		}
	}
	return suspects
}

// verticesOf lists the nodes of completed pairs, those of corrupt ones first.
func verticesOf(pairs []event.Pair) (vertices []*vertex) {
	known := map[event.Node]*vertex{}
	each := func(verdict event.Verdict, count func(sender, receiver *vertex)) {
		for i := range pairs {
			if pairs[i].Verdict != verdict {
				continue
			}
			var both [2]*vertex
			for end, node := range []event.Node{pairs[i].Sender, pairs[i].Receiver} {
				both[end] = known[node]
				if both[end] == nil {
					both[end] = &vertex{node: node, order: len(vertices)}
					known[node], vertices = both[end], append(vertices, both[end])
				}
			}
			count(both[0], both[1])
		}
	}
	each(event.Corrupt, func(sender, receiver *vertex) {
		sender.to, receiver.from = append(sender.to, receiver), append(receiver.from, sender)
	})
	// A pair that is listed twice counts once, and as corrupt if it ever was.
	for _, p := range vertices {
		slices.SortFunc(p.to, byOrder)
		slices.SortFunc(p.from, byOrder)
		p.to, p.from = slices.Compact(p.to), slices.Compact(p.from)
	}
	each(event.Intact, func(sender, receiver *vertex) {
		if _, corrupt := slices.BinarySearchFunc(sender.to, receiver, byOrder); !corrupt {
			sender.intactTo++
			receiver.intactFrom++
		}
	})
	for _, p := range vertices {
		p.possible = p.possibleRoles()
	}
	return vertices
}

func byOrder(a, b *vertex) int { return cmp.Compare(a.order, b.order) }

func (p *vertex) possibleRoles() []role {
	roles := []role{0}
	if p.node == (event.Node{}) { // it may be another node each time
		return roles
	}
	mostTo, mostFrom := len(p.to) > p.intactTo, len(p.from) > p.intactFrom
	if mostTo && len(p.to) >= 2 {
		roles = append(roles, sends)
	}
	if mostFrom && len(p.from) >= 2 {
		roles = append(roles, receives)
	}
	// Damage both ways with a single peer is no more this node's than the peer's.
	if mostTo && mostFrom && (len(roles) > 1 || p.to[0] != p.from[0]) {
		roles = append(roles, sends|receives)
	}
	return roles
}

// choice reads a node's role in one choice of causes.
type choice func(*vertex) role

func asChosen(p *vertex) role { return p.blamed }
func asRival(p *vertex) role  { return p.rival }

func (p *vertex) oldCause(r role) oldCause {
	switch r {
	case sends:
		return oldCause{kind: event.SuspectSender, sender: p}
	case receives:
		return oldCause{kind: event.SuspectReceiver, receiver: p}
	default:
		return oldCause{event.SuspectNode, p, p}
	}
}

// causeOf says what explains a corrupt pair.
func causeOf(sender, receiver *vertex, roleOf choice) oldCause {
	switch {
	case roleOf(sender)&sends != 0:
		return sender.oldCause(roleOf(sender))
	case roleOf(receiver)&receives != 0:
		return receiver.oldCause(roleOf(receiver))
	default:
		return oldCause{event.SuspectPair, sender, receiver}
	}
}

// holds says whether a choice includes c, by itself or as one direction of a whole node.
func (c oldCause) holds(roleOf choice) bool {
	if c.kind == event.SuspectPair {
		return causeOf(c.sender, c.receiver, roleOf) == c
	}
	return (c.sender == nil || roleOf(c.sender)&sends != 0) && (c.receiver == nil || roleOf(c.receiver)&receives != 0)
}

func (c oldCause) suspect(others []oldCause) event.Suspect {
	suspect := event.Suspect{Kind: c.kind}
	if c.sender != nil {
		suspect.Sender = new(c.sender.node)
	}
	if c.receiver != nil {
		suspect.Receiver = new(c.receiver.node)
	}
	for _, other := range others {
		suspect.Alternatives = append(suspect.Alternatives, other.suspect(nil))
	}
	return suspect
}

// oldAlternatives holds, for a chosen oldCause, what equally good choices name in its place.
type oldAlternatives map[oldCause][]oldCause

func (a oldAlternatives) add(chosen, other oldCause) {
	if len(a[chosen]) < maxAlternatives && !slices.Contains(a[chosen], other) {
		a[chosen] = append(a[chosen], other)
	}
}

// addUncleared lists each end of a suspect pair as an alternative, unless that end has an intact pair in that role.
func (a oldAlternatives) addUncleared(pair oldCause) {
	if p := pair.sender; p.intactTo == 0 && p.node != (event.Node{}) {
		a.add(pair, p.oldCause(sends))
	}
	if p := pair.receiver; p.intactFrom == 0 && p.node != (event.Node{}) {
		a.add(pair, p.oldCause(receives))
	}
}
