package align

import (
	"bytes"

	"wireproof/internal/event"
)

// swapIn explains a trimmed box as its two ends having changed places. Both
// blocks then differ in as many bytes, so the second starts halfway through those.
func (d differ) swapIn(box, room Edit) (Change, bool) {
	x, y := d.a[box.A0:box.A1], d.b[box.B0:box.B1]
	d.spend(len(x))
	distance := middleDifference(x, y)
	n := len(x) - distance
	first := Edit{box.A0, box.A0 + n, box.B0, box.B0 + n}
	if n == 0 || n > distance || !d.crossed(first, first.shifted(distance)) {
		return Change{}, false
	}
	if !bytes.Equal(x[n:distance], y[n:distance]) {
		return Change{}, false
	}
	return d.swap(first, distance, room), true
}

// middleDifference walks in from both ends, one differing byte at a time, and returns where the later
// half of the differing bytes begins.
func middleDifference(x, y []byte) int {
	from, to := 0, len(x)
	for {
		for to-from >= 16 && allDiffer(word(x, from), word(y, from)) && allDiffer(word(x, to-8), word(y, to-8)) {
			from, to = from+8, to-8
		}
		if from < to && x[from] == y[from] {
			from += CommonPrefix(x[from:to], y[from:to])
		}
		if to-from < 2 {
			return to
		}
		if x[to-1] == y[to-1] {
			to -= CommonSuffix(x[from:to], y[from:to])
		}
		from, to = from+1, to-1
	}
}

// allDiffer says that two words have no byte in common in its place.
func allDiffer(x, y uint64) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	return ((x^y)-ones)&^(x^y)&highs == 0
}

// crossed says that each of two edits holds what the other held.
func (d differ) crossed(first, second Edit) bool {
	return bytes.Equal(d.a[first.A0:first.A1], d.b[second.B0:second.B1]) &&
		bytes.Equal(d.b[first.B0:first.B1], d.a[second.A0:second.A1])
}

// swap describes two blocks that changed places, with nothing else between
// them. Bytes that both blocks begin or end with cannot show that they moved.
func (d differ) swap(first Edit, distance int, room Edit) Change {
	second := first.shifted(distance)
	gap := d.a[first.A1:second.A0]
	back := CommonSuffix(d.a[room.A0:first.A0], gap)
	ahead := CommonPrefix(d.a[second.A1:room.A1], gap)
	earliest, longest := first.A0-back, min(distance, first.lenA()+back+ahead)
	if longest == distance && len(gap) < first.lenA() {
		// Where it fits too, two adjacent blocks are simpler than two with a few bytes between.
		first = first.shifted(-max(0, len(gap)-ahead))
		first.A1, first.B1 = first.A0+distance, first.B0+distance
	}
	c := swapOf(first, first.shifted(distance))
	c.OffsetMin, c.LengthMax = earliest, longest
	return c
}

func swapOf(first, second Edit) Change {
	c := ChangeAt(event.Swapped, first, first.lenA())
	c.Edits = append(c.Edits, second)
	c.Distance, c.DistanceMax = second.A0-first.A0, second.A0-first.A0
	return c
}
