package stream

import (
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/run/core"
)

// slot is one of the -P connections of a direction. Under a shape that churns, many
// streams fill it, one after another.
type slot struct {
	test      *settings.Test
	direction event.Direction
	stream    *stream
	// left is the payload that the slot has yet to carry, and share all of it.
	left, share int64

	// shape is that of all its streams, unless it has a round: its shapes under all, in order.
	shape settings.Shape
	round []settings.Shape
	// A phase is one shape's turn in the round.
	phase     int
	phaseLeft int64
	phaseEnd  time.Time
	// nextSize is the place in stoppedSizes of its next stream whose reader stops.
	nextSize uint64
}

func newSlots(test settings.Test) (slots []*slot) {
	for d, direction := range test.Directions() {
		for i := range test.Parallel {
			share := test.Share(d, i)
			s := &slot{
				test: &test, direction: direction, left: share, share: share, shape: test.Shape, phase: -1,
				nextSize: uint64(i),
			}
			switch {
			case test.Shape == settings.AllShapes:
				s.round = roundOf(test, direction, i)
			case test.Shape == settings.StoppedReader:
				// So that runs with few connections try every size too.
				s.nextSize += test.Seed % uint64(len(stoppedSizes))
			case !suits(test.Shape, direction):
				s.shape = settings.Saturate
			}
			slots = append(slots, s)
		}
	}
	return slots
}

// suits is false for a reply in the direction that the dialler sends.
func suits(shape settings.Shape, direction event.Direction) bool {
	return shape != settings.HalfClose || direction == event.Reverse
}

// roundOf lists the shapes of a direction's ith slot under all. Readers stop in only a few
// slots, so that the rest keep the path busy meanwhile.
func roundOf(test settings.Test, direction event.Direction, i int) []settings.Shape {
	round := test.Shapes()
	if test.Via == settings.ViaCommand {
		round = commandRound(test.Parallel, i)
	}
	return slices.DeleteFunc(round, func(shape settings.Shape) bool {
		return !suits(shape, direction) || shape == settings.StoppedReader && i >= len(stoppedSizes)
	})
}

// commandRound starts a command as seldom as it can. A few slots begin with the shapes that need
// connections of their own. Then each has one stream to the end of the run, which turns through the others.
func commandRound(parallel, i int) (round []settings.Shape) {
	const stopping = 3
	if i < stopping {
		round = append(round, settings.Saturate, settings.StoppedReader)
	}
	if i == stopping%parallel {
		round = append(round, settings.HalfClose, settings.Churn)
	}
	return append(round, settings.AllShapes)
}

// plan describes the slot's next stream.
func (s *slot) plan(connection uint32) Plan {
	p := Plan{Plan: core.Plan{Direction: s.direction, Shape: s.shape, Bytes: s.left}}
	p.ID.Connection = connection
	if s.round != nil {
		p.Shape = s.nextShape()
	}
	if s.round != nil && p.Shape != settings.AllShapes {
		p.Bytes, p.Duration = min(s.left, s.phaseLeft), phaseLength(s.test)
	}
	switch p.Shape {
	case settings.Churn, settings.HalfClose:
		p.Bytes = min(p.Bytes, int64(1+connection%4)*int64(max(s.test.Batch(), s.test.FrameLength())))
	case settings.StoppedReader:
		p.Bytes = min(p.Bytes, s.stoppedSize())
	}
	if p.Wait = waits[p.Shape].length; p.Wait > 0 {
		p.Duration = p.Wait + phaseLength(s.test)
	}
	return p
}

// stoppedSizes are those of the streams whose reader stops. The largest fills every buffer on the
// path. The others end while the reader is stopped, with their last bytes in one buffer or another.
var stoppedSizes = [...]int64{32 << 20, 512 << 10, 4 << 20, 64 << 10, 8 << 20, 2 << 20}

func (s *slot) stoppedSize() int64 {
	size := stoppedSizes[s.nextSize%uint64(len(stoppedSizes))]
	s.nextSize++
	if s.round != nil {
		// No window holds this stream back, so it gets what the slot's saturating one would carry meanwhile.
		size = min(size, max(1, 4*s.stream.carried))
	}
	return size
}

// count takes payload that has been carried.
func (s *slot) count(bytes int64) { s.left, s.phaseLeft = s.left-bytes, s.phaseLeft-bytes }

// nextShape moves on in the round, unless churn has more of its phase to go.
func (s *slot) nextShape() settings.Shape {
	churning := s.phaseLeft > 0 && s.stream.Shape == settings.Churn && !time.Now().After(s.phaseEnd)
	if !churning || s.test.Via == settings.ViaCommand {
		s.phase++
		s.phaseLeft, s.phaseEnd = s.share/int64(len(s.round))+1, time.Now().Add(phaseLength(s.test))
	}
	return s.round[s.phase%len(s.round)]
}

// phaseLength fits the shapes into even a short run about twice, as draining takes time too.
func phaseLength(test *settings.Test) time.Duration {
	if limit := test.Limit(); limit > 0 {
		return min(2*time.Second, limit/time.Duration(2*len(settings.Shapes())))
	}
	return 2 * time.Second
}
