package locate

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/trace"
	"wireproof/investigate"
)

const (
	// quoteGap is the least time between two probes to a router that sets no limit.
	quoteGap = 10 * time.Millisecond
	// quoteChance is the highest chance of taking a hop after the fault for one before it.
	quoteChance = 0.005
	// leastDamaged is about how many damaged quotes it takes to show anything.
	leastDamaged = 5
	// enoughExpected ends the probing: so many of a hop's quotes should have been damaged, and none was.
	enoughExpected = 10
	// quotedShare is about how much of a packet a router quotes.
	quotedShare = 1.0 / 3
	packetSize  = 1500
	// A place that is known is narrowed for so long, if such a share of its packets is damaged.
	narrowingTime, narrowingRate = 10 * time.Second, 0.05
	// maxSteps ends the probing where damaged quotes show no boundary.
	maxSteps = 300
)

// quoting compares the payload that routers quote from probes along bad flows.
type quoting struct {
	flows flows
	// hops is indexed by TTL, less one.
	hops []quotedHop
	// unsteady says that one flow's probes took different routes.
	unsteady bool
	wayBack  event.Verdict
}

type quotedHop struct {
	intact, damaged int
	// from is the address that answered each flow.
	from map[int]netip.Addr
	seen map[quoter]bool
}

// quoter is a router, and one way in which it quoted.
type quoter struct {
	address netip.Addr
	quote   trace.Quote
}

// bothWays says that a router whose quote was damaged can also quote rightly.
func (h *quotedHop) bothWays() bool {
	for q := range h.seen {
		if q.quote == trace.Damaged && h.seen[quoter{q.address, trace.Intact}] {
			return true
		}
	}
	return false
}

func (h *quotedHop) quotes() int { return h.intact + h.damaged }

// narrow looks for the hop at which quotes turn damaged, in a stretch that the flows' routes cannot split.
func (s *search) narrow(ctx context.Context, e *event.Locate) error {
	q := s.newQuoting(e)
	if q == nil {
		return nil
	}
	var bytes, mismatches int64
	for _, f := range s.flows.bad() {
		bytes, mismatches = bytes+f.BytesVerified, mismatches+f.Mismatches
	}
	// The share of packets that are damaged, if the fault takes probes for data.
	rate := min(1, packetSize*float64(mismatches)/float64(max(1, bytes)))
	if len(e.Places) > 0 {
		s.budget = time.Since(s.began) + min(s.left(), narrowingTime)
	}
	if rate*float64(s.left()/quoteGap) < leastDamaged || len(e.Places) > 0 && rate < narrowingRate {
		return nil
	}
	trace.Pause(ctx, min(s.left(), trace.Refill-time.Since(s.swept)))
	err := s.quote(ctx, q, rate)
	e.Quotes = q.event()
	if place, ok := q.place(); ok {
		e.Places = narrowed(e.Places, place)
	}
	return err
}

// newQuoting returns nil where quotes have nothing to add.
func (s *search) newQuoting(e *event.Locate) *quoting {
	q := &quoting{flows: s.flows.bad().traced()}
	switch places := e.Places; {
	case s.pairs[0].untraced != nil || e.Spread == event.SpreadConnections:
		return nil
	case e.Spread == event.SpreadAll:
		q.flows = q.flows.first(MinFlows)
	case len(places) == 0:
		q.flows = q.flows.first(1)
	case len(places[0].Hops) == 1 || places[0].Evidence == event.ByLink:
		return nil
	default:
		q.flows = q.flows.where(func(f *flow) bool { return slices.Contains(places[0].Ports, f.Port) }).first(1)
	}
	if len(q.flows) == 0 {
		return nil
	}
	routers := q.flows[0].route.Hops[:len(q.flows[0].route.Hops)-1]
	if !(trace.Route{Hops: routers}).Has(trace.Answered) {
		return nil
	}
	q.hops = make([]quotedHop, len(routers))
	return q
}

func (s *search) quote(ctx context.Context, q *quoting, rate float64) error {
	began := time.Now()
	for step := 0; s.running(ctx); step++ {
		limited, err := q.step(ctx, s.pairs[0].probe, step)
		if err != nil {
			return nil //nolint:nilerr // the hops are known, and only the quotes fall short
		}
		quotes, damaged := q.totals()
		if damaged > 0 && q.wayBack == "" {
			if err := s.testWayBack(ctx, q); err != nil {
				return err
			}
		}
		// The rate is only a guess, as a frame counts once however many of its packets were damaged.
		// So it ends nothing once a quote was damaged. Routers answer a few probes at once, and then show their pace.
		expected, spent := min(rate, quotedShare)*float64(quotes)/float64(len(q.hops)), time.Since(began)
		tooSlow := spent > trace.Refill && expected*float64(s.left()+spent)/float64(spent) < leastDamaged/2
		futile := damaged == 0 && (tooSlow || expected > enoughExpected || step > 2 && quotes == 0)
		if q.sharp() || futile || damaged > 0 && (q.wayBack != event.Intact || step > maxSteps) {
			break
		}
		gap := quoteGap
		if limited {
			gap = trace.Refill
		}
		trace.Pause(ctx, min(s.left(), gap))
	}
	return nil
}

// testWayBack sends data the way that the quotes come, which may be what damaged them.
func (s *search) testWayBack(ctx context.Context, q *quoting) error {
	back := investigate.Round{Ports: s.flows.first(s.parallel).ports(), Limit: s.roundLimit(), Back: true}
	back.Bytes = min(4*firstBytes, (s.allowed-s.sent)/int64(len(back.Ports)))
	q.wayBack = event.Incomplete
	if back.Bytes < firstBytes {
		return nil
	}
	streams, sent, err := s.pairs[0].Send(ctx, back)
	s.sent += sent
	if slices.ContainsFunc(streams, func(s investigate.Carried) bool { return s.Mismatches > 0 }) {
		q.wayBack = event.Corrupt
	} else if err == nil && slices.ContainsFunc(streams, verifiedAny) {
		q.wayBack = event.Intact
	}
	return err
}

// step probes every hop of one flow at once, so that a fault that comes and goes
// treats them alike. It says whether a router held back its answer.
func (q *quoting) step(ctx context.Context, probe trace.Prober, step int) (limited bool, err error) {
	f := q.flows[step%len(q.flows)]
	var probes []trace.Probe
	for i := range q.hops {
		mute := step >= 3*len(q.flows) && q.hops[i].quotes() == 0
		if f.route.At(i+1).State != trace.Silent && i+1 < len(f.route.Hops) && !mute {
			probes = append(probes, trace.Probe{Port: f.Port, TTL: i + 1, Filled: true})
		}
	}
	answers, err := probe(ctx, probes)
	if err != nil {
		return false, err
	}
	for i, answer := range answers {
		hop := &q.hops[probes[i].TTL-1]
		if !answer.From.IsValid() {
			limited = true
			continue
		}
		if before, ok := hop.from[f.Port]; ok && before != answer.From {
			q.unsteady = true
		} else if hop.from == nil {
			hop.from, hop.seen = map[int]netip.Addr{}, map[quoter]bool{}
		}
		hop.from[f.Port], hop.seen[quoter{answer.From, answer.Quote}] = answer.From, true
		switch answer.Quote {
		case trace.Intact:
			hop.intact++
		case trace.Damaged:
			hop.damaged++
		}
	}
	return limited, nil
}

func (q *quoting) totals() (quotes, damaged int) {
	for _, hop := range q.hops {
		quotes, damaged = quotes+hop.quotes(), damaged+hop.damaged
	}
	return quotes, damaged
}

func verifiedAny(s investigate.Carried) bool { return s.BytesVerified > 0 }
