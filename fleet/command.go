package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/run"
)

// Start is a Reach that starts a receiver at each ssh destination, or on each Kubernetes node.
func (o Options) Start(ctx context.Context, end run.End, test settings.Test, destinations []string) (*Group, error) {
	f, err := newFleet(end, o, test, destinations)
	if err != nil {
		return nil, err
	}
	if err := f.start(ctx, func(*host, *setup) {}); err != nil {
		f.close()
		return nil, err
	}
	f.address(ctx, f.hosts, false)
	group := &Group{Temporary: true, Close: f.close}
	for _, h := range f.hosts {
		member := Member{Node: event.Node{Name: h.name(), Address: cmp.Or(h.address, h.String())}, Failure: h.failure}
		member.destination, member.relay, member.options = h.destination, h.relay, o.pinnedTo(h)
		if h.failure == nil {
			member.Remote = h.remote
		}
		group.Members = append(group.Members, member)
	}
	return group, nil
}

// Command is what the user wants done between a runner and the job's receiver: one run, or an investigation.
type Command func(context.Context, Runner, run.End, run.Job) (*event.Summary, error)

// Run starts a receiver at the last destination, and aims the job at it. The command's
// runner is the first destination if there are two, and otherwise this host.
func (o Options) Run(
	ctx context.Context, end run.End, job run.Job, destinations []string, command Command,
) (*event.Summary, error) {
	f, err := newFleet(end, o, job.Test, destinations)
	if err != nil {
		return nil, err
	}
	defer f.close()
	first, receiver := f.hosts[0], f.hosts[len(f.hosts)-1]
	dialer := end.Name
	if first != receiver {
		dialer = cmp.Or(o.Name, first.name())
	}
	err = f.start(ctx, func(h *host, s *setup) {
		if h != receiver {
			s.Listen, s.Name, s.Labels = false, dialer, merged(s.Labels, end.Labels)
		}
	})
	if err != nil {
		return nil, err
	}
	f.address(ctx, []*host{receiver}, first == receiver)
	job.Address, job.Words = receiver.address, o.sendWords(destinations...)
	var unreached []string
	for _, h := range f.hosts {
		if errors.Is(h.failure, transport.ErrUnreachable) {
			unreached = append(unreached, h.failure.Error())
		} else if h.failure != nil {
			return nil, h.failure
		}
	}
	if unreached != nil {
		return untested(job, dialer, receiver.name(), unreached...), nil
	} else if first == receiver {
		return command(ctx, Local{}, f.end, job)
	}
	summary, err := command(ctx, first.remote, f.end, job)
	switch {
	case errors.Is(err, ErrLost):
		return untested(job, dialer, receiver.name(), err.Error()), nil
	case errors.Is(err, errAtNode):
		return nil, fmt.Errorf("from %s: %w", first, err)
	}
	return summary, err
}

// untested is the incomplete result of a job whose hosts could not be reached, or were lost before it began.
func untested(job run.Job, dialer, listener string, reasons ...string) *event.Summary {
	nothing := newPartial(job)
	nothing.start.Run, nothing.start.Dialer.Name, nothing.start.Listener.Name = run.NewID(), dialer, listener
	return nothing.summary(reasons...)
}
