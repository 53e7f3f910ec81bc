package locate

import (
	"context"
	"slices"
	"time"
)

const (
	shortestRound = 250 * time.Millisecond
	longestRound  = time.Minute
)

// send runs one round, and sizes the next.
func (s *search) send(ctx context.Context) error {
	chosen, err := s.choose(ctx)
	if err != nil {
		return err
	}
	began, limit := time.Now(), s.roundLimit()
	each := min(s.bytes, max(1, s.bytesLeft/int64(len(chosen))))
	streams, err := s.path.Send(ctx, Round{Ports: chosen.ports(), Bytes: each, Limit: limit})
	if each < s.bytes {
		s.bytesLeft = 0
	} else {
		s.bytesLeft -= each * int64(len(chosen))
	}
	s.round++
	s.sent = time.Now()
	s.traceable = s.untraced == nil
	s.spread.watch(streams)
	w := s.flows.count(s.round, streams)

	took := s.sent.Sub(began)
	s.timedOut = took >= limit
	bad := len(s.flows.bad())
	cheap := took < min(limit/10, shortestRound) && s.bytes < s.bytesLeft/int64(4*rounds*len(chosen))
	// Few flows, or none, may have taken the bad route so far. More bad flows also decide the others sooner.
	if bad == 0 && took > limit/4 || bad > 0 && bad < leastBad && s.flows.probablyClean() {
		s.wanted = s.moreFlows()
	}
	switch {
	case bad == 0 && cheap:
		s.bytes *= 4
	// A round decides the most flows for its bytes when it damages most of the known bad ones, but not all.
	case !s.timedOut && (cheap || bad == 0 || 5*w.damaged < 3*w.count || s.spread.doubtful() || s.noneClean()):
		s.bytes *= 2
	case !cheap && w.damaged == w.count && w.mismatches > 3*int64(w.count) && !s.noneClean():
		s.bytes = max(firstBytes, s.bytes/4, min(s.bytes, 2*w.bytes/w.mismatches))
	}
	return err
}

func (s *search) moreFlows() int { return max(len(s.flows), min(maxFlows, len(s.flows)+s.parallel)) }

func (s *search) roundLimit() time.Duration {
	return max(shortestRound, min(s.left(), s.budget/rounds, longestRound)).Round(time.Millisecond)
}

// noneClean says that most flows are bad and the others may be too.
func (s *search) noneClean() bool {
	return 2*len(s.flows.bad()) > len(s.flows) && len(s.flows.clean()) == 0
}

// choose picks the next round's flows: a few known bad ones as a control, and those most in doubt.
func (s *search) choose(ctx context.Context) (flows, error) {
	for len(s.flows) < s.wanted {
		port, err := s.path.NewPort(ctx)
		if err != nil {
			return nil, err
		}
		s.flows = append(s.flows, &flow{Carried: Carried{Port: port}, miss: 1, doubt: 1})
	}
	bad, doubted := s.flows.newestBad(), s.flows.leastTested()
	if len(s.inference.places) > 0 && len(s.inference.unexplained) > 0 {
		bad = s.inference.unexplained
	}
	if unsettled := doubted.where((*flow).unsettled); len(unsettled) > 0 && !s.spread.doubtful() {
		doubted = unsettled
		if len(s.flows.bad()) >= leastBad {
			// Keep to the same flows: a few that are proved clean can name a place, and many that are almost clean
			// cannot.
			doubted = s.flows.where((*flow).unsettled)
		}
	}
	doubted = doubted.first(s.parallel - min(len(bad), s.parallel/4))
	count := s.parallel / 4
	if s.noneClean() || s.spread.doubtful() {
		// Only a whole round can show that every connection is bad, or which are.
		count = s.parallel - len(doubted)
	}
	return slices.Concat(bad.first(count), doubted), nil
}
