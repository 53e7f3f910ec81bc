package fleet

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/run"
)

// Group is the nodes of one command. Each is a receiver, and a Runner that can dial the others.
type Group struct {
	// Members has one for each host that was asked for, in order.
	Members []Member
	// Temporary says that the nodes were started for this command, and keep no dumps.
	Temporary bool
	// Close lets go of all the nodes.
	Close func()
}

// Member is one node of a group. Its Address is where the others dial it.
type Member struct {
	event.Node
	// Remote is nil if the node cannot take part, and Failure then says why.
	Remote  *Remote
	Failure error

	// destination and options are how a temporary node is started again. relay is as in host.
	destination, relay destination
	options            Options
}

// Reach is a way to get a group from a list of hosts: Dial, or Options.Start. The test gives the
// time-outs and the address family. A host that fails is no error, but a member with a Failure.
type Reach func(ctx context.Context, end run.End, test settings.Test, hosts []string) (*Group, error)

// Dial reaches receivers that are running, each at host:port, all at once.
func Dial(ctx context.Context, end run.End, test settings.Test, addresses []string) (*Group, error) {
	const spare = 64
	if need, limit := len(addresses)+spare, transport.DescriptorLimit(); need > limit {
		err := fmt.Errorf("%d nodes need %d file descriptors, and the limit is %d", len(addresses), need, limit)
		return nil, hint.With(err, "raise 'ulimit -n'")
	}
	members := make([]Member, len(addresses))
	var dialling sync.WaitGroup
	for i, address := range addresses {
		dialling.Go(func() { members[i] = enrol(ctx, end, run.Job{Address: address, Test: test}) })
	}
	dialling.Wait()
	return &Group{Members: members, Close: func() {
		var closing sync.WaitGroup
		for _, m := range members {
			if m.Remote != nil {
				closing.Go(func() { m.Remote.Close() })
			}
		}
		closing.Wait()
	}}, nil
}

// NodeAt names a node by its address, until it has given its own name.
func NodeAt(address string) event.Node {
	host, _, _ := net.SplitHostPort(address)
	return event.Node{Name: cmp.Or(host, address), Address: address}
}

// enrol asks the job's receiver to be an agent.
func enrol(ctx context.Context, end run.End, job run.Job) Member {
	dialer := job.Dialer(end.Token)
	// --bind-dev names an interface of the nodes.
	dialer.Options.Device = ""
	channel, err := control.Dial(ctx, dialer, job.Test.StallTimeout.Std())
	var name string
	if err == nil {
		name, err = enrolling.Propose(ctx, channel, control.None{})
	}
	if err != nil {
		return Member{Node: NodeAt(job.Address), Failure: err}
	}
	node := event.Node{Name: name, Address: job.Address}
	return Member{Node: node, Remote: newRemote(channel, fmt.Sprint("the control connection to ", node))}
}
