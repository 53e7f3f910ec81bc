package stream

import (
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/run/core"
)

// slot is one of the -P connections of a direction. Under churn and all, many
// streams fill it, one after another.
type slot struct {
	test      *settings.Test
	direction event.Direction
	stream    *stream
	// left is the payload that the slot has yet to carry, and share all of it.
	left, share int64

	// A phase is one shape's turn under all.
	phase     int
	phaseLeft int64
	phaseEnd  time.Time
}

func newSlots(test settings.Test) (slots []*slot) {
	for d, direction := range test.Directions() {
		for i := range test.Parallel {
			share := test.Share(d, i)
			slots = append(slots, &slot{test: &test, direction: direction, left: share, share: share, phase: -1})
		}
	}
	return slots
}

// plan describes the slot's next stream.
func (s *slot) plan(connection uint32) Plan {
	p := Plan{Plan: core.Plan{Direction: s.direction, Shape: s.test.Shape, Bytes: s.left}}
	p.ID.Connection = connection
	if p.Shape == settings.AllShapes {
		if s.phaseLeft <= 0 || s.stream.Shape != settings.Churn || time.Now().After(s.phaseEnd) {
			s.nextPhase()
		}
		shapes := settings.Shapes()
		p.Shape, p.Bytes, p.Duration = shapes[s.phase%len(shapes)], min(s.left, s.phaseLeft), s.phaseLength()
	}
	if p.Shape == settings.Churn {
		p.Bytes = min(p.Bytes, int64(1+connection%4)*int64(max(s.test.Batch(), s.test.FrameLength())))
	}
	return p
}

// count takes payload that has been carried.
func (s *slot) count(bytes int64) { s.left, s.phaseLeft = s.left-bytes, s.phaseLeft-bytes }

func (s *slot) nextPhase() {
	s.phase++
	s.phaseLeft, s.phaseEnd = s.share/int64(len(settings.Shapes()))+1, time.Now().Add(s.phaseLength())
}

// phaseLength fits every shape into even a short run twice, as draining takes time too.
func (s *slot) phaseLength() time.Duration {
	if limit := s.test.Limit(); limit > 0 {
		return min(2*time.Second, limit/time.Duration(2*len(settings.Shapes())))
	}
	return 2 * time.Second
}
