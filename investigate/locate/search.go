package locate

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/trace"
)

const (
	// MinFlows is the least that are tested side by side.
	MinFlows = 8
	// maxFlows bounds the ports of a search, unless one round needs more.
	maxFlows = 256
	// leastBad is how many bad flows it takes for their shared hop to stand out.
	leastBad = 4
	// enoughExplained lets a search end before every bad flow is traced.
	enoughExplained = 24
	// maxWidenings is how often a search that explains too little may add flows, or test them again.
	maxWidenings = 3
	// rounds is how many of the longest rounds fit in a search.
	rounds     = 12
	firstBytes = 256 << 10
	// traceWait is how long the search waits for tracing, once all flows are decided, before it tests more.
	traceWait = 4 * time.Second
)

// Limits bound a search. Zero time or bytes is no limit.
type Limits struct {
	// Parallel is how many flows are tested side by side.
	Parallel int
	Time     time.Duration
	Bytes    int64
}

// search is the state of one direction's search.
type search struct {
	path     Path
	parallel int
	began    time.Time
	budget   time.Duration
	// bytesLeft is how many more bytes may be sent.
	bytesLeft int64

	flows  flows
	spread spread
	round  int
	// bytes is the size of the next round, and timedOut says that time cut the last one short.
	bytes    int64
	timedOut bool
	// wanted is how many flows to test.
	wanted    int
	widenings int
	// sent and swept are when the latest round and sweep ended.
	sent, swept time.Time

	table *trace.Table
	// traceable says that more probes would tell more, and untraced why none can be sent.
	traceable bool
	untraced  error
	inference inference
	quotes    *event.Quotes
}

// Search tests a path until it can name the place, or has reached a
// limit. It returns what it found, and why it ended early if it did.
func Search(ctx context.Context, path Path, limits Limits) (*event.Locate, error) {
	s := &search{
		path: path, parallel: limits.Parallel, began: time.Now(),
		budget: cmp.Or(limits.Time, math.MaxInt64), bytesLeft: cmp.Or(limits.Bytes, math.MaxInt64),
		bytes: firstBytes, wanted: limits.Parallel, table: trace.NewTable(path.Probe), traceable: true,
	}
	err := s.classify(ctx)
	if err == nil {
		err = s.narrow(ctx)
	}
	return s.event(), err
}

func (s *search) left() time.Duration { return s.budget - time.Since(s.began) }

func (s *search) running(ctx context.Context) bool { return ctx.Err() == nil && s.left() > 0 }

// classify decides which flows are bad. It tests and traces by turns, so that routers' rate limits recover meanwhile.
func (s *search) classify(ctx context.Context) error {
	for s.round == 0 || s.running(ctx) && !s.finished() {
		if s.needsTraffic() {
			if err := s.send(ctx); err != nil {
				s.infer()
				return err
			}
		} else {
			trace.Pause(ctx, min(s.left(), trace.Refill-time.Since(s.swept)))
		}
		if time.Since(s.swept) >= trace.Refill && (s.timedOut || len(s.flows.bad()) > 0) {
			s.sweep(ctx)
		}
		s.infer()
		s.widen()
	}
	return nil
}

func (s *search) needsTraffic() bool {
	if s.bytesLeft <= 0 {
		return false
	}
	switch s.spread.of(s.flows) {
	case event.SpreadNone, event.SpreadUnknown:
		return true
	case event.SpreadPorts:
		// Where the first fault was quick to find, a second and rarer one gets some time.
		return time.Since(s.began) < min(3*time.Second, s.budget/10) || len(s.flows) < s.wanted ||
			slices.ContainsFunc(s.flows, (*flow).unsettled)
	default:
		return false
	}
}

func (s *search) finished() bool {
	switch a, spread := &s.inference, s.spread.of(s.flows); {
	case s.needsTraffic():
		return false
	case spread == event.SpreadConnections || spread == event.SpreadNone:
		return true
	case spread != event.SpreadPorts:
		return !s.traceable || s.fullyTraced(s.flows.first(MinFlows))
	case s.explained():
		return !s.traceable || !a.open && (a.untraced == 0 || a.explained >= enoughExplained) &&
			s.fullyTraced(s.flows.bad().first(leastBad)) && s.fullyTraced(s.flows.clean().first(leastBad+1))
	default:
		return !s.traceable && s.widenings == maxWidenings
	}
}

func (s *search) explained() bool {
	return len(s.inference.places) > 0 && len(s.inference.unexplained) == 0
}

// fullyTraced says whether every hop of some flows is known.
func (s *search) fullyTraced(some flows) bool {
	return !slices.ContainsFunc(some, func(f *flow) bool {
		return len(f.route.Hops) == 0 || f.route.Has(trace.Unknown)
	})
}

// widen asks for more flows, or more testing of the same ones, if they explain too little. It never
// picks flows by their routes, which would bias the statistics.
func (s *search) widen() {
	if s.spread.of(s.flows) != event.SpreadPorts || s.needsTraffic() || s.explained() {
		return
	}
	switch {
	case s.widenings == maxWidenings:
	case s.inference.contested:
		s.widenings++
		s.flows.doubt(0.1)
	case len(s.inference.places) > 0 && s.widenings == 0:
		// The other fault may be a rarer one, whose flows have passed for clean.
		s.widenings++
		s.flows.doubt(1)
	case !s.traceable && !s.branches():
		// With no routes to tell apart, the share of bad flows is the result.
		s.widenings, s.wanted = maxWidenings, max(s.wanted, 64)
	case !s.traceable || time.Since(s.sent) > traceWait:
		s.widenings++
		s.wanted = s.moreFlows()
		s.flows.doubt(0.05)
	}
}

// branches says whether any two flows are known to take different routes.
func (s *search) branches() bool {
	hops, _ := s.flows.candidates()
	return slices.ContainsFunc(hops, func(c candidate) bool { return s.flows.any(avoids, c) })
}

// sweep traces bad and undamaged flows by turns, each kind in its own order.
func (s *search) sweep(ctx context.Context) {
	if s.untraced != nil {
		return
	}
	var subjects []trace.Subject
	bad, controls := s.flows.bad(), s.flows.undamaged()
	for i := range max(2*len(bad), len(controls)) {
		if i%2 == 0 && i/2 < len(bad) {
			subjects = append(subjects, trace.Subject{Port: bad[i/2].Port})
		}
		if i < len(controls) {
			subjects = append(subjects, trace.Subject{Port: controls[i].Port, Control: true})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, s.left())
	defer cancel()
	var err error
	s.traceable, err = s.table.Sweep(ctx, subjects)
	if err != nil && ctx.Err() == nil {
		s.untraced = err
	}
	s.swept = time.Now()
}

func (s *search) infer() {
	for _, f := range s.flows {
		f.route = s.table.Route(f.Port)
	}
	s.inference = inference{}
	if s.spread.of(s.flows) == event.SpreadPorts {
		s.inference = infer(s.flows)
	}
}
