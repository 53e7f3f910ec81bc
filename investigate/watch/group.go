package watch

import (
	"context"
	"slices"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/investigate"
	"wireproof/run"
)

// Group is the nodes of one burst.
type Group interface {
	// Find says what answered at one of the hosts, or why nothing did.
	Find(host string) (node event.Node, instance string, err error)
	// Network is nil if fewer than two nodes answered.
	Network() investigate.Network
	// Finish lets go of the nodes. The summary is nil if there was no Network.
	Finish() *event.Summary
}

// Opener reaches some hosts. One that fails is no error.
type Opener func(ctx context.Context, end run.End, hosts []string) (Group, error)

// driven is a Group that the driver tests.
type driven struct {
	hosts   []string
	members []fleet.Member
	driver  *investigate.Driver
	test    settings.Test
}

// Driven opens each burst as a series of its own, which has the command in its summary.
func Driven(reach fleet.Reach, job run.Job, command string) Opener {
	return func(ctx context.Context, end run.End, hosts []string) (_ Group, err error) {
		g := &driven{hosts: hosts, test: job.Test}
		cluster := investigate.Cluster{Addresses: hosts, Job: job}
		cluster.Reach = func(ctx context.Context, end run.End, test settings.Test, _ []string) (*fleet.Group, error) {
			group, err := reach(ctx, end, test, hosts)
			if err == nil {
				g.members = group.Members
			}
			return group, err
		}
		g.driver, err = cluster.Open(ctx, end, investigate.Plan{Command: command, Test: job.Test})
		if g.members == nil {
			return nil, err
		}
		return g, nil
	}
}

func (g *driven) Find(host string) (event.Node, string, error) {
	m := g.members[slices.Index(g.hosts, host)]
	if m.Remote == nil {
		return event.Node{}, "", m.Failure
	}
	return m.Node, m.Remote.Instance(), nil
}

func (g *driven) Network() investigate.Network {
	if g.driver == nil {
		return nil
	}
	return g.driver.Network(g.test)
}

func (g *driven) Finish() *event.Summary {
	if g.driver == nil {
		return nil
	}
	summary, _ := g.driver.Finish(nil) // only a failure that it is given can be its error
	return summary
}
