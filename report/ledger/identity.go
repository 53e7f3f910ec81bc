package ledger

import (
	"slices"

	"wireproof/internal/event"
	"wireproof/run/result"
)

// pairOf names a mismatch's nodes as a summary would. It drops the dialling
// side's source port, unless a mesh has put the node's own address there.
func (l *Ledger) pairOf(m *event.Mismatch) event.Pair {
	pair := event.Pair{Sender: m.Sender, Receiver: m.Receiver, Direction: m.Direction}
	dialer, _ := event.Orient(m.Direction, &pair.Sender, &pair.Receiver)
	if !l.planned[*dialer] {
		*dialer = dialer.WithoutPort()
	}
	return pair
}

// aliases maps each way that a node is written to the one in the report.
type aliases map[event.Node]event.Node

// aliasesOf matches a node without a port to the one node that has the same name and host, and a port.
// It makes no match if there are several such nodes, or if the two tested each other.
func aliasesOf(pairs []event.Pair) aliases {
	all := aliases{}
	for i := range pairs {
		all[pairs[i].Sender], all[pairs[i].Receiver] = pairs[i].Sender, pairs[i].Receiver
	}
	onHost := map[event.Node][]event.Node{}
	for node := range all {
		if host := node.WithoutPort(); host != node {
			onHost[host] = append(onHost[host], node)
		}
	}
	for host, nodes := range onHost {
		if len(nodes) == 1 {
			all[host] = nodes[0]
		}
	}
	for i := range pairs {
		if p := &pairs[i]; p.Sender.Name == p.Receiver.Name && all[p.Sender] == all[p.Receiver] {
			all[p.Sender], all[p.Receiver] = p.Sender, p.Receiver
		}
	}
	return all
}

// merge adds up the pairs that turn out to join the same nodes.
func (all aliases) merge(pairs []event.Pair) []event.Pair {
	renamed := false
	for i := range pairs {
		renamed = renamed || all[pairs[i].Sender] != pairs[i].Sender || all[pairs[i].Receiver] != pairs[i].Receiver
	}
	if !renamed {
		return pairs
	}
	var merged result.Totals
	for _, pair := range pairs {
		pair.Sender, pair.Receiver = all[pair.Sender], all[pair.Receiver]
		merged.AddPair(pair)
	}
	return merged.Sum().Pairs
}

func (all aliases) inRoutes(routes []event.TracedFlow) []event.TracedFlow {
	routes = slices.Clone(routes)
	for i := range routes {
		routes[i].Sender, routes[i].Receiver = all.resolve(routes[i].Sender), all.resolve(routes[i].Receiver)
	}
	return routes
}

// resolve finds the node that has a flow's address.
func (all aliases) resolve(node event.Node) event.Node {
	for _, spelling := range []event.Node{node, node.WithoutPort()} {
		if id, known := all[spelling]; known {
			return id
		}
	}
	return node
}
