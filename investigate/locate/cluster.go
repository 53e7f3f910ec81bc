package locate

import (
	"context"

	"wireproof/internal/event"
	"wireproof/investigate"
	"wireproof/run"
)

// Cluster is the nodes to search. The limits of its test hold for the whole search.
type Cluster struct {
	investigate.Cluster
	// Words are the arguments that choose the same nodes again.
	Words []string
}

// Run searches a cluster, and returns a summary that has the answer. An error means that nothing could be tested.
func (c Cluster) Run(ctx context.Context, end run.End) (*event.Summary, error) {
	test := c.Job.Test
	if err := check(test); err != nil {
		return nil, err
	}
	driver, err := c.Open(ctx, end, investigate.Plan{
		Command: command(c.Words, test, MinFlows), Test: test, Budget: test.Limit(), Seconds: test.Limit().Seconds(),
	})
	if err != nil {
		return nil, err
	}
	l := locator{driver, test}
	s, err := l.search(limitsOf(test, 1), driver.Network, func(s *search) error { return s.run(ctx) })
	for _, p := range s.pairs {
		if p.failure != nil {
			driver.AddReason(p.failure.Error())
		}
	}
	summary, err := driver.Finish(err)
	if err != nil {
		return nil, err
	}
	s.describeCluster(summary)
	summary.Notes = append(summary.Notes, s.clusterNotes(summary)...)
	return summary, nil
}
