package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/run"
)

// node is one receiver. Its Address is the one that the user gave, since two nodes may have the same
// name or, behind NAT, the same private address.
type node struct {
	event.Node
	// channel is set beforehand for an Agent. Other nodes are dialled.
	channel *control.Dialled
	// agent is nil if the node never enrolled, and refusal then says why.
	agent   *remote
	refusal error
	// damaged counts the changed messages between it and the coordinator.
	damaged int64
}

func nodesAt(addresses []string) []*node {
	nodes := make([]*node, len(addresses))
	for i, address := range addresses {
		host, _, _ := net.SplitHostPort(address)
		nodes[i] = &node{Node: event.Node{Name: cmp.Or(host, address), Address: address}}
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

// absence says why the node takes no part, or is empty while it does.
func (n *node) absence() string {
	if n.agent == nil {
		return n.refusal.Error()
	}
	if err := n.agent.loss(); err != nil {
		return run.Lost(n.Node, err)
	}
	return ""
}

func (c *coordinator) present() (nodes int) {
	for _, n := range c.nodes {
		if n.agent != nil && n.agent.loss() == nil {
			nodes++
		}
	}
	return nodes
}

// onLoopback says whether the node's address is a loopback one, which other hosts cannot dial.
func (n *node) onLoopback() bool {
	host, _, _ := net.SplitHostPort(n.Address)
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || ip.IsUnspecified() || strings.EqualFold(host, "localhost")
}

// enrolAll dials all nodes at once, and returns what the plan should say of them.
func (c *coordinator) enrolAll(ctx context.Context) (notes []string, err error) {
	const spare = 64
	if need, limit := len(c.Addresses)+spare, transport.DescriptorLimit(); need > limit {
		err := fmt.Errorf("%d nodes need %d file descriptors, and the limit is %d", len(c.Addresses), need, limit)
		return nil, hint.With(err, "raise 'ulimit -n'")
	}
	test := c.Test
	test.Interval = settings.Duration(c.progressEvery())
	c.nodes = nodesAt(c.Addresses)
	for i, agent := range c.Agents {
		c.nodes[i].Name, c.nodes[i].channel, c.nodes[i].refusal = agent.Name, agent.Channel, agent.Failure
	}
	c.each(func(n *node) {
		job := run.Job{Address: n.Address, Test: test, File: c.File, Parent: c.id}
		if n.channel == nil && n.refusal == nil {
			n.channel, n.refusal = dial(ctx, c.end.Token, job)
		}
		if n.refusal == nil {
			n.agent, n.refusal = enrol(ctx, n.channel, job)
		}
		if n.agent != nil {
			n.Name = n.agent.greeting.Host.Node.Name
		}
	})
	// Hosts that ssh cannot reach make a mesh incomplete, even if that is all of them.
	unreached := func(a Agent) bool { return errors.Is(a.Failure, transport.ErrUnreachable) }
	enrolled := func(n *node) bool { return n.agent != nil }
	if !slices.ContainsFunc(c.nodes, enrolled) && !slices.ContainsFunc(c.Agents, unreached) {
		return nil, fmt.Errorf("no node can take part: %w", c.nodes[0].refusal)
	}
	notes = c.dropDuplicates()
	for _, n := range c.nodes {
		if n.agent == nil {
			notes = append(notes, absent(n.absence()))
		}
	}
	if err := c.checkEnough(len(c.nodes)); err != nil {
		return nil, fmt.Errorf("every address reaches %v: %w", c.nodes[0], err)
	}
	return abridged(notes), c.checkLoopback()
}

// progressEvery is how often agents report: -i, but often enough that a working pair never looks stalled.
func (c *coordinator) progressEvery() time.Duration {
	if every := c.Test.Interval.Std(); every > 0 {
		return min(every, stallTime/2)
	}
	return stallTime / 2
}

// dropDuplicates keeps one address for each receiver process: the first that other hosts can dial.
func (c *coordinator) dropDuplicates() (notes []string) {
	kept := map[string]*node{}
	for _, n := range c.nodes {
		if n.agent == nil {
			continue
		}
		if first := kept[n.agent.Instance]; first == nil || first.onLoopback() && !n.onLoopback() {
			kept[n.agent.Instance] = n
		}
	}
	var leaving sync.WaitGroup
	defer leaving.Wait()
	c.nodes = slices.DeleteFunc(c.nodes, func(n *node) bool {
		duplicate := n.agent != nil && kept[n.agent.Instance] != n
		if duplicate {
			notes = append(notes, sameNode(n.Address, kept[n.agent.Instance].Node))
			leaving.Go(func() { n.agent.close() })
		}
		return duplicate
	})
	return notes
}

func (c *coordinator) checkLoopback() error {
	near := slices.IndexFunc(c.nodes, func(n *node) bool { return n.agent != nil && n.onLoopback() })
	far := slices.IndexFunc(c.nodes, func(n *node) bool { return n.agent != nil && !n.agent.isLocal() })
	if near < 0 || far < 0 || c.Agents != nil {
		return nil
	}
	err := fmt.Errorf("%s is a loopback address, which %v on another host cannot dial",
		c.nodes[near].Address, c.nodes[far])
	return hint.With(err, "list that node by an address that the others reach")
}

// each visits all nodes at once, so that none waits for another.
func (c *coordinator) each(visit func(*node)) {
	var visits sync.WaitGroup
	for _, n := range c.nodes {
		visits.Go(func() { visit(n) })
	}
	visits.Wait()
}

func (c *coordinator) eachAgent(visit func(*node)) {
	c.each(func(n *node) {
		if n.agent != nil {
			visit(n)
		}
	})
}

func (c *coordinator) closeAll() {
	c.eachAgent(func(n *node) { n.damaged = n.agent.close() })
}

// abridged cuts a long list, such as one with a line for each node, and counts the rest.
func abridged(lines []string) []string {
	const limit = 10
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit:limit], fmt.Sprintf("And %d more.", len(lines)-limit))
}

// absent notes a node that takes no part.
func absent(reason string) string { return "Absent: " + reason + "." }

// sameNode notes a second address of one process.
func sameNode(address string, node event.Node) string {
	return fmt.Sprintf("%s is %v again, and is left out.", address, node)
}
