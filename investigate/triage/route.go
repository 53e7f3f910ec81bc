package triage

import (
	"fmt"
	"math"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// spread says how damage falls on the connections of a run.
type spread int

const (
	unknownSpread spread = iota
	everyConnection
	// someConnections is a bad route that was not shown to follow source ports.
	// In a tunnel or behind NAT, each new connection draws its route at random.
	someConnections
	// somePorts is a bad route that the same source ports take in every run.
	somePorts
)

// route is what the survey of connections found.
type route struct {
	spread spread
	// damaged and connections count over all its runs.
	damaged, connections int64
}

func (r route) found() bool { return r.spread == someConnections || r.spread == somePorts }

// connectionsToClear is how many new connections it takes to hit the route 999 times in 1,000, even if
// it carries only half the share that the survey saw.
func (r route) connectionsToClear() float64 {
	return 2 * math.Log(1000) * float64(r.connections) / float64(r.damaged)
}

// findRoute asks whether damage keeps to some connections, and if so, whether
// their source ports choose them.
func (s *search) findRoute() {
	test := s.base.test
	if test.Bidir || test.Shape.Churns() || s.base.losesTails() || isSpecial(test) {
		return // here some connections are spared with no route to blame
	}
	// Over HTTP, more connections would share -b and so have smaller bodies.
	if !s.base.overHTTP() || test.Bitrate == 0 {
		test.Parallel = max(test.Parallel, settings.Default().Parallel)
	}
	found, ports := s.survey(test)
	if found.spread == someConnections {
		s.widenTo(test.Parallel)
		if s.base.keptTo(ports) {
			found.spread = somePorts
			for port, runs := range ports {
				s.base.ports[port] += runs
			}
		} else {
			s.widenTo(blame.ConnectionsToMeet(found.damaged, found.connections) / 2)
		}
	}
	s.base.route = found
	if found.found() {
		s.series.Notify(fmt.Sprintf("damage kept to %d of %d connections that carried the same traffic",
			found.damaged, found.connections))
	}
}

// widenTo measures the baseline anew with more connections, since with few,
// many runs would miss the bad route.
func (s *search) widenTo(connections int) {
	test := s.base.test
	if test.Parallel >= connections {
		return
	}
	test.Parallel = connections
	narrow := s.base
	s.base = newBaseline(test, s.limit)
	if s.measure() != nil {
		s.base = narrow
	}
}

// survey runs the test past its first damage, with the same number of bytes on every connection, until
// the odds show whether only some connections are damaged. It also returns how many runs had damage on
// each source port.
func (s *search) survey(test settings.Test) (found route, ports map[int]int) {
	const (
		maxRuns, maxBlankRuns = 64, 3
		// One run can mislead, as when the fault pauses during it. Capping its odds means that three must agree.
		maxOddsOfRun, oddsFor, oddsAgainst = 30, 1e4, 1e-2
	)
	ports = map[int]int{}
	test.OnMismatch, test.Time = settings.Continue, settings.Duration(s.limit)
	// It begins with the higher estimate of the rate of damage, which is right unless the damage comes in bursts.
	size, maxSize := s.base.surveyBytes(test.Connections(), s.base.all.mean())
	ample, _ := s.base.surveyBytes(test.Connections(), s.base.gap())
	odds, blank, end := 1.0, 0, time.Now().Add(s.series.Left()/3)
	for runs := 0; runs < maxRuns && blank < maxBlankRuns && time.Now().Before(end); runs++ {
		if !s.justDamaged {
			_, _ = s.awaitDamage() // an error ends the next run too
		}
		r := s.run(atMost(test, min(size, maxSize)), 0)
		if r.err != nil {
			break
		}
		hits := blame.Hits(r.summary, seconds(r.seconds/16))
		damaged, parallel := hits.Connections, int64(test.Connections())
		if few := hits.Occasions < parallel/2; few && size < ample {
			size = ample
			continue
		} else if few && damaged > 0 {
			size *= 2 // the baseline overstated the rate
		}
		switch {
		case 8*damaged > 7*parallel:
			return route{spread: everyConnection}, ports
		case r.summary.BytesSent < int64(r.test.Bytes):
			// -t cut it short, so some connections may have carried little.
			maxSize = float64(r.summary.BytesSent) / 2
			continue
		case damaged == 0 && s.base.overHTTP():
			// The bodies of so short a run may be too small for the fault.
			blank++
			continue
		case damaged == 0:
			// A pause, or no connection drew the bad route.
			found.connections += parallel
			continue
		case hits.Partial || hits.Occasions == 1:
			blank++
			continue
		}
		for port := range hits.Ports {
			ports[port]++
		}
		found.damaged, found.connections = found.damaged+damaged, found.connections+parallel
		odds *= min(max(blame.RouteOdds(damaged, parallel, hits.Occasions), 1.0/maxOddsOfRun), maxOddsOfRun)
		if odds <= oddsAgainst {
			return route{spread: everyConnection}, ports
		}
		if odds >= oddsFor {
			found.spread = someConnections
			return found, ports
		}
	}
	return route{}, ports
}

// surveyBytes is enough to damage each connection about once, and for all to
// be busy together. A run of maxSize still fits well within -t.
func (b *baseline) surveyBytes(parallel int, gap exposure) (size, maxSize float64) {
	const hitsEach, framesEach, leastSeconds = 1.25, 8, 0.25
	perSecond := float64(b.rate) / 8 / float64(b.test.Format().Copies())
	each := max(hitsEach*gap.bytes, float64(framesEach*b.test.FrameLength()))
	return max(each*float64(parallel), leastSeconds*perSecond), 0.7 * b.limit.Seconds() * perSecond
}

// keptTo says whether the damage of the baseline's runs fell only on the given
// source ports, and too often for that to be chance.
func (b *baseline) keptTo(ports map[int]int) bool {
	for port := range b.ports {
		if ports[port] == 0 {
			return false
		}
	}
	share := float64(len(ports)) / float64(b.test.Connections())
	return pinned(b.test) && math.Pow(share, float64(b.firsts.hits)) <= blame.MaxChance
}

// routeSpread is the survey's result, unless tests of single connections contradicted the ports: an
// undamaged port had damage, or a damaged one had none.
func (f *findings) routeSpread() spread {
	spared := f.trialNamed(sparedPort)
	refuted := spared.shows(event.Reproduces) || spared != nil && spared.controlMisses == maxControlMisses
	if f.base.route.spread == somePorts && refuted {
		return someConnections
	}
	return f.base.route.spread
}
