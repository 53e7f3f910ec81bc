package investigate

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
	"wireproof/run"
	"wireproof/run/core"
)

// Cluster is the nodes of an investigation, and how to test them.
type Cluster struct {
	// Addresses are the hosts, and Reach makes nodes of them.
	Addresses []string
	Reach     fleet.Reach
	// Job has the test and its payload file.
	Job run.Job
}

// Open reaches the nodes, and begins a series among those that can take part. The caller must call Finish.
func (c Cluster) Open(ctx context.Context, end run.End, plan Plan) (*Driver, error) {
	if c.Job.Test.Bind != "" {
		return nil, hint.With(errors.New("-B names one host's address, and in a cluster every node dials"),
			"list the nodes by their addresses on the network to test")
	}
	group, err := c.Reach(ctx, end, c.Job.Test, c.Addresses)
	if err != nil {
		return nil, err
	}
	members, absent := present(group)
	if len(members) < 2 {
		group.Close()
		cause := cmp.Or(append(absent, errors.New("every address reaches the same receiver"))...)
		return nil, fmt.Errorf("fewer than two nodes can take part: %w", cause)
	}
	d := &Driver{job: c.Job, members: members, release: group.Close, hosts: map[string]int{}}
	for i, host := range c.Addresses {
		if at := slices.IndexFunc(members, sameReceiver(group.Members[i])); at >= 0 {
			d.hosts[host] = at
		}
	}
	plan.Nodes = d.Nodes()
	d.Series = New(nil, end, plan)
	for _, err := range absent {
		d.Notify("absent: " + err.Error())
		d.AddReason(err.Error())
	}
	return d, nil
}

// present lists the members that can take part, each receiver once, and says why the others cannot.
func present(group *fleet.Group) (members []fleet.Member, absent []error) {
	for _, m := range group.Members {
		if m.Remote == nil {
			absent = append(absent, m.Failure)
		} else if !slices.ContainsFunc(members, sameReceiver(m)) {
			members = append(members, m)
		}
	}
	return members, absent
}

func sameReceiver(m fleet.Member) func(fleet.Member) bool {
	return func(other fleet.Member) bool {
		return m.Remote != nil && other.Remote.Instance() == m.Remote.Instance()
	}
}

// Nodes are those of a cluster that take part.
func (d *Driver) Nodes() (nodes []event.Node) {
	for _, m := range d.members {
		nodes = append(nodes, m.Node)
	}
	return nodes
}

// NodeOf finds one of a cluster's Addresses in Nodes.
func (d *Driver) NodeOf(address string) (index int, present bool) {
	index, present = d.hosts[address]
	return index, present
}

// Between makes a link from one of Nodes to another.
func (d *Driver) Between(dialer, listener int) *Link {
	from, to, job := d.members[dialer], d.members[listener], d.job
	job.Address, job.Instance, job.Words = to.Address, to.Remote.Instance(), to.SendWords(from)
	l := d.newLink(from.Remote, job)
	l.run = func(ctx context.Context, job run.Job, seen func(*event.Mismatch)) (Outcome, error) {
		if err := cmp.Or(lossOf(from), lossOf(to)); err != nil {
			return Outcome{}, err
		}
		// The other pairs of the round wait for this one, so it may dial for only so long.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		unanswered := time.AfterFunc(job.Test.ConnectTimeout.Std()+time.Second, cancel)
		defer unanswered.Stop()
		job.OnReached = func() { unanswered.Stop() }
		pair := Pair{Runner: from.Remote, Dialer: from.Node, Listener: to.Node}
		got, err := d.RunPair(ctx, pair, job, seen)
		if err != nil {
			err = fmt.Errorf("from %s: %w", from.Name, err)
		}
		return got, err
	}
	return l
}

func lossOf(m fleet.Member) error {
	if err := m.Remote.Loss(); err != nil {
		return errors.New(core.Lost(m.Node, err))
	}
	return nil
}

// Network is a cluster in which each node dials the ones that it sends the test's traffic to.
func (d *Driver) Network(test settings.Test) Network { return network{d, test} }

type network struct {
	*Driver
	test settings.Test
}

func (n network) Path(sender, receiver int) Path {
	return n.Between(sender, receiver).Path(event.Forward, n.test)
}
