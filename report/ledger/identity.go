package ledger

import (
	"wireproof/internal/event"
)

// pairOf names a mismatch's nodes as a summary would: the dialling side has
// no port, unless a mesh has put the node's own address there.
func (l *Ledger) pairOf(m *event.Mismatch) link {
	pair := link{m.Sender, m.Receiver}
	dialer := &pair.sender
	if m.Direction == event.Reverse {
		dialer = &pair.receiver
	}
	if !l.planned[*dialer] {
		*dialer = dialer.WithoutPort()
	}
	return pair
}

// identities maps each way that a node is written to the one in the report.
type identities map[event.Node]event.Node

// identitiesOf takes a node that dials to be the one that listens under the
// same name and host, unless there are several or it tested that very node.
func identitiesOf(pairs []event.Pair) identities {
	ids := identities{}
	for i := range pairs {
		ids[pairs[i].Sender], ids[pairs[i].Receiver] = pairs[i].Sender, pairs[i].Receiver
	}
	listeners := map[event.Node][]event.Node{}
	for node := range ids {
		if machine := node.WithoutPort(); machine != node {
			listeners[machine] = append(listeners[machine], node)
		}
	}
	for machine, nodes := range listeners {
		if len(nodes) == 1 {
			ids[machine] = nodes[0]
		}
	}
	for i := range pairs {
		if p := &pairs[i]; p.Sender.Name == p.Receiver.Name && ids[p.Sender] == ids[p.Receiver] {
			ids[p.Sender], ids[p.Receiver] = p.Sender, p.Receiver
		}
	}
	return ids
}

// merge adds up the pairs that turn out to join the same nodes.
func (ids identities) merge(pairs []event.Pair) []event.Pair {
	renamed := false
	for i := range pairs {
		was := linkOf(&pairs[i])
		pairs[i].Sender, pairs[i].Receiver = ids[was.sender], ids[was.receiver]
		renamed = renamed || linkOf(&pairs[i]) != was
	}
	if !renamed {
		return pairs
	}
	var merged tally
	for i := range pairs {
		merged.pair(linkOf(&pairs[i])).Add(pairs[i])
	}
	return merged.Pairs
}

// resolve finds the node that has a flow's address.
func (ids identities) resolve(node event.Node) event.Node {
	for _, spelling := range []event.Node{node, node.WithoutPort()} {
		if id, known := ids[spelling]; known {
			return id
		}
	}
	return node
}
