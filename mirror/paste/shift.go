package paste

import (
	"wireproof/mirror"
	"wireproof/mirror/align"
)

const (
	// A shift is judged on shiftSample bytes, and needs minShiftPairs of them to agree.
	shiftSample   = 4096
	minShiftPairs = 12
	// Shifts up to nearShift are all tried, and those up to farShift are searched for.
	nearShift, farShift = 32, 1 << 20
)

// shifted is two buffers with the same bytes, which lie distance further on in late than in early.
type shifted struct {
	early, late []byte
	distance    int
}

// inferShifted fills the gaps in a table of differences after a loss, a gain or a move. Such a table
// leaves out the bytes that happen to be equal in place, which would break one shift into many
// findings. It returns how much later the bytes lie in the changed half, or 0 if nothing shifted.
func inferShifted(h *mirror.Halves) int {
	unknown := make([]bool, len(h.Original))
	for _, gap := range h.Gaps {
		for i := range gap.Filler {
			unknown[gap.At[0]+i] = true
		}
	}
	var best shifted
	most := minShiftPairs - 1
	for _, s := range []shifted{{early: h.Original, late: h.Changed}, {early: h.Changed, late: h.Original}} {
		for _, s.distance = range s.distances() {
			if agreeing := s.agreement(unknown); agreeing > most {
				best, most = s, agreeing
			}
		}
	}
	if best.distance == 0 {
		return 0
	}
	for _, gap := range h.Gaps {
		if gap.IsWhole() {
			best.fill(gap.At[0], gap.At[0]+gap.Filler, unknown)
		}
	}
	if &best.early[0] == &h.Changed[0] {
		return -best.distance
	}
	return best.distance
}

func (s shifted) distances() (all []int) {
	for distance := 1; distance <= nearShift; distance++ {
		all = append(all, distance)
	}
	const probe = 8
	for from := 0; from+probe < min(len(s.early), 8*probe); from += probe {
		all = append(all, align.Index(s.late[from+1:min(len(s.late), farShift)], s.early[from:from+probe])+1)
	}
	return all
}

// agreement counts the shown bytes that the shift explains, or returns 0 unless it explains most.
func (s shifted) agreement(unknown []bool) int {
	pairs, agreeing := 0, 0
	for i := 0; i < shiftSample && i+s.distance < len(s.late); i++ {
		if !unknown[i] && !unknown[i+s.distance] {
			pairs++
			if s.early[i] == s.late[i+s.distance] {
				agreeing++
			}
		}
	}
	if 4*agreeing < 3*pairs {
		return 0
	}
	return agreeing
}

// fill gives a gap the bytes that the shift brought there, if the shown bytes further on bear that out.
func (s shifted) fill(from, to int, unknown []bool) {
	inferred := make([]byte, to-from)
	for i := range inferred {
		switch back, ahead := from+i-s.distance, from+i+s.distance; {
		case back >= from:
			inferred[i] = inferred[back-from]
		case back >= 0 && !unknown[back]:
			inferred[i] = s.early[back]
		case ahead < len(s.late) && !unknown[ahead]:
			inferred[i] = s.late[ahead]
		default:
			return
		}
	}
	for i, c := range inferred {
		if ahead := from + i + s.distance; ahead < len(s.late) && !unknown[ahead] && s.late[ahead] != c {
			return
		}
	}
	copy(s.early[from:], inferred)
	copy(s.late[from:], inferred)
	clear(unknown[from:to])
}
