package locate

import (
	"math"
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
)

const (
	// leastOccasions is how often a connection must be damaged before an undamaged one beside it is evidence.
	leastOccasions = 3
	// leastFlips is how many ports must turn from bad to clean, and from clean to bad, before damage is
	// said to follow connections rather than ports.
	leastFlips = 4
)

// spread watches the rounds for whether damage keeps to ports.
type spread struct {
	// split is the latest round in which some connections were bad and others
	// clean, as flows of one connection each.
	split flows
	// These count how ports fared from one split round to the next.
	stayedBad, turnedClean, turnedBad int
	// everywhere says that one round damaged nearly every connection.
	everywhere bool
}

func (s *spread) watch(streams []Carried) {
	var hit, occasions, bytes int64
	for i := range streams {
		if streams[i].Mismatches > 0 {
			hit, occasions, bytes = hit+1, occasions+streams[i].occasions(), bytes+streams[i].BytesVerified
		}
	}
	s.everywhere = s.everywhere || len(streams) >= MinFlows && 10*hit >= 9*int64(len(streams))
	if hit == 0 || occasions < (leastOccasions+2)*hit {
		return
	}
	round := make(flows, len(streams))
	for i, stream := range streams {
		share := min(1, float64(stream.BytesVerified*hit)/float64(max(1, bytes)))
		round[i] = &flow{Carried: stream, miss: math.Exp(-share * float64(occasions) / float64(hit))}
	}
	clean := round.clean()
	if len(clean) == 0 || !blame.Clustered(hit, hit+int64(len(clean)), occasions) {
		return
	}
	s.compare(round)
	s.split = round
}

func (s *spread) compare(round flows) {
	damaged := func(f *flow) bool { return f.occasions() >= leastOccasions }
	for _, now := range round {
		i := slices.IndexFunc(s.split, func(f *flow) bool { return f.Port == now.Port })
		switch {
		case i < 0:
		case damaged(s.split[i]) && now.bad():
			s.stayedBad++
		case damaged(s.split[i]) && now.clean():
			s.turnedClean++
		case s.split[i].clean() && damaged(now):
			s.turnedBad++
		}
	}
}

// doubtful says that a port has turned clean, which a fixed route never does.
func (s *spread) doubtful() bool { return s.turnedClean > 0 && 4*s.turnedClean >= s.stayedBad }

func (s *spread) of(all flows) event.Spread {
	bad, clean := len(all.bad()), len(all.clean())
	switch {
	case bad == 0:
		return event.SpreadNone
	case s.doubtful() && min(s.turnedClean, s.turnedBad) >= leastFlips:
		return event.SpreadConnections
	// Where all ports are alike, luck makes 1 in 100 of them clean.
	case clean >= 3 && 16*clean >= len(all):
		return event.SpreadPorts
	case bad == len(all) && s.everywhere:
		return event.SpreadAll
	default:
		return event.SpreadUnknown
	}
}
