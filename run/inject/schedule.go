package inject

import (
	"math"
	"math/rand/v2"
)

// A schedule proposes the places of one stream's faults.
type schedule interface {
	// next looks at data, which begins at offset in the stream. It returns
	// the index of the next place, or len(data) if there is none in it.
	next(data []byte, offset int64) (int, place)
}

// place is where a fault may go.
type place struct {
	// opening marks a stream's first place, which is used only if the run has had no fault in this direction yet.
	opening bool
	// slides is how often the fault may move on to find bytes that it changes.
	slides int
	// seed decides the new bytes.
	seed uint64
}

const (
	maxSlides = 64
	never     = math.MaxInt64
)

func newSchedule(plan Plan, stream uint64) schedule {
	if plan.ByContent {
		return &byContent{seed: plan.Seed, threshold: math.MaxUint64 / uint64(plan.Every)}
	}
	s := &byOffset{random: rand.New(rand.NewPCG(plan.Seed, stream)), every: plan.Every}
	if plan.Offset != nil {
		s.at = *plan.Offset
	} else {
		s.at = handshakeSize*3/2 + s.random.Int64N(handshakeSize/2)
		s.place = place{opening: true, slides: maxSlides}
	}
	return s
}

// byOffset has one first place, and then memoryless gaps, so that short and
// long connections see the same rate.
type byOffset struct {
	random *rand.Rand
	every  int64
	at     int64
	place  place
}

func (s *byOffset) next(data []byte, offset int64) (int, place) {
	index := max(s.at-offset, 0)
	if index >= int64(len(data)) {
		return len(data), place{}
	}
	found := s.place
	found.seed = s.random.Uint64()
	s.at, s.place = never, place{slides: maxSlides}
	if s.every > 0 {
		s.at = offset + index + 1 + int64(min(s.random.ExpFloat64()*float64(s.every), never/2))
	}
	return int(index), found
}

// byContent picks the places where a hash of the last 64 bytes is small.
type byContent struct {
	seed, threshold, hash uint64
}

func (s *byContent) next(data []byte, offset int64) (int, place) {
	const spread = 0x9e3779b97f4a7c15
	hash := s.hash
	for i, b := range data {
		if (hash+s.seed)*spread <= s.threshold && offset+int64(i) >= handshakeSize {
			s.hash = hash + 1 // so that this place is not proposed again
			return i, place{seed: hash ^ s.seed}
		}
		hash = hash<<1 + (uint64(b)+1)*spread
	}
	s.hash = hash
	return len(data), place{}
}
