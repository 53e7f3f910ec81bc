package trace

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"wireproof/internal/event"
)

const (
	// routesTime leaves room for the last probe and the channel's close, within 3 s.
	routesTime = 2400 * time.Millisecond
	maxRoutes  = 4
)

// AddRoutes gives a run that has ended the routes of its first damaged connections,
// or a note of why it has none. The function traces them, as Routes does.
func AddRoutes(s *event.Summary, routesOf func([]event.Flow) ([]event.TracedFlow, error)) {
	var flows []event.Flow
	for _, flow := range s.Flows {
		alike := flows == nil || flow.Direction == flows[0].Direction && flow.Datagram == flows[0].Datagram
		if !flow.OnControl() && len(flows) < maxRoutes && alike {
			flows = append(flows, flow)
		}
	}
	if len(flows) == 0 || s.Loopback {
		return
	}
	routes, err := routesOf(flows)
	if err != nil {
		s.Notes = append(s.Notes, "The damaged connections were not traced: "+err.Error()+".")
	}
	for _, pair := range s.Pairs {
		for i := 0; i < len(routes) && pair.Direction == flows[0].Direction; i++ {
			routes[i].Sender, routes[i].Receiver = pair.Sender, pair.Receiver
		}
	}
	s.Routes = routes
}

// Routes traces closed connections of one test and one direction. It leaves their nodes to the caller.
func Routes(ctx context.Context, target Target, flows []event.Flow) ([]event.TracedFlow, error) {
	if len(flows) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, routesTime)
	defer cancel()
	ports := make([]int, len(flows))
	for i, flow := range flows {
		ports[i] = flow.SourcePort
	}
	routes, err := followLike(ctx, target, flows[0], ports)
	var traced []event.TracedFlow
	for i, route := range routes {
		traced = append(traced, event.TracedFlow{
			SourcePort: ports[i], Damaged: flows[i].Mismatches > 0, Datagram: flows[i].Datagram,
			Mismatches: flows[i].Mismatches, Route: route.Event(),
		})
	}
	return traced, err
}

// followLike traces the flows that differ from the given one only in their source port.
func followLike(ctx context.Context, target Target, flow event.Flow, ports []int) ([]Route, error) {
	if err := Traceable(flow, target.Pinned); err != nil {
		return nil, err
	}
	along := func(probe Prober) ([]Route, error) {
		if flow.Datagram {
			probe = Datagrams(probe)
		}
		return Follow(ctx, probe, ports)
	}
	if flow.Direction == event.Forward {
		// This needs nothing of the receiver, which may have left with its one run.
		local, _ := netip.ParseAddrPort(flow.Sender.Local)
		receiver, _ := netip.ParseAddrPort(flow.Sender.Remote)
		return along(forwardProber(target.Test, local.Addr(), receiver, 50*time.Millisecond))
	}
	tracer, err := Open(ctx, target)
	if err != nil {
		return nil, err
	}
	defer tracer.Close()
	return along(tracer.askReceiver)
}

// Traceable says why probes would not take the route that a connection took.
// Pinned says that its source port was chosen.
func Traceable(flow event.Flow, pinned bool) error {
	dialler, listener := event.Orient(flow.Direction, flow.Sender, flow.Receiver)
	own, err := netip.ParseAddrPort(dialler.Local)
	seen, _ := netip.ParseAddrPort(listener.Remote)
	switch {
	case err != nil:
		return errors.New("the connection has no IP address")
	case seen.Port() != own.Port():
		return errors.New("NAT or a proxy changes the source port, so probes would not follow the data")
	case flow.Direction == event.Reverse && own.Addr().Is6() && !pinned && !flow.Datagram:
		return errors.New("the receiver's IPv6 flow label was random; --cport fixes it")
	}
	return nil
}
