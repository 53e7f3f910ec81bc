package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/settings"
	"wireproof/investigate"
	"wireproof/run"
	"wireproof/run/core"
)

// Cluster is the nodes to search, and how.
type Cluster struct {
	// Addresses are the hosts, and Reach makes nodes of them.
	Addresses []string
	Reach     fleet.Reach
	// Job has the test, whose limits hold for the whole search, and its payload file.
	Job run.Job
	// Words are the arguments that choose the same nodes again.
	Words []string
}

// cluster is the Network of running nodes. Each dials the ones that it sends to.
type cluster struct {
	*locator
	job     run.Job
	members []fleet.Member
	// protocol is the test of its paths.
	protocol settings.Test
}

// Run searches a cluster, and returns a summary that has the answer. An error means that nothing could be tested.
func (c Cluster) Run(ctx context.Context, end run.End) (*event.Summary, error) {
	test := c.Job.Test
	if err := check(test); err != nil {
		return nil, err
	}
	if test.Bind != "" {
		return nil, hint.With(errors.New("-B names one host's address, and in a cluster every node dials"),
			"list the nodes by their addresses on the network to test")
	}
	group, err := c.Reach(ctx, end, test, c.Addresses)
	if err != nil {
		return nil, err
	}
	defer group.Close()
	members, absent := present(group)
	if len(members) < 2 {
		cause := cmp.Or(append(absent, errors.New("every address reaches the same receiver"))...)
		return nil, fmt.Errorf("fewer than two nodes can take part: %w", cause)
	}
	l := &locator{end: end, test: test, labels: map[event.Node]map[string]string{}}
	network := cluster{locator: l, job: c.Job, members: members}
	l.series = investigate.New(nil, end, investigate.Plan{
		Command: command(c.Words, test, MinFlows), Test: test, Nodes: network.Nodes(),
		Budget: test.Limit(), Seconds: test.Limit().Seconds(),
	})
	for _, err := range absent {
		l.series.Notify("absent: " + err.Error())
		l.series.AddReason(err.Error())
	}
	s, err := l.search(limitsOf(test, 1), func(test settings.Test) Network {
		network.protocol = test
		return network
	}, func(s *search) error { return s.run(ctx) })
	for _, p := range s.pairs {
		if p.failure != nil {
			l.series.AddReason(p.failure.Error())
		}
	}
	summary, err := l.finish(err, members...)
	if err != nil {
		return nil, err
	}
	s.describeCluster(summary)
	summary.Notes = append(summary.Notes, s.clusterNotes(summary)...)
	return summary, nil
}

// present lists the members that can take part, each receiver once, and says why the others cannot.
func present(group *fleet.Group) (members []fleet.Member, absent []error) {
	for _, m := range group.Members {
		same := func(other fleet.Member) bool { return other.Remote.Instance() == m.Remote.Instance() }
		if m.Remote == nil {
			absent = append(absent, m.Failure)
		} else if !slices.ContainsFunc(members, same) {
			members = append(members, m)
		}
	}
	return members, absent
}

func (c cluster) Nodes() (nodes []event.Node) {
	for _, m := range c.members {
		nodes = append(nodes, m.Node)
	}
	return nodes
}

func (c cluster) Path(sender, receiver int) Path {
	from, to := c.members[sender], c.members[receiver]
	l := &link{locator: c.locator, runner: from.Remote, job: c.job, ports: newPorts(from.Remote, c.test.ClientPort)}
	l.job.Address, l.job.Instance, l.job.Words = to.Address, to.Remote.Instance(), to.SendWords(from)
	l.run = func(ctx context.Context, job run.Job, seen func(*event.Mismatch)) (investigate.Outcome, error) {
		if err := cmp.Or(lossOf(from), lossOf(to)); err != nil {
			return investigate.Outcome{}, err
		}
		// The other pairs of the round wait for this one, so it may dial for only so long.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		unanswered := time.AfterFunc(job.Test.ConnectTimeout.Std()+time.Second, cancel)
		defer unanswered.Stop()
		job.OnReached = func() { unanswered.Stop() }
		pair := investigate.Pair{Runner: from.Remote, Dialer: from.Node, Listener: to.Node}
		got, err := c.series.RunPair(ctx, pair, job, seen)
		if err != nil {
			err = fmt.Errorf("from %s: %w", from.Name, err)
		}
		return got, err
	}
	c.links = append(c.links, l)
	return l.newPath(event.Forward, c.protocol)
}

func lossOf(m fleet.Member) error {
	if err := m.Remote.Loss(); err != nil {
		return errors.New(core.Lost(m.Node, err))
	}
	return nil
}
