package mesh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/run/core"
)

// node is one receiver. Its Address is the one that the user gave, since two nodes may have the same
// name or, behind NAT, the same private address.
type node struct {
	fleet.Member
	// host is what Reach was given for it.
	host string
	// damaged counts the changed messages between it and the coordinator.
	damaged int64
}

func identitiesOf(nodes []*node) []event.Node {
	identities := make([]event.Node, len(nodes))
	for i, n := range nodes {
		identities[i] = n.Node
	}
	return identities
}

func (n *node) isPresent() bool { return n.Remote != nil && n.Remote.Loss() == nil }

// absence says why the node takes no part, or is empty while it does.
func (n *node) absence() string {
	if n.Remote == nil {
		return n.Failure.Error()
	}
	if err := n.Remote.Loss(); err != nil {
		return core.Lost(n.Node, err)
	}
	return ""
}

func (c *coordinator) present() (nodes int) {
	for _, n := range c.nodes {
		if n.isPresent() {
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

// reach makes a group of the hosts, and finds out which of them can take part.
func (c *coordinator) reach(ctx context.Context, hosts []string) (err error) {
	c.group, err = c.Reach(ctx, c.end, c.Test, hosts)
	if err != nil {
		return err
	}
	c.nodes = nil
	for i, member := range c.group.Members {
		c.nodes = append(c.nodes, &node{Member: member, host: hosts[i]})
	}
	c.eachRemote(func(n *node) {
		// A node that is lost, or a mesh that is stopped, shows in the pairs.
		if err := n.Remote.Permits(ctx, c.jobTo(n)); err != nil && n.isPresent() && ctx.Err() == nil {
			n.Remote.Close()
			n.Remote, n.Failure = nil, control.FailureOf(err).Refusal(n.Address)
		}
	})
	// Hosts that ssh cannot reach make a mesh incomplete, even if that is all of them. So does a dead --node.
	if !slices.ContainsFunc(c.nodes, func(n *node) bool {
		return n.Remote != nil || (c.group.Temporary || c.Node != "") && errors.Is(n.Failure, transport.ErrUnreachable)
	}) {
		return fmt.Errorf("no node can take part: %w", c.nodes[0].Failure)
	}
	return nil
}

// reachAll reaches every address, and returns what the plan should say of those that are a node twice.
func (c *coordinator) reachAll(ctx context.Context) (notes []string, err error) {
	if err := c.reach(ctx, c.Addresses); err != nil {
		return nil, err
	}
	notes = c.dropDuplicates()
	c.listed = len(c.nodes)
	return notes, nil
}

// enrol chooses the nodes, and returns what the plan should say of them.
func (c *coordinator) enrol(ctx context.Context) (notes []string, err error) {
	choose := c.reachAll
	if c.Node != "" {
		choose = c.reachPeers
	}
	notes, err = choose(ctx)
	if err != nil {
		return nil, err
	}
	for _, n := range c.nodes {
		if n.Remote == nil {
			notes = append(notes, "Absent: "+n.absence()+".")
		}
	}
	if err := c.checkEnough(len(c.nodes)); err != nil {
		return nil, fmt.Errorf("every address reaches %v: %w", c.nodes[0], err)
	}
	return abridged(notes), c.checkLoopback()
}

// dropDuplicates keeps one address for each receiver process: the first that other hosts can dial.
func (c *coordinator) dropDuplicates() (notes []string) {
	kept := map[string]*node{}
	for _, n := range c.nodes {
		if n.Remote == nil {
			continue
		}
		if first := kept[n.Remote.Instance()]; first == nil || first.onLoopback() && !n.onLoopback() {
			kept[n.Remote.Instance()] = n
		}
	}
	var leaving sync.WaitGroup
	defer leaving.Wait()
	c.nodes = slices.DeleteFunc(c.nodes, func(n *node) bool {
		duplicate := n.Remote != nil && kept[n.Remote.Instance()] != n
		if duplicate {
			first := kept[n.Remote.Instance()].Node
			notes = append(notes, fmt.Sprintf("%s is %v again, and is left out.", n.Address, first))
			leaving.Go(func() { n.Remote.Close() })
		}
		return duplicate
	})
	return notes
}

func (c *coordinator) checkLoopback() error {
	near := slices.IndexFunc(c.nodes, func(n *node) bool { return n.Remote != nil && n.onLoopback() })
	far := slices.IndexFunc(c.nodes, func(n *node) bool { return n.Remote != nil && !n.Remote.OnThisHost() })
	if near < 0 || far < 0 || c.group.Temporary {
		return nil
	}
	err := fmt.Errorf("%s is a loopback address, which %v on another host cannot dial",
		c.nodes[near].Address, c.nodes[far])
	return hint.With(err, "list that node by an address that the others reach")
}

// eachRemote visits all the nodes that have one at once, so that none waits for another.
func (c *coordinator) eachRemote(visit func(*node)) {
	var visits sync.WaitGroup
	for _, n := range c.nodes {
		if n.Remote != nil {
			visits.Go(func() { visit(n) })
		}
	}
	visits.Wait()
}

// abridged cuts a long list, such as one with a line for each node, and counts the rest.
func abridged(lines []string) []string {
	const limit = 10
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit:limit], fmt.Sprintf("And %d more.", len(lines)-limit))
}
