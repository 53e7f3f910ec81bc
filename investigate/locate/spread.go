package locate

import (
	"math"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/investigate"
)

const (
	// leastRepeats is how often bad ports must be damaged again before damage is said to keep to ports.
	leastRepeats = 6
	// leastFlips is how many must turn from bad to clean, and from clean to bad, before it is said not to.
	leastFlips = 4
)

// connection is what a flow carried in one round.
type connection struct {
	investigate.Carried
	flow *flow
}

// damage sums up the damaged connections of a round.
type damage struct{ connections, occasions, bytes int64 }

func damageOf(round []connection) (d damage) {
	for _, c := range round {
		if c.Mismatches > 0 {
			d = damage{d.connections + 1, d.occasions + c.occasions(), d.bytes + c.BytesVerified}
		}
	}
	return d
}

// repeats is how often a bad connection was damaged, not counting the time that showed it to be bad.
func (d damage) repeats() float64 {
	return float64(d.occasions-d.connections) / float64(max(1, d.connections))
}

// decisive says that a connection which stayed undamaged beside these is clean.
func (d damage) decisive() bool { return math.Exp(-d.repeats()) <= cleanMiss }

// miss is the chance that a bad connection would have carried so many bytes undamaged beside these.
// So time in which the fault is off clears nothing.
func (d damage) miss(bytes int64) float64 {
	return math.Exp(-d.repeats() * min(1, float64(bytes*d.connections)/float64(max(1, d.bytes))))
}

// spread watches whether damage keeps to ports. That describes the fault, and has no part in naming its place.
type spread struct {
	// split is the latest round in which some connections were bad and others clean, as flows of one connection each.
	split flows
	// These count how ports fared in such rounds.
	stayedBad, turnedClean, turnedBad int
	// everywhere says that one round damaged nearly every connection, and uneven that one favoured a few.
	everywhere, uneven bool
}

// watch takes a round before its flows do.
func (s *spread) watch(round []connection, d damage) {
	s.everywhere = s.everywhere || len(round) >= MinFlows && nearlyAll(int(d.connections), len(round))
	s.uneven = s.uneven || blame.Clustered(d.connections, int64(len(round)), d.occasions)
	if !d.decisive() {
		return
	}
	var split flows
	for _, c := range round {
		f, now := c.flow, &flow{Carried: c.Carried, miss: d.miss(c.BytesVerified)}
		switch {
		case now.bad() && f.spared:
			s.turnedBad++
		case now.bad() && f.bad():
			s.stayedBad++
		case now.clean() && f.bad() && !f.spared:
			s.turnedClean++
		}
		split, f.spared = append(split, now), now.clean() || f.spared && !now.bad()
	}
	if len(split.clean()) > 0 {
		s.split = split
	}
}

func nearlyAll(part, whole int) bool { return 10*part >= 9*whole }

// doubtful says that ports have turned clean, which a fixed route never does.
func (s *spread) doubtful() bool { return s.turnedClean > 0 && 4*s.turnedClean >= s.stayedBad }

func (s *spread) of(all flows) event.Spread {
	bad, clean := all.bad(), len(all.clean())
	switch {
	case len(bad) == 0:
		return event.SpreadNone
	case s.doubtful() && min(s.turnedClean, s.turnedBad) >= leastFlips:
		return event.SpreadConnections
	case s.doubtful():
		return event.SpreadUnknown
	// Where all ports are alike, luck makes 1 in 100 of them clean. A flow with a drawn label has no second test.
	case clean >= 3 && 16*clean >= len(all) && (s.stayedBad >= leastRepeats || bad[0].Label != 0):
		return event.SpreadPorts
	// In time, every port is damaged behind NAT too.
	case len(bad) >= MinFlows && clean == 0 && (s.everywhere || nearlyAll(len(bad), len(all)) && !s.uneven):
		return event.SpreadAll
	default:
		return event.SpreadUnknown
	}
}

// occasions counts the hits that lie well apart, since one fault can damage many frames in a row.
func (c connection) occasions() (count int64) {
	var last time.Time
	for _, hit := range c.Hits {
		if count == 0 || hit.Sub(last) > c.To.Sub(c.From)/32 {
			count, last = count+1, hit
		}
	}
	return max(count, min(1, c.Mismatches))
}
