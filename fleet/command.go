package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/investigate/mesh"
	"wireproof/run"
)

// These are about to leave package control.
type (
	setup     = control.Setup
	readiness = control.Ready
	machine   = control.Machine
)

// Mesh starts a receiver at each of the config's addresses, which are ssh destinations, and tests them.
func Mesh(ctx context.Context, end run.End, o Options, config mesh.Config) (*event.Summary, error) {
	if _, err := mesh.DryRun(config); err != nil {
		return nil, err
	}
	f, err := newFleet(end, o, config.Test, config.Addresses)
	if err != nil {
		return nil, err
	}
	defer f.close()
	f.start(ctx, func(*host, *control.Setup) {})
	f.address(ctx, f.hosts, false)
	config.Addresses = nil
	for _, h := range f.hosts {
		if h.channel != nil {
			_ = h.channel.Send(&control.Legacy{Enrol: &control.Open{}})
		}
		config.Addresses = append(config.Addresses, cmp.Or(h.address, h.String()))
		config.Agents = append(config.Agents, mesh.Agent{Name: h.name(), Channel: h.channel, Failure: h.failure})
	}
	return mesh.Run(ctx, f.end, config)
}

// Run starts a receiver at the last destination. The task runs at the first if there are two, and otherwise here.
func Run(
	ctx context.Context, end run.End, o Options, destinations []string, task control.CommandLine,
) (*event.Summary, error) {
	f, err := newFleet(end, o, task.Test, destinations)
	if err != nil {
		return nil, err
	}
	defer f.close()
	first, receiver := f.hosts[0], f.hosts[len(f.hosts)-1]
	f.start(ctx, func(h *host, s *control.Setup) {
		if h != receiver {
			s.Listen, s.Name, s.Labels = false, cmp.Or(o.Name, s.Name), end.Labels
		}
	})
	f.address(ctx, []*host{receiver}, first == receiver)
	task.Address, task.Words = receiver.address, slices.Concat([]string{"wireproof", "send"}, destinations, o.Args())
	if o.Port != 0 {
		task.Words = append(task.Words, "-p", fmt.Sprint(o.Port))
	}
	seen := partial{planned: event.Start{
		Header: event.Header{Run: run.NewID()}, Directions: task.Test.Directions(), Command: jobOf(task).Command(),
		Dialer: event.Node{Name: end.Name}, Listener: event.Node{Name: receiver.name()},
	}}
	if first != receiver {
		seen.planned.Dialer.Name = cmp.Or(o.Name, first.name())
	}
	var reasons []string
	for _, h := range f.hosts {
		if errors.Is(h.failure, transport.ErrUnreachable) {
			reasons = append(reasons, h.failure.Error())
		} else if h.failure != nil {
			return nil, h.failure
		}
	}
	switch {
	case reasons != nil:
		return seen.summary(f.end.Events, reasons...), nil
	case first == receiver:
		return Perform(ctx, f.end, jobOf(task), task)
	default:
		return first.perform(ctx, f.end, task, &seen)
	}
}
