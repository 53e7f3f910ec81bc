package blame

import (
	"cmp"
	"slices"

	"wireproof/internal/event"
)

// This file is for logs that have no flows to weigh, only a verdict for each pair.

// verdicts has the completed pairs of one node, as a sender and as a receiver.
type verdicts struct {
	corrupt [2][]event.Ends
	intact  [2]int
}

// role is a node as a cause of its corrupt pairs in one direction or both.
type role struct {
	event.Suspect
	corrupt []event.Ends
	// cost counts itself, and each intact pair that it should have damaged.
	cost int
}

// byVerdicts picks the fewest causes that explain every corrupt pair: nodes, and then the pairs that those leave.
func byVerdicts(pairs []event.Pair) []event.Suspect {
	corrupt, roles, nodes := rolesOf(pairs)
	var choices []choice
	// A greedy choice can start badly, so it is also made with each kind at first.
	for _, first := range []event.SuspectKind{event.SuspectSender, event.SuspectReceiver, event.SuspectNode, ""} {
		c := choice{explained: map[event.Ends]int{}, cost: len(corrupt), causes: len(corrupt)}
		c.add(slices.DeleteFunc(slices.Clone(roles), func(r *role) bool { return r.Kind != first }))
		c.add(roles)
		c.narrow(roles)
		choices = append(choices, c)
	}
	slices.SortStableFunc(choices, compareChoices)
	best, suspects := choices[0], []event.Suspect{}
	for _, r := range best.roles {
		s := r.Suspect
		for _, other := range roles {
			if len(s.Alternatives) < maxAlternatives && isRival(r, other, choices) {
				s.Alternatives = append(s.Alternatives, other.Suspect)
			}
		}
		suspects = append(suspects, s)
	}
	for _, pair := range corrupt {
		if best.explained[pair] == 0 {
			suspects = append(suspects, pairSuspect(pair, nodes))
		}
	}
	return suspects
}

// rolesOf lists the corrupt pairs, and the roles in which at least two, and most, of a node's pairs are corrupt.
func rolesOf(pairs []event.Pair) (corrupt []event.Ends, roles []*role, nodes map[event.Node]*verdicts) {
	var order []event.Node
	nodes, isListed := map[event.Node]*verdicts{}, map[event.Ends]bool{}
	for _, verdict := range []event.Verdict{event.Corrupt, event.Intact} {
		for i := range pairs {
			pair := pairs[i].Ends()
			if pairs[i].Verdict != verdict || isListed[pair] {
				continue
			} else if verdict == event.Corrupt {
				corrupt, isListed[pair] = append(corrupt, pair), true
			}
			for end, node := range [2]event.Node{pair.Sender, pair.Receiver} {
				if nodes[node] == nil {
					nodes[node], order = &verdicts{}, append(order, node)
				}
				if verdict == event.Corrupt {
					nodes[node].corrupt[end] = append(nodes[node].corrupt[end], pair)
				} else {
					nodes[node].intact[end]++
				}
			}
		}
	}
	// A node that a log does not name may be another each time.
	for _, node := range slices.DeleteFunc(order, func(n event.Node) bool { return n == event.Node{} }) {
		roles = append(roles, nodes[node].roles(&node)...)
	}
	return corrupt, roles, nodes
}

func (v *verdicts) roles(node *event.Node) (roles []*role) {
	sent, received := v.corrupt[0], v.corrupt[1]
	mostSent, mostReceived := len(sent) > v.intact[0], len(received) > v.intact[1]
	if mostSent && len(sent) >= 2 {
		roles = append(roles, &role{event.Suspect{Kind: event.SuspectSender, Sender: node}, sent, 1 + v.intact[0]})
	}
	if mostReceived && len(received) >= 2 {
		receiver := event.Suspect{Kind: event.SuspectReceiver, Receiver: node}
		roles = append(roles, &role{receiver, received, 1 + v.intact[1]})
	}
	// Damage both ways with a single peer is no more this node's than the peer's.
	if mostSent && mostReceived && (roles != nil || sent[0].Receiver != received[0].Sender) {
		both := event.Suspect{Kind: event.SuspectNode, Sender: node, Receiver: node}
		roles = append(roles, &role{both, slices.Concat(sent, received), 1 + v.intact[0] + v.intact[1]})
	}
	return roles
}

// choice is some roles. Each corrupt pair that none explains is a cause too.
type choice struct {
	roles        []*role
	explained    map[event.Ends]int
	cost, causes int
}

func compareChoices(a, b choice) int { return cmp.Or(a.cost-b.cost, a.causes-b.causes) }

// add takes the role that saves the most, for as long as one saves anything.
func (c *choice) add(roles []*role) {
	for {
		var best *role
		saved, pairs := -1, 0
		for _, r := range roles {
			left := 0
			for i := 0; i < len(r.corrupt) && len(r.corrupt)-r.cost > saved; i++ {
				left += 1 - min(1, c.explained[r.corrupt[i]])
			}
			if left >= 2 && left-r.cost > saved {
				best, saved, pairs = r, left-r.cost, left
			}
		}
		if best == nil {
			return
		}
		c.roles, c.cost, c.causes = append(c.roles, best), c.cost-saved, c.causes-pairs+1
		for _, pair := range best.corrupt {
			c.explained[pair]++
		}
	}
}

// narrow blames a node in only one direction, where later roles explain its other.
func (c *choice) narrow(roles []*role) {
	for i, r := range c.roles {
		at := slices.IndexFunc(roles, func(other *role) bool { return other.node() == r.node() && c.canSwap(r, other) })
		for _, pair := range r.corrupt {
			if !roles[at].holds(pair) {
				c.explained[pair]--
			}
		}
		c.roles[i], c.cost = roles[at], c.cost-r.cost+roles[at].cost
	}
}

// canSwap says that another role costs no more than a chosen one, and explains all that only it does.
func (c *choice) canSwap(chosen, other *role) bool {
	isLost := func(pair event.Ends) bool { return c.explained[pair] == 1 && !other.holds(pair) }
	return other.cost <= chosen.cost && !slices.ContainsFunc(chosen.corrupt, isLost)
}

// isRival says that another node could take the place of a role in the best choice, or does in one as good.
func isRival(r, other *role, choices []choice) bool {
	best := choices[0]
	if r.node() == other.node() || slices.Contains(best.roles, other) || !slices.ContainsFunc(r.corrupt, other.holds) {
		return false
	}
	return best.canSwap(r, other) ||
		slices.ContainsFunc(choices, func(c choice) bool {
			return compareChoices(c, best) == 0 && slices.Contains(c.roles, other) && !slices.Contains(c.roles, r)
		})
}

func (r *role) node() event.Node { return *cmp.Or(r.Sender, r.Receiver) }

func (r *role) holds(pair event.Ends) bool {
	return r.Sender != nil && *r.Sender == pair.Sender || r.Receiver != nil && *r.Receiver == pair.Receiver
}

// pairSuspect has as alternatives the ends that no intact pair clears, where there were other nodes to clear them.
func pairSuspect(pair event.Ends, nodes map[event.Node]*verdicts) event.Suspect {
	s := event.Suspect{Kind: event.SuspectPair, Sender: &pair.Sender, Receiver: &pair.Receiver}
	roles := []event.Suspect{
		{Kind: event.SuspectSender, Sender: s.Sender}, {Kind: event.SuspectReceiver, Receiver: s.Receiver},
	}
	for end, node := range [2]event.Node{pair.Sender, pair.Receiver} {
		if len(nodes) > 2 && node != (event.Node{}) && nodes[node].intact[end] == 0 {
			s.Alternatives = append(s.Alternatives, roles[end])
		}
	}
	return s
}
