package blame

import (
	"cmp"
	"fmt"
	"slices"

	"wireproof/internal/event"
)

// This file looks for racks that no trace shows: nodes that have much of the damage, but not among themselves.

const (
	// groupSeeds is how many nodes of each role begin a group.
	groupSeeds = 3
	// smallGroup is the size up to which a group is tried at each step of its growth.
	smallGroup = 8
	smallMesh  = 16
)

// groups returns the places of such racks.
func (m *model) groups() (places []place) {
	if m.Proxied {
		return nil
	}
	corrupt := map[ends]bool{}
	sent := make([]float64, len(m.nodes))
	received, either := slices.Clone(sent), slices.Clone(sent)
	for _, f := range m.damaged {
		corrupt[f.ends], corrupt[ends{f.receiver, f.sender}] = true, true
		sent[f.sender] += f.count
		received[f.receiver] += f.count
		either[f.sender] += f.count
		either[f.receiver] += f.count
	}
	for i, damage := range [][]float64{sent, received, either} {
		var ranked []nodeID
		for node := range m.nodes {
			if damage[node] > 0 {
				ranked = append(ranked, nodeID(node))
			}
		}
		slices.SortStableFunc(ranked, func(a, b nodeID) int { return cmp.Compare(damage[b], damage[a]) })
		for seed := range min(groupSeeds, len(ranked)) {
			// With both roles counted, the peers of a bad node rank high too.
			group := m.grow(ranked[seed:], func(a, b nodeID) bool { return i == 2 && corrupt[ends{a, b}] })
			// The way into most nodes is the way out of the others.
			for size := 2; size <= min(len(group), len(m.nodes)/2); size++ {
				step := size <= smallGroup || size == len(group) || damage[group[size]] < damage[group[size-1]]/2
				isNews := slices.ContainsFunc(group[:size], func(node nodeID) bool { return !m.isRacked(node) })
				// In a small mesh, two nodes that were never tested against each other are no sign of a rack.
				if step && isNews && (size > 2 || len(m.nodes) > smallMesh || m.tested(group[0], group[1])) {
					scope := []event.Scope{event.ScopeLeaving, event.ScopeEntering, event.ScopeCrossing}[i]
					places = append(places, m.groupOf(group[:size], scope))
				}
			}
		}
	}
	return places
}

// grow takes each node that is not apart from one before it, nor in another rack by the traces.
func (m *model) grow(ranked []nodeID, apart func(a, b nodeID) bool) (group []nodeID) {
	for _, node := range ranked {
		if !slices.ContainsFunc(group, func(member nodeID) bool {
			return apart(node, member) || m.inOtherRacks(node, member)
		}) {
			group = append(group, node)
		}
	}
	return group
}

func (m *model) inOtherRacks(a, b nodeID) bool {
	return m.site[a] != m.site[b] && m.isRacked(a) && m.isRacked(b)
}

func (m *model) tested(a, b nodeID) bool {
	return slices.ContainsFunc(m.cleanAt[a], func(f *flow) bool { return f.sender == b || f.receiver == b })
}

// groupOf gives the nodes a label of their own.
func (m *model) groupOf(nodes []nodeID, scope event.Scope) place {
	key, values := fmt.Sprint("=", slices.Sorted(slices.Values(nodes))), make([]string, len(m.nodes))
	for _, node := range nodes {
		values[node] = byDamage
	}
	m.labels[key] = values
	return place{kind: event.SuspectRack, scope: event.LabelScope{Key: key, Scope: scope, Value: byDamage}}
}

// members lists the nodes of a group, and none for any other cause.
func (m *model) members(c *cause) (nodes []nodeID) {
	if scope := c.places[0].scope; scope.Value == byDamage {
		for node, value := range m.labels[scope.Key] {
			if value != "" {
				nodes = append(nodes, nodeID(node))
			}
		}
	}
	return nodes
}

// hangsOnAGroup says that a cause is in doubt whatever its probability, since groups are only guessed at.
// A group may be made of parts of other faults, a node may belong to a group that left it out,
// and other damage may keep a node's group from being found.
func (m *model) hangsOnAGroup(c *cause, best *explanation) bool {
	if group := m.members(c); group != nil {
		return len(group) < 3 || len(best.parts) > 1 || slices.ContainsFunc(group, func(node nodeID) bool {
			return m.damagedAt(node, c) < 3 ||
				!slices.ContainsFunc(group, func(other nodeID) bool { return other != node && m.tested(node, other) })
		})
	}
	if !isNode(c.kind()) {
		return false
	} else if len(best.parts) > 1 && !m.isRacked(c.places[0].sender) && !m.isPlain(c) {
		return true
	}
	return slices.ContainsFunc(best.parts, func(p part) bool {
		group := m.members(p.cause)
		return group != nil && !m.inOtherRacks(c.places[0].sender, group[0])
	})
}

// isPlain says that three quarters of a node's pairs are corrupt.
func (m *model) isPlain(c *cause) bool {
	corrupt, all := map[ends]bool{}, map[ends]bool{}
	for i := range c.damaged.all {
		corrupt[m.damaged[i].ends], all[m.damaged[i].ends] = true, true
	}
	for _, f := range m.cleanAt[c.places[0].sender] {
		if c.holds(f) > 0 {
			all[f.ends] = true
		}
	}
	return 4*len(corrupt) >= 3*len(all)
}

// damagedAt counts the damaged flows of a cause that begin or end at a node.
func (m *model) damagedAt(node nodeID, c *cause) (flows float64) {
	for i := range c.damaged.all {
		if f := m.damaged[i]; f.sender == node || f.receiver == node {
			flows += f.count
		}
	}
	return flows
}
