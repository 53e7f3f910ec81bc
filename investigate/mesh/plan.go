package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/hint"
)

// The limits of a mesh. A summary has about 200 bytes for each pair.
const (
	maxNodes  = 20_000
	maxPairs  = 4_000_000
	maxRepeat = 1_000_000
)

func (c Config) check() error {
	nodes := len(c.Addresses)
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
	case nodes*min(nodes-1, cmp.Or(c.Rounds, nodes)) > maxPairs:
		return hint.With(fmt.Errorf("%d nodes make more than the limit of %d pairs", nodes, maxPairs),
			fmt.Sprintf("sample them with --rounds %d or less", maxPairs/nodes))
	}
	return c.checkEnough(nodes)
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
	nodes := make([]event.Node, len(c.Addresses))
	for i, address := range c.Addresses {
		nodes[i] = fleet.NodeAt(address)
	}
	plan := c.plan(nodes, c.scheduleFor(len(nodes)))
	plan.DryRun, plan.Notes = true, append(plan.Notes, "No node was dialled, so each address counts as a node.")
	return event.Stamp(plan), nil
}

func (c Config) scheduleFor(nodes int) schedule {
	return newSchedule(nodes, c.Rounds, c.Test.Seeded().Seed)
}

func (c Config) plan(nodes []event.Node, s schedule) *event.Plan {
	p := &event.Plan{
		Nodes: nodes, Pairs: s.nodes * len(s.dataSteps(c.Test.Directions())), Rounds: len(s.steps), Repeat: c.Repeat,
		Concurrency: min(s.nodes, cmp.Or(c.Concurrency, s.nodes)), Connections: c.Test.Connections(),
		PairSeconds: c.Test.Limit().Seconds(), PairBytes: int64(c.Test.Bytes), PairBitrate: int64(c.Test.Bitrate),
		Command: c.Command,
	}
	p.LeftOut = s.nodes*(s.nodes-1) - p.Pairs
	p.Seconds = c.pairSeconds() * math.Ceil(float64(s.nodes*p.Rounds)*float64(c.Repeat)/float64(p.Concurrency))
	if s.nodes < c.Expect {
		p.Notes = append(p.Notes, "The result cannot be intact: "+tooFewNodes(c.Expect, s.nodes)+".")
	}
	return p
}

// pairSeconds is how long one pair should take; zero is unknown.
func (c Config) pairSeconds() float64 {
	limit := c.Test.Limit().Seconds()
	if c.Test.Bytes == 0 || c.Test.Bitrate == 0 {
		return limit
	}
	paced := 8 * float64(c.Test.Bytes) / float64(c.Test.Bitrate)
	if c.Test.Mirrored() {
		paced *= 2
	}
	return min(paced, cmp.Or(limit, paced))
}

// tooFewNodes is the reason when --expect is not met.
func tooFewNodes(expected, found int) string {
	return fmt.Sprintf("%d nodes were expected and %d found", expected, found)
}
