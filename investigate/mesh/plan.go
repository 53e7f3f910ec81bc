package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/phrase"
)

// The limits of a mesh. A summary has about 200 bytes for each pair.
const (
	maxNodes  = 20_000
	maxPairs  = 4_000_000
	maxPeers  = 1_000
	maxRepeat = 1_000_000
)

func (c Config) check() error {
	nodes := c.countListed()
	switch {
	case c.Rounds < 0 || c.Concurrency < 0 || c.Expect < 0:
		return errors.New("--rounds, --concurrency and --expect cannot be negative")
	case c.Repeat < 1 || c.Repeat > maxRepeat:
		return fmt.Errorf("--repeat %d is out of range: want 1 to %d", c.Repeat, maxRepeat)
	case c.Test.Limit() == 0 && c.Test.Bytes == 0:
		return hint.With(errors.New("with -t 0 a mesh would never leave its first round"),
			"for a long test, give --repeat")
	case c.Test.Bind != "":
		return hint.With(errors.New("-B names one host's address, and in a mesh every node dials"),
			"list the nodes by their addresses on the network to test")
	case nodes > maxNodes:
		return fmt.Errorf("%d nodes are past the limit of %d", nodes, maxNodes)
	case c.Node != "" && c.peers(nodes-1) > maxPeers:
		return fmt.Errorf("--rounds %d is past the limit of %d peers", c.Rounds, maxPeers)
	case c.Node == "" && nodes*min(nodes-1, cmp.Or(c.Rounds, nodes)) > maxPairs:
		return hint.With(fmt.Errorf("%d nodes make more than the limit of %d pairs", nodes, maxPairs),
			fmt.Sprintf("sample them with --rounds %d or less", maxPairs/nodes))
	case c.pairBytes() > 0 && c.pairBytes()*float64(c.Repeat) < float64(c.MinBytes):
		return hint.With(fmt.Errorf("no pair could meet --min-bytes %v, as each sends about %s at most",
			c.MinBytes, phrase.Size(int64(c.pairBytes())*int64(c.Repeat))), "raise -t, -b, -n or --repeat")
	}
	return c.checkEnough(nodes)
}

// countListed counts the addresses, and Node once.
func (c Config) countListed() int {
	if c.Node != "" {
		return 1 + len(c.candidates())
	}
	return len(c.Addresses)
}

// checkEnough refuses too few nodes. With --expect, one node is allowed, and gives an incomplete result.
func (c Config) checkEnough(nodes int) error {
	if nodes == 0 || nodes == 1 && c.Expect < 2 {
		return hint.With(fmt.Errorf("a mesh needs at least two receivers, and there are %d", nodes),
			"'wireproof send' tests the path from here to one")
	}
	return nil
}

// DryRun returns the plan without dialling anyone.
func DryRun(c Config) (*event.Plan, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	addresses := c.Addresses
	if c.Node != "" {
		candidates := c.candidates()
		addresses = append([]string{c.Node}, candidates[:c.peers(len(candidates))]...)
	}
	nodes := make([]event.Node, len(addresses))
	for i, address := range addresses {
		nodes[i] = fleet.NodeAt(address)
	}
	plan := c.plan(nodes, c.countListed(), c.scheduleFor(len(nodes)))
	plan.DryRun, plan.Notes = true, append(plan.Notes, "No node was dialled, so each address counts as a node.")
	return event.Stamp(plan), nil
}

func (c Config) scheduleFor(nodes int) schedule {
	s := newSchedule(nodes, c.Rounds, c.Test.Seeded().Seed)
	s.firstOnly = c.Node != ""
	return s
}

// plan is that of a schedule for the nodes, which were chosen from so many that were listed.
func (c Config) plan(nodes []event.Node, listed int, s schedule) *event.Plan {
	p := &event.Plan{
		Nodes: nodes, Pairs: s.width() * len(s.dataSteps(c.Test.Directions())), Rounds: len(s.steps), Repeat: c.Repeat,
		Concurrency: min(s.width(), cmp.Or(c.Concurrency, s.nodes)), Connections: c.Test.Connections(),
		PairSeconds: c.Test.Limit().Seconds(), PairBytes: int64(c.Test.Bytes), PairBitrate: int64(c.Test.Bitrate),
		MinBytes: int64(c.MinBytes), Command: c.Command,
	}
	p.LeftOut = s.nodes*(s.nodes-1) - p.Pairs
	if c.Node != "" {
		p.Node, p.LeftOut = &nodes[0], 2*(listed-1)-p.Pairs
	}
	tests := float64(s.width()*p.Rounds) * float64(c.Repeat)
	p.Seconds = c.pairSeconds() * math.Ceil(tests/float64(p.Concurrency))
	p.Bytes = int64(min(tests*c.pairBytes()*c.copies(), 1<<62))
	if listed < c.Expect {
		p.Notes = append(p.Notes, "The result cannot be intact: "+tooFewNodes(c.Expect, listed)+".")
	}
	return p
}

// pairSeconds is how long one pair should take; zero is unknown.
func (c Config) pairSeconds() float64 {
	limit := c.Test.Limit().Seconds()
	if c.Test.Bytes == 0 || c.Test.Bitrate == 0 {
		return limit
	}
	paced := 8 * c.copies() * float64(c.Test.Bytes) / float64(c.Test.Bitrate)
	return min(paced, cmp.Or(limit, paced))
}

// pairBytes is the most payload that one test of a pair sends; zero is no limit.
func (c Config) pairBytes() float64 {
	given, paced := float64(c.Test.Bytes), float64(c.Test.Bitrate)/8*c.Test.Limit().Seconds()/c.copies()
	return min(cmp.Or(given, paced), cmp.Or(paced, given))
}

// copies is how many times each byte of payload is sent.
func (c Config) copies() float64 {
	if c.Test.Mirrored() {
		return 2
	}
	return 1
}

// tooFewNodes is the reason when --expect is not met.
func tooFewNodes(expected, found int) string {
	return fmt.Sprintf("%d nodes were expected and %d found", expected, found)
}
