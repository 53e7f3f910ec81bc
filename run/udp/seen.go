package udp

// remembered is how far back a flow can tell a late datagram from a duplicate.
const remembered = 1 << 14

// seen remembers what became of a flow's latest frames.
type seen struct {
	// next is one past the highest frame that is known to have been sent.
	next uint64
	// highest is one past the highest frame that has arrived.
	highest          uint64
	arrived, damaged bitRing
}

type bitRing [remembered / 64]uint64

// set returns what the bit was.
func (r *bitRing) set(frame uint64) bool {
	word, bit := &r[frame%remembered/64], uint64(1)<<(frame%64)
	was := *word&bit != 0
	*word |= bit
	return was
}

func (r *bitRing) clear(frame uint64) { r[frame%remembered/64] &^= 1 << (frame % 64) }

// advance notes that all frames below next were sent, and returns how many of them are new.
func (s *seen) advance(next uint64) int64 {
	if next <= s.next {
		return 0
	}
	added := next - s.next
	for frame := next - min(added, remembered); frame < next; frame++ {
		s.arrived.clear(frame)
		s.damaged.clear(frame)
	}
	s.next = next
	return int64(added)
}

type arrival int

const (
	inOrder arrival = iota
	reordered
	duplicate
	// forgotten is a frame that came too late to tell from a duplicate. It counts as lost.
	forgotten
)

// add notes a frame below next. It also says whether that is its first damage.
func (s *seen) add(frame uint64, damaged bool) (arrival, bool) {
	if s.next-frame > remembered {
		return forgotten, damaged
	}
	damaged = damaged && !s.damaged.set(frame)
	switch {
	case s.arrived.set(frame):
		return duplicate, damaged
	case frame < s.highest:
		return reordered, damaged
	}
	s.highest = frame + 1
	return inOrder, damaged
}

// firstMissing finds a frame in a range that has not arrived.
func (s *seen) firstMissing(from, to uint64) (uint64, bool) {
	for frame := max(from, s.next-min(s.next, remembered)); frame < to; frame++ {
		if s.arrived[frame%remembered/64]>>(frame%64)&1 == 0 {
			return frame, true
		}
	}
	return 0, false
}
