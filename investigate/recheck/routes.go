package recheck

import (
	"context"
	"slices"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/trace"
)

const (
	// maxTracedPairs and tracedAtOnce keep within routers' limits on answers.
	maxTracedPairs, tracedAtOnce = 8, 6
	// tracedForEach is how many flows are traced for each way that they are seen to take, and for
	// the one that they do not. A way that has its even share is then missed 1 time in 400.
	tracedForEach, maxTraced = 6, 192
)

// hop is an address at a distance from the sender.
type hop struct {
	ttl     int
	address string
}

// suspects are the places that a log names.
type suspects struct {
	hops []string
	// elsewhere says that one is no hop, but a node or a group of them.
	elsewhere bool
}

func suspectsIn(sum *event.Summary, locates []*event.Locate) (all suspects) {
	for _, s := range sum.Suspects {
		if s.Shared != nil && len(s.Hops) > 0 {
			all.hops = append(all.hops, s.Hops...)
		} else if s.Kind != event.SuspectPair {
			all.elsewhere = true
		}
	}
	for _, l := range locates {
		all.hops = append(all.hops, l.SuspectHops...)
	}
	return all
}

// on returns the suspects that are on a damaged flow's route. If the log names no place, that may be any of its hops.
func (all suspects) on(route event.Route) (via []hop, named bool) {
	var every []hop
	for i, address := range route.Hops {
		if address != nil && i < len(route.Hops)-1 {
			if every = append(every, hop{i + 1, *address}); slices.Contains(all.hops, *address) {
				via = append(via, hop{i + 1, *address})
			}
		}
	}
	if via != nil || all.elsewhere {
		return via, via != nil
	}
	return every, false
}

// crossing says whether routes still go where an old one did.
type crossing int

const (
	unknown crossing = iota
	avoids
	crosses
)

func crossingOf(route trace.Route, via []hop) crossing {
	result := crosses
	for _, h := range via {
		isIt := func(now trace.Hop) bool { return now.State == trace.Answered && now.Address.String() == h.address }
		if slices.ContainsFunc(route.Hops, isIt) {
			continue
		} else if route.At(h.ttl).State == trace.Answered {
			return avoids
		}
		result = unknown
	}
	return result
}

// survey is where a subject's flows go now.
type survey struct {
	routes map[int]trace.Route
	// of has what became of each old flow that was traced.
	of map[*oldFlow]crossing
	// moved says that some old port takes another route, and standIns are new ports that take an old one.
	moved    bool
	standIns []int
	err      error
}

// avoidsAll says that some old flows were traced, and that no route goes where any of them did.
func (s *survey) avoidsAll() bool {
	if s == nil {
		return false
	}
	for _, now := range s.of {
		if now != avoids {
			return false
		}
	}
	return len(s.of) > 0
}

// surveyAll traces the subjects that have old routes, one for each sender at a time.
func (r *recheck) surveyAll(ctx context.Context) map[*test]*survey {
	surveys, bySender := map[*test]*survey{}, map[event.Node][]*test{}
	for _, t := range r.tests {
		if len(t.routed()) > 0 && t.failure == nil && len(surveys) < maxTracedPairs {
			surveys[t] = &survey{routes: map[int]trace.Route{}, of: map[*oldFlow]crossing{}}
			bySender[t.ends().Sender] = append(bySender[t.ends().Sender], t)
		}
	}
	var tracing sync.WaitGroup
	for _, tests := range bySender {
		tracing.Go(func() {
			for _, t := range tests {
				surveys[t].err = surveys[t].take(ctx, t)
			}
		})
		if r.oneLink {
			tracing.Wait()
		}
	}
	tracing.Wait()
	return surveys
}

// routed lists the flows whose routes are followed up: the first few, and one for each other way that a suspect is on.
func (t *test) routed() (flows []*oldFlow) {
	for _, f := range t.flows {
		isNew := !slices.ContainsFunc(flows, func(other *oldFlow) bool { return slices.Equal(other.via, f.via) })
		if f.via != nil && pinnable(t.Test) && (len(flows) < tracedAtOnce || isNew && f.named) {
			flows = append(flows, f)
		}
	}
	return flows
}

// take traces the old ports and any earlier stand-ins, and then new ports until each old route is found or ruled out.
func (s *survey) take(ctx context.Context, t *test) error {
	ports := slices.Clone(t.standIns)
	for _, f := range t.routed() {
		ports = append(ports, f.Port)
	}
	ports, err := t.free(ctx, ports)
	for probe := t.link.Path(t.Direction, t.Test).Probe; err == nil && ctx.Err() == nil; ports = nil {
		for len(s.routes) > 0 && len(ports) < tracedAtOnce || len(ports) == 0 {
			port, err := t.link.NewPort(ctx)
			if err != nil {
				return err
			}
			ports = append(ports, port)
		}
		var routes []trace.Route
		routes, err = trace.Follow(ctx, probe, ports)
		for i, route := range routes {
			s.routes[ports[i]] = route
		}
		if s.judge(t.routed()) {
			break
		}
	}
	return err
}

// judge says whether the routes so far are enough.
func (s *survey) judge(flows []*oldFlow) (enough bool) {
	enough, s.moved, s.standIns = true, false, nil
	for _, f := range flows {
		own := crossingOf(s.routes[f.Port], f.via)
		if s.of[f] = own; own == crosses || own == unknown && len(s.routes[f.Port].Hops) > 0 {
			continue
		}
		s.moved, s.of[f] = true, unknown
		avoiding, ways := 0, []trace.Route{}
		for port, route := range s.routes {
			switch crossingOf(route, f.via) {
			case crosses:
				s.of[f], s.standIns = crosses, append(s.standIns, port)
			case avoids:
				isIt := func(way trace.Route) bool { return sameAt(way, route, f.via) }
				if avoiding++; !slices.ContainsFunc(ways, isIt) {
					ways = append(ways, route)
				}
			case unknown:
			}
		}
		switch wanted := min(maxTraced, tracedForEach*(len(ways)+1)); {
		case s.of[f] == crosses:
		case avoiding >= wanted && avoiding == len(s.routes):
			s.of[f] = avoids
		case avoiding == len(s.routes):
			enough = false
		}
	}
	slices.Sort(s.standIns)
	s.standIns = slices.Compact(s.standIns)
	return enough
}

func sameAt(a, b trace.Route, via []hop) bool {
	return !slices.ContainsFunc(via, func(h hop) bool { return a.At(h.ttl).Address != b.At(h.ttl).Address })
}

// avoided lists the hops of a flow's old route that none of the routes has. If each is on some, it is all of them.
func (s *survey) avoided(f *oldFlow) (addresses []string) {
	var all []string
	for _, h := range f.via {
		onNone := true
		for _, route := range s.routes {
			onNone = onNone && crossingOf(route, []hop{h}) != crosses
		}
		if all = append(all, h.address); onNone {
			addresses = append(addresses, h.address)
		}
	}
	if addresses == nil {
		return all
	}
	return addresses
}
