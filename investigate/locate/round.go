package locate

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/trace"
	"wireproof/investigate"
)

const (
	shortestRound = 250 * time.Millisecond
	longestRound  = time.Minute
	// timedRounds is how many of the longest rounds fit in -t, and sizedRounds how many of the largest in -n.
	timedRounds, sizedRounds = 12, 4
	// firstBytes is what a flow sends in the first round, and leastBytes what it sends if -n is tight.
	firstBytes, leastBytes = 256 << 10, 64 << 10
	// oftenDamaged is the damage of a round from which it counts as frequent.
	oftenDamaged = 4
)

// leg is one pair's part in a round.
type leg struct {
	*pair
	// again are the flows to test again, and fresh counts those from new ports.
	again flows
	fresh int

	carried []investigate.Carried
	sent    int64
}

// send runs one round, and sizes the next. It is false if no flow is worth testing now.
func (s *search) send(ctx context.Context) bool {
	legs, count := s.choose()
	if count == 0 {
		return false
	}
	// Under -n too, each pair should have its turn.
	share := max(leastBytes, s.allowed/max(sizedRounds, int64(len(s.nodes)-1))/count)
	room := max(1, (s.allowed-s.sent)/count)
	round := investigate.Round{Bytes: min(s.bytes, share, room), Limit: s.roundLimit(), Others: len(legs) - 1}
	began := time.Now()
	var sending sync.WaitGroup
	for _, l := range legs {
		sending.Go(func() { l.failure = l.send(ctx, round) })
	}
	sending.Wait()
	s.rounds++
	s.timedOut = time.Since(began) >= round.Limit
	d := s.count(legs, began)
	if s.allowed-s.sent < count<<10 {
		s.sent = s.allowed
	}
	s.resize(round, legs, d, time.Since(began))
	return true
}

// resize sets the size of the next round. While a place could still be shown from a few more damaged flows, that
// is what brings about one: the search then ends soon after it can, and each round's pairs suit all that is known.
func (s *search) resize(last investigate.Round, legs []*leg, d damage, took time.Duration) {
	bad := int64(len(s.flows.bad()))
	// A round says nothing of the rate of a fault whose pairs it left out.
	if bad > 0 && !slices.ContainsFunc(legs, func(l *leg) bool { return len(l.flows.bad()) > 0 }) {
		return
	}
	s.offered += last.Bytes
	s.frequent = d.occasions >= oftenDamaged && (bad >= enoughDamaged || took < trace.Refill)
	switch {
	case bad > 0 && bad < enoughDamaged && !s.frequent:
		s.bytes = max(firstBytes, min(s.offered/bad, 2*last.Bytes))
	case s.timedOut || d.decisive():
		s.bytes = last.Bytes
	case d.connections == 0 && took < shortestRound:
		s.bytes = 4 * last.Bytes
	default:
		s.bytes = 2 * last.Bytes
	}
}

func (s *search) roundLimit() time.Duration {
	return max(shortestRound, min(s.left(), s.budget/timedRounds, longestRound)).Round(time.Millisecond)
}

func (l *leg) send(ctx context.Context, round investigate.Round) (err error) {
	round.Ports = l.again.ports()
	for range l.fresh {
		port, err := l.NewPort(ctx)
		if err != nil {
			return err
		}
		round.Ports = append(round.Ports, port)
	}
	l.carried, l.sent, err = l.Send(ctx, round)
	// The order in which they ended may follow their routes.
	slices.SortFunc(l.carried, func(a, b investigate.Carried) int { return a.Port - b.Port })
	return err
}

// count adds a round's connections to their flows.
func (s *search) count(legs []*leg, began time.Time) damage {
	var round []connection
	for _, l := range legs {
		s.sent += l.sent
		l.traceable = l.untraced == nil && len(l.flows)+len(l.carried) > 0
		for _, c := range l.carried {
			f := l.flowAt(c.Port)
			if f == nil {
				f = &flow{Carried: investigate.Carried{Port: c.Port}, ends: l.ends, miss: 1}
				l.flows, s.flows = append(l.flows, f), append(s.flows, f)
			}
			if c.Mismatches > 0 {
				s.leastMSS = min(c.MSS, cmp.Or(s.leastMSS, c.MSS))
			}
			round = append(round, connection{c, f})
		}
	}
	d := damageOf(round)
	s.spread.watch(slices.DeleteFunc(slices.Clone(round), func(c connection) bool { return c.MSS < s.leastMSS }), d)
	for _, c := range round {
		// The hosts' clocks may differ, so the evidence goes by this one.
		c.flow.samples = append(c.flow.samples, sample{mss: c.MSS, Sample: blame.Sample{
			Sender: c.flow.ends.Sender, Receiver: c.flow.ends.Receiver, SourcePort: c.Port,
			Bytes: c.BytesVerified, Mismatches: c.Mismatches, From: began, To: began.Add(c.To.Sub(c.From)),
		}})
		if c.MSS >= s.leastMSS {
			c.flow.miss *= d.miss(c.BytesVerified)
		}
		c.flow.add(c.Carried)
	}
	return d
}
