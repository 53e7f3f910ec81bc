package mesh

import (
	"wireproof/internal/event"
	"wireproof/report/say"
)

func (c *coordinator) summary(plan *event.Plan, stopped bool) *event.Summary {
	s := c.results.summary(say.Abridged(c.reasons()))
	s.Run, s.Command, s.Seed, s.Dumps = c.id, c.Command, event.Hex64(c.Test.Seed), c.dumps.kept
	s.Notes = say.Abridged(s.Notes)
	if plan.LeftOut > 0 {
		s.Notes = append(s.Notes, say.PairsLeftOut(plan.LeftOut, plan.LeftOut+plan.Pairs))
	}
	if stopped {
		s.Notes = append(s.Notes, say.MeshStopped)
	}
	if c.dumps.short && c.Agents != nil {
		s.Notes = append(s.Notes, say.DumpsLeftOut)
	} else if c.dumps.short {
		s.Notes = append(s.Notes, say.DumpsStayed)
	}
	return event.Stamp(s)
}

// reasons lists what makes the whole mesh incomplete, apart from the pairs' own reasons.
func (c *coordinator) reasons() (reasons []string) {
	if len(c.nodes) < c.Expect {
		reasons = append(reasons, say.TooFewNodes(c.Expect, len(c.nodes)))
	}
	for _, n := range c.nodes {
		if n.damaged > 0 {
			reasons = append(reasons, say.CoordinatorPathDamaged(n.Node, n.damaged))
		}
	}
	return reasons
}
