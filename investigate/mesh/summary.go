package mesh

import (
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/printable"
	"wireproof/internal/settings"
)

// summary is the mesh's result. Stopped says that a signal ended it.
func (c *coordinator) summary(plan *event.Plan, stopped bool) *event.Summary {
	passes := 1
	if c.Test.ClientPort != 0 {
		passes = c.Repeat
	}
	c.results.require(c.MinBytes)
	s := c.results.summary(abridged(c.reasons()), passes)
	s.Run, s.Command, s.Seed, s.Dumps = c.id, c.Command, event.Hex64(c.Test.Seed), c.dumps.kept
	s.Notes = abridged(s.Notes)
	if plan.LeftOut > 0 && plan.Node == nil {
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
	if s.Verdict == event.Corrupt && c.Locate != nil {
		s.Setup = &event.Setup{Parallel: c.Test.Parallel, Churn: c.Test.Shape.Churns(), Locate: c.locateCommand()}
	}
	return event.Stamp(s)
}

// locateCommand keeps the flags that shape the traffic, and leaves its amount and its flows to the search.
func (c *coordinator) locateCommand() string {
	test, usual := c.Test, settings.Default()
	test.Time, test.Bytes, test.Seed, test.Parallel = usual.Time, usual.Bytes, usual.Seed, usual.Parallel
	test.ClientPort, test.OnMismatch, test.Retries = usual.ClientPort, usual.OnMismatch, usual.Retries
	if test.Shape.Churns() {
		test.Shape = usual.Shape
	}
	return printable.Command(slices.Concat(c.Locate(hostsOf(c.nodes)), test.Args())...)
}

// reasons lists what makes the whole mesh incomplete, apart from the pairs' own reasons.
func (c *coordinator) reasons() (reasons []string) {
	if c.listed < c.Expect {
		reasons = append(reasons, tooFewNodes(c.Expect, c.listed))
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
