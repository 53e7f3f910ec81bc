package mesh

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/run"
	"wireproof/internal/session"
	"wireproof/internal/settings"
)

// node is one receiver. Its Address is the one that was given, which keeps
// nodes distinct that share a name, or a private address behind NAT.
type node struct {
	event.Node
	// agent is nil if the node never took orders, and refusal then says why.
	agent   *run.Agent
	refusal error
	// damaged counts the changed messages between it and the coordinator.
	damaged int64
}

func nodesAt(addresses []string) []*node {
	nodes := make([]*node, len(addresses))
	for i, address := range addresses {
		host, _, _ := net.SplitHostPort(address)
		nodes[i] = &node{Node: event.Node{Name: host, Address: address}}
	}
	return nodes
}

func identitiesOf(nodes []*node) []event.Node {
	identities := make([]event.Node, len(nodes))
	for i, n := range nodes {
		identities[i] = n.Node
	}
	return identities
}

func (n *node) String() string { return fmt.Sprintf("%s (%s)", n.Name, n.Address) }

// absence says why the node takes no part, or is empty while it does.
func (n *node) absence() string {
	if n.agent == nil {
		return phrase.Cause(n.refusal)
	}
	if err := n.agent.Lost(); err != nil {
		return fmt.Sprintf("lost %v: %v", n, err)
	}
	return ""
}

func (m *mesh) present() (nodes int) {
	for _, n := range m.nodes {
		if n.agent != nil && n.agent.Lost() == nil {
			nodes++
		}
	}
	return nodes
}

// onLoopback says whether the node's address means another place to each host.
func (n *node) onLoopback() bool {
	host, _, _ := net.SplitHostPort(n.Address)
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || ip.IsUnspecified() || strings.EqualFold(host, "localhost")
}

// enlist dials all nodes at once, and returns what the plan should say of them.
func (m *mesh) enlist(ctx context.Context) (notes []string, err error) {
	const spare = 64
	if need, limit := len(m.Addresses)+spare, session.DescriptorLimit(); need > limit {
		return nil, fmt.Errorf("%d nodes need %d file descriptors, and the limit is %d\nraise 'ulimit -n'", len(m.Addresses), need, limit)
	}
	test := m.Test
	test.Interval = settings.Duration(m.progressEvery())
	m.nodes = nodesAt(m.Addresses)
	m.each(func(n *node) {
		if n.agent, n.refusal = run.Enlist(ctx, m.end.Token, run.Job{Address: n.Address, Test: test, File: m.File, Parent: m.id}); n.agent != nil {
			n.Name = n.agent.Name
		}
	})
	if !slices.ContainsFunc(m.nodes, func(n *node) bool { return n.agent != nil }) {
		return nil, fmt.Errorf("no node can take part: %w", m.nodes[0].refusal)
	}
	notes = m.dropTwins()
	for _, n := range m.nodes {
		if n.agent == nil {
			notes = append(notes, "Absent: "+n.absence()+".")
		}
	}
	if err := m.checkEnough(len(m.nodes)); err != nil {
		return nil, fmt.Errorf("every address reaches %v: %w", m.nodes[0], err)
	}
	return abridged(notes), m.checkLoopback()
}

// progressEvery is -i, but never so rare that a pair which flows seems to stand still.
func (m *mesh) progressEvery() time.Duration {
	if every := m.Test.Interval.Std(); every > 0 {
		return min(every, standstill/2)
	}
	return standstill / 2
}

// dropTwins keeps one address of each process: the first that others can dial.
func (m *mesh) dropTwins() (notes []string) {
	kept := map[string]*node{}
	for _, n := range m.nodes {
		if n.agent == nil {
			continue
		}
		if first := kept[n.agent.Instance]; first == nil || first.onLoopback() && !n.onLoopback() {
			kept[n.agent.Instance] = n
		}
	}
	var leaving sync.WaitGroup
	defer leaving.Wait()
	m.nodes = slices.DeleteFunc(m.nodes, func(n *node) bool {
		twin := n.agent != nil && kept[n.agent.Instance] != n
		if twin {
			notes = append(notes, fmt.Sprintf("%s is %v again, and is left out.", n.Address, kept[n.agent.Instance]))
			leaving.Go(func() { n.agent.Dismiss() })
		}
		return twin
	})
	return notes
}

func (m *mesh) checkLoopback() error {
	near := slices.IndexFunc(m.nodes, func(n *node) bool { return n.agent != nil && n.onLoopback() })
	far := slices.IndexFunc(m.nodes, func(n *node) bool { return n.agent != nil && !n.agent.Local })
	if near < 0 || far < 0 {
		return nil
	}
	return fmt.Errorf("%s is a loopback address, which %v on another host cannot dial\nlist that node by an address that the others reach",
		m.nodes[near].Address, m.nodes[far])
}

// each visits all nodes at once, so that none waits for another.
func (m *mesh) each(visit func(*node)) {
	var visits sync.WaitGroup
	for _, n := range m.nodes {
		visits.Go(func() { visit(n) })
	}
	visits.Wait()
}

func (m *mesh) eachAgent(visit func(*node)) {
	m.each(func(n *node) {
		if n.agent != nil {
			visit(n)
		}
	})
}

func (m *mesh) dismiss() {
	m.eachAgent(func(n *node) { n.damaged = n.agent.Dismiss() })
}
