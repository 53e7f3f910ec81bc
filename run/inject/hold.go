package inject

import (
	"bytes"
	"math/rand/v2"
	"time"
)

const (
	// windowWait is how long a fault waits for the bytes that it spans.
	windowWait = 100 * time.Millisecond
	// tailWait is how long the last bytes wait for the close that loses them.
	tailWait = time.Second
)

// holdWindow collects the bytes of the fault that is due, and says how many it took.
func (s *Writer) holdWindow(data []byte) int {
	if len(s.held) == 0 {
		s.flushBy = time.Now().Add(windowWait)
	}
	window := s.path.plan.window()
	n := min(len(data), window-len(s.held))
	s.held = append(s.held, data[:n]...)
	if len(s.held) == window {
		s.damageHeld()
	}
	return n
}

// damageHeld damages the held bytes. If the change would be too small to be recognised, the fault moves on
// to the next bytes.
func (s *Writer) damageHeld() {
	plan, at, out := &s.path.plan, *s.due, s.held
	s.due = nil
	if !plan.ZeroHeavy || zeroHeavy(s.held) {
		changed := plan.edit(s.held, rand.New(rand.NewPCG(at.seed, 0)))
		if at.slides > 0 && !looksLike(plan.Kind, s.held, changed) {
			at.slides--
			s.due = &at
		} else if !bytes.Equal(changed, s.held) && s.path.commit(s.direction, at) {
			out = changed
		}
	}
	s.release(out)
}

// holdTail passes on all but the last bytes so far.
func (s *Writer) holdTail(data []byte) {
	surplus := max(len(s.held)+len(data)-int(s.path.plan.Length), 0)
	old := min(surplus, len(s.held))
	s.pass(s.held[:old])
	s.pass(data[:surplus-old])
	s.held = append(s.held[old:], data[surplus-old:]...)
	s.flushBy = time.Now().Add(tailWait)
}

// release passes on data in place of the held bytes.
func (s *Writer) release(data []byte) {
	s.pass(data)
	s.held, s.flushBy = s.held[:0], time.Time{}
}
