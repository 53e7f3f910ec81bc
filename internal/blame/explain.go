package blame

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
)

const (
	// maxFaults bounds the causes of one explanation.
	maxFaults = 16
	// anotherFault is the odds of one more fault, beforehand.
	anotherFault = 0.7
	// beam is how many explanations of each size are extended, and hopeless how far one may be
	// behind the best, as a log.
	beam     = 6
	hopeless = 16
	// patience is the size up to which hopeless ones are extended too.
	patience = 2
)

// explanation is some causes that together do all the damage.
type explanation struct {
	// chosen indexes the model's causes. Each takes the damaged flows that those before it leave.
	chosen []int
	// parts has the causes that took any, and last the unplaced cause if any were left.
	parts []part
	// weight is the log of prior times likelihood.
	weight float64
}

type part struct {
	*cause
	// seen is the chance that it is this cause, and not its unseen rival.
	seen float64
}

// search gathers the explanations that matter.
type search struct {
	*model
	tried map[string]bool
	found []*explanation
	best  *explanation
}

// explain returns the likely explanations, the best first. It adds one cause at a time to the best so far,
// and then tries every rival of each cause of the winner.
func (m *model) explain() []*explanation {
	// The causes with the most damage for their bytes take their flows first.
	density := func(c *cause) float64 { return m.fit(c, c.damaged).flows / max(leastBytes, c.bytes) }
	slices.SortStableFunc(m.causes[1:], func(a, b *cause) int { return cmp.Compare(density(b), density(a)) })
	s := &search{model: m, tried: map[string]bool{}}
	leading := []*explanation{s.try(nil)}
	for size := 0; size < maxFaults && len(leading) > 0; size++ {
		var longer []*explanation
		for _, e := range leading[:min(len(leading), max(1, beam-size))] {
			longer = append(longer, s.extend(e.chosen)...)
		}
		// One of a few faults can look hopeless until the others join it.
		leading = slices.DeleteFunc(longer, func(e *explanation) bool { return size >= patience && s.isHopeless(e) })
		slices.SortStableFunc(leading, byWeight)
	}
	for winner := (*explanation)(nil); winner != s.best; {
		winner = s.best
		for i := range winner.chosen {
			others := slices.Delete(slices.Clone(winner.chosen), i, i+1)
			s.try(others)
			s.extend(others)
		}
	}
	s.found = slices.DeleteFunc(s.found, s.isHopeless)
	slices.SortStableFunc(s.found, byWeight)
	return s.found
}

func byWeight(a, b *explanation) int { return cmp.Compare(b.weight, a.weight) }

func (s *search) isHopeless(e *explanation) bool { return e.weight < s.best.weight-hopeless }

// extend returns the new explanations that have one more cause.
func (s *search) extend(chosen []int) (longer []*explanation) {
	for i := 1; i < len(s.causes); i++ {
		if at, has := slices.BinarySearch(chosen, i); !has {
			longer = append(longer, s.try(slices.Insert(slices.Clone(chosen), at, i)))
		}
	}
	return slices.DeleteFunc(longer, func(e *explanation) bool { return e == nil })
}

// try weighs an explanation. It returns nil for one that is known, or has a cause with nothing to explain.
func (s *search) try(chosen []int) *explanation {
	var key []byte
	for _, i := range chosen {
		key = binary.AppendUvarint(key, uint64(i))
	}
	if s.tried[string(key)] {
		return nil
	}
	s.tried[string(key)] = true
	unplaced := s.causes[0]
	e, left := &explanation{chosen: chosen}, slices.Clone(unplaced.damaged)
	rest := s.fit(unplaced, unplaced.damaged).damage
	for _, i := range chosen {
		taken := left.take(s.causes[i].damaged)
		if taken == nil {
			return nil
		}
		f := s.fit(s.causes[i], taken)
		rest.add(&f.damage, -1)
		e.parts, e.weight = append(e.parts, part{s.causes[i], f.seen}), e.weight+f.weight
	}
	if rest.flows > 0 {
		e.parts = append(e.parts, part{unplaced, 1})
		e.weight += unplaced.prior + unplaced.spared.likelihood(&rest)
	}
	e.weight += float64(len(e.parts)) * math.Log(anotherFault)
	if s.best == nil || e.weight > s.best.weight {
		s.best = e
	}
	if !s.isHopeless(e) {
		s.found = append(s.found, e)
	}
	return e
}
