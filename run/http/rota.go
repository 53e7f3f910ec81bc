package http

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

const (
	// A kind that is not bulk gets one part in so many of the workers' time, and less when the run is after speed.
	usualParts, saturatingParts = 20, 400
	// maxRefusals is how many requests of a kind in a row the path may refuse, before no more are sent.
	maxRefusals = 8
)

// rota decides which kind each of one direction's workers sends next. Any goroutine may call it.
type rota struct {
	parts, workers int
	// hadLarge says that a large body has had its turn.
	hadLarge atomic.Bool

	mu sync.Mutex
	// The rare kinds go to one worker at a time, when they are due. The usual ones take turns at the rest.
	rare, usual []*slot
	turns       int
}

// slot is a kind's place in a rota.
type slot struct {
	*kind
	rare     bool
	due      time.Time
	busy     bool
	refusals int
}

func newRota(test settings.Test, direction event.Direction) *rota {
	r := &rota{parts: usualParts, workers: test.Parallel}
	if afterSpeed(test) {
		r.parts = saturatingParts
	}
	chosen := kindsOf(test, direction)
	for _, k := range chosen {
		s := &slot{kind: k, rare: !k.bulk && chosen[0].bulk}
		if k.name == settings.RequestLarge {
			// It may take all of -b for a while, so the others go first.
			s.due = time.Now().Add(min(test.Limit()/5, 2*time.Second))
		}
		if s.rare {
			r.rare = append(r.rare, s)
		} else {
			r.usual = append(r.usual, s)
		}
	}
	return r
}

// take returns nil if the path has refused every usual kind. The caller must call done after the turn.
func (r *rota) take() (s *slot, done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	isDue := func(s *slot) bool { return !s.busy && s.refusals < maxRefusals && !now.Before(s.due) }
	// Each usual kind goes first once, so that even the shortest run has plain bodies.
	if at := slices.IndexFunc(r.rare, isDue); at >= 0 && r.turns >= len(r.usual) {
		s = r.rare[at]
		// At the back, it cannot keep the others waiting.
		s.busy, r.rare = true, append(slices.Delete(r.rare, at, at+1), s)
		return s, func() { r.rest(s, time.Since(now)) }
	}
	for range r.usual {
		s = r.usual[r.turns%len(r.usual)]
		if r.turns++; s.refusals < maxRefusals {
			return s, func() {}
		}
	}
	return nil, nil
}

func (r *rota) rest(s *slot, took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rest := took * time.Duration(r.parts)
	if s.name != settings.RequestLarge && s.name != settings.RequestStreams {
		// Those two do the work of many connections.
		rest /= time.Duration(r.workers)
	}
	s.busy, s.due = false, time.Now().Add(rest)
}

// answered notes whether the path refused a request.
func (r *rota) answered(s *slot, refused bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.refusals++; !refused {
		s.refusals = 0
	}
}
