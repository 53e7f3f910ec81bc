package align

import (
	"iter"
	"math/bits"

	"wireproof/internal/event"
)

// swapIn explains a trimmed box as its two ends having changed places. Both
// blocks then differ in as many bytes, so the second starts halfway through those.
func (d differ) swapIn(box, room Edit) (Change, bool) {
	x, y := d.was(box), d.is(box)
	d.spend(x.Len())
	distance := middleDifference(x, y)
	n := x.Len() - distance
	first := Edit{box.A0, box.A0 + n, box.B0, box.B0 + n}
	if n == 0 || n > distance || !d.crossed(first, first.shifted(distance)) {
		return Change{}, false
	}
	if !x.Slice(n, distance).Equal(y.Slice(n, distance)) {
		return Change{}, false
	}
	return d.swap(first, distance, room), true
}

// middleDifference returns where the later half of the differing bytes begins.
func middleDifference(x, y Buffer) int {
	total := 0
	for _, count := range differences(x, y) {
		total += count
	}
	earlier := total - total/2
	for at, count := range differences(x, y) {
		if count <= earlier {
			earlier -= count
			continue
		}
		for ; ; at++ {
			earlier -= 1 - same(x.At(at), y.At(at))
			if earlier < 0 {
				return at
			}
		}
	}
	return x.Len()
}

// differences yields the start of each block that begins with a difference, and how many of its bytes differ.
func differences(x, y Buffer) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for at := x.CommonPrefix(y); at < x.Len(); at += x.From(at).CommonPrefix(y.From(at)) {
			p, q := x.From(at).First(block).Bytes(), y.From(at).First(block).Bytes()
			if !yield(at, countDiffering(p, q)) {
				return
			}
			at += len(p)
		}
	}
}

func countDiffering(p, q []byte) (count int) {
	const lows = 0x7f7f7f7f7f7f7f7f
	for ; len(p) >= 8; p, q = p[8:], q[8:] {
		differing := word(p, 0) ^ word(q, 0)
		count += bits.OnesCount64((differing&lows + lows | differing) &^ lows)
	}
	for i := range p {
		count += 1 - same(p[i], q[i])
	}
	return count
}

// crossed says that each of two edits holds what the other held.
func (d differ) crossed(first, second Edit) bool {
	return d.was(first).Equal(d.is(second)) &&
		d.is(first).Equal(d.was(second))
}

// swap describes two blocks that changed places, with nothing else between
// them. Bytes that both blocks begin or end with cannot show that they moved.
func (d differ) swap(first Edit, distance int, room Edit) Change {
	second := first.shifted(distance)
	gap := d.a.Slice(first.A1, second.A0)
	back := d.a.Slice(room.A0, first.A0).CommonSuffix(gap)
	ahead := d.a.Slice(second.A1, room.A1).CommonPrefix(gap)
	earliest, longest := first.A0-back, min(distance, first.lenA()+back+ahead)
	if longest == distance && gap.Len() < first.lenA() {
		// Where it fits too, two adjacent blocks are simpler than two with a few bytes between.
		first = first.shifted(-max(0, gap.Len()-ahead))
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
