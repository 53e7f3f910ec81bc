package mesh

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	// UsualPeers is how many peers --node has without --rounds: enough that a bad one stands out from the rest.
	UsualPeers = 4
	// maxDraws bounds the time that a cluster of dead nodes takes, as each draw may wait for a time-out.
	maxDraws = 4
)

// candidates lists the addresses that could be Node's peers, in the random order in which they are tried.
func (c Config) candidates() []string {
	others := slices.DeleteFunc(slices.Clone(c.Addresses), func(a string) bool { return strings.EqualFold(a, c.Node) })
	random := rand.New(rand.NewPCG(c.Test.Seeded().Seed, 0))
	random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	return others
}

// peers is how many of so many candidates are to be tested.
func (c Config) peers(candidates int) int { return min(candidates, cmp.Or(c.Rounds, UsualPeers)) }

// reachPeers reaches Node and a sample of the others, and replaces each that is absent or is a node twice.
// It returns what the plan should say of those.
func (c *coordinator) reachPeers(ctx context.Context) (notes []string, err error) {
	spare := c.candidates()
	var peers, absent []*node
	for draw := 0; ; draw++ {
		// If the first replacements fail too, much of the cluster is down, so later draws are larger.
		count := min(len(spare), (c.peers(c.listed-1)-len(peers))<<max(0, draw-1))
		// The nodes that ssh starts share a token only within their group, so each draw makes a new one.
		if err := c.reach(ctx, slices.Concat([]string{c.Node}, hostsOf(peers), spare[:count])); err != nil {
			return nil, err
		}
		spare, peers = spare[count:], nil
		for _, n := range c.nodes[1:] {
			switch isKnown := func(known *node) bool { return c.isSame(known, n) }; {
			case n.Remote == nil:
				absent = append(absent, n)
			case isKnown(c.nodes[0]) || slices.ContainsFunc(peers, isKnown):
				c.listed--
			default:
				peers = append(peers, n)
			}
		}
		enough := len(peers) >= c.peers(c.listed-1)
		if enough || len(spare) == 0 || draw+1 == maxDraws || c.nodes[0].Remote == nil || ctx.Err() != nil {
			break
		}
		c.group.Close()
	}
	// Without --rounds, any peers that answer will do. Absent ones make up what is required, so that their
	// pairs are incomplete.
	required := min(c.listed-1, max(1, c.Rounds))
	missing := min(len(absent), max(0, required-len(peers)))
	for _, n := range absent[missing:] {
		notes = append(notes, "Passed over: "+n.absence()+".")
	}
	c.nodes = slices.Concat(c.nodes[:1], peers[:min(len(peers), c.peers(c.listed-1))], absent[:missing])
	return notes, nil
}

// isSame says that two nodes are one. Each login starts a process of its own, so there the host decides.
func (c *coordinator) isSame(a, b *node) bool {
	if a.Remote == nil || b.Remote == nil {
		return false
	}
	return a.Remote.Instance() == b.Remote.Instance() ||
		c.group.Temporary && a.WithoutPort().Address == b.WithoutPort().Address
}

func hostsOf(nodes []*node) (hosts []string) {
	for _, n := range nodes {
		hosts = append(hosts, n.host)
	}
	return hosts
}
