package mesh

import (
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/printable"
)

// summary is the mesh's result. Stopped says that a signal ended it.
func (c *coordinator) summary(plan *event.Plan, stopped bool) *event.Summary {
	s := c.results.summary(abridged(c.reasons()))
	s.Run, s.Command, s.Seed, s.Dumps = c.id, c.Command, event.Hex64(c.Test.Seed), c.dumps.kept
	s.Notes = abridged(s.Notes)
	if plan.LeftOut > 0 {
		s.Notes = append(s.Notes,
			fmt.Sprintf("This sample left out %d of the %d directed pairs.", plan.LeftOut, plan.LeftOut+plan.Pairs))
	}
	if stopped {
		s.Notes = append(s.Notes, "The mesh was told to stop, and ended early.")
	}
	if c.dumps.short && c.group.Temporary {
		s.Notes = append(s.Notes,
			"Some mismatches have no dump, as each node's pairs get only a share of --max-dump-bytes.")
	} else if c.dumps.short {
		s.Notes = append(s.Notes,
			"Some dumps stayed on the nodes, as each node's pairs get only a share of --max-dump-bytes here.")
	}
	return event.Stamp(s)
}

// reasons lists what makes the whole mesh incomplete, apart from the pairs' own reasons.
func (c *coordinator) reasons() (reasons []string) {
	if len(c.nodes) < c.Expect {
		reasons = append(reasons, tooFewNodes(c.Expect, len(c.nodes)))
	}
	for _, n := range c.nodes {
		if n.damaged > 0 {
			reasons = append(reasons, fmt.Sprintf(
				"messages between the coordinator and %v were damaged, %d in all; "+
					"that path is no pair of the mesh, so test it with: %s",
				n.Node, n.damaged, printable.Command(append(n.SendWords(), "--bidir")...)))
		}
	}
	return reasons
}
