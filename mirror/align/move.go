package align

import "wireproof/internal/event"

// move explains a box of one length as a single move, if it is one. Around
// the box, the bytes of room are equal in both buffers.
func (d differ) move(box, room Edit) (Change, bool) {
	box = d.trim(box)
	longest := box.lenA() - 1
	swap, swapped := d.swapIn(box, room)
	if swapped {
		longest = swap.Length
	}
	x, y := d.was(box), d.is(box)
	later, earlier := shift{from: x, to: y}, shift{from: y, to: x}
	for n := 1; n <= longest && !d.spent(); n = max(n+1, min(later.next, earlier.next)) {
		if later.fits(n, d) {
			loss, gain := Edit{box.A0, box.A0 + n, box.B0, box.B0}, Edit{box.A1, box.A1, box.B1 - n, box.B1}
			if c, ok := d.asMove(loss, gain, room); ok {
				return c, true
			}
		}
		if earlier.fits(n, d) {
			gain, loss := Edit{box.A0, box.A0, box.B0, box.B0 + n}, Edit{box.A1 - n, box.A1, box.B1, box.B1}
			if c, ok := d.asMove(gain, loss, room); ok {
				return c, true
			}
		}
	}
	return swap, swapped
}

// shift tests whether from, less its first n bytes, is the start of to.
type shift struct {
	from, to Buffer
	// Where the last test failed. In repetitive data the next fails there too.
	inFrom, inTo int
	// No n below next can fit. The search for the one after that is due at searchAt.
	next, searchAt int
}

// skip searches ahead for the next n that could fit, by looking for a sample of to in from. In
// repetitive data that skips little, so it searches only now and then.
func (s *shift) skip(n int, d differ) {
	const probeSize, pause = 32, 4096
	s.searchAt = n + pause
	at := landmark(s.to, s.inTo, probeSize)
	end := min(s.from.Len(), 2*n+at+probeSize)
	if n < pause || n+at+probeSize > end {
		return
	}
	skipped := s.from.Slice(n+at, end).index(s.to.Slice(at, at+probeSize))
	if skipped < 0 {
		skipped = end - (n + at + probeSize) + 1
	}
	d.spend(skipped / 2)
	s.next, s.searchAt = n+skipped, n+max(skipped, pause)
}

func (s *shift) fits(n int, d differ) bool {
	if n >= s.searchAt {
		s.skip(n, d)
	}
	if n < s.next {
		return false
	}
	d.spend(1)
	if s.inTo+n < s.from.Len() && s.from.At(s.inTo+n) != s.to.At(s.inTo) ||
		s.inFrom >= n && s.from.At(s.inFrom) != s.to.At(s.inFrom-n) {
		return false
	}
	matched := s.from.From(n).CommonPrefix(s.to)
	d.spend(matched / 8)
	if matched+n == s.from.Len() {
		return true
	}
	s.inFrom, s.inTo = matched+n, matched
	return false
}

// asMove explains a loss and a gain of one length, in either order, as a move.
// first lies as late as it can and second as early; both may slide out into room.
func (d differ) asMove(first, second, room Edit) (Change, bool) {
	n, later := max(first.lenA(), first.lenB()), first.lenB() == 0
	back, ahead := d.slackBefore(first, room), d.slackAfter(second, room)
	early, late := d.content(first), d.content(second)
	// Each step outwards rotates one of the two by a byte, until they are equal.
	d.spend(2 * n)
	steps := rotation(late, early, 0, back+ahead)
	if steps < 0 {
		return Change{}, false
	}
	spare := 0
	if period := rotation(early, early, 1, back+ahead-steps); period > 0 {
		spare = (back + ahead - steps) / period * period
	} else if back+ahead-steps >= n {
		spare = (back + ahead - steps) / n * n
	}
	stepsBack := max(0, steps-ahead)
	first, second = first.shifted(-stepsBack), second.shifted(steps-stepsBack)

	c := Change{Kind: event.Displaced, Edits: []Edit{first, second}, Length: n, Distance: second.A0 - first.A1}
	c.DistanceMax = c.Distance + spare
	switch {
	case c.Distance == n && second.B0-first.B1 == n && d.adjacent(first, second):
		return d.swap(Edit{first.A0, first.A0 + n, first.B0, first.B0 + n}, n, room), true
	case later:
		c.Offset, c.OffsetMax = first.A0, first.A0
		c.OffsetMin = first.A0 + stepsBack - min(back, steps+spare)
	default:
		c.Offset, c.Distance, c.DistanceMax = second.A0, -c.Distance, -c.DistanceMax
		c.OffsetMin = second.A0 - min(steps, back) + stepsBack
		c.OffsetMax = second.A0 - steps + stepsBack + min(ahead, steps+spare)
	}
	return c, true
}

// rotation returns the fewest steps, from least to most, by which p must be rotated to give q, or -1.
func rotation(p, q Buffer, least, most int) int {
	n := p.Len()
	most = min(most, n-1)
	// A few steps are tried one by one, which spares a search.
	if most < 64 {
		for steps := least; steps <= most; steps++ {
			if p.First(steps).Equal(q.From(n-steps)) && p.From(steps).Equal(q.First(n-steps)) {
				return steps
			}
		}
		return -1
	}
	if at := concat(p.From(least), p.First(most)).index(q); at >= 0 {
		return least + at
	}
	return -1
}

// adjacent says that nothing else changed between two edits.
func (d differ) adjacent(first, second Edit) bool {
	return d.a.Slice(first.A1, second.A0).Equal(d.b.Slice(first.B1, second.B0))
}

// content returns the bytes that a one-sided edit loses or gains.
func (d differ) content(e Edit) Buffer {
	if e.lenA() == 0 {
		return d.is(e)
	}
	return d.was(e)
}

// slackBefore counts how much earlier in room a one-sided edit would have the same effect.
func (d differ) slackBefore(e, room Edit) int {
	if e.lenA() == 0 {
		d, e, room = d.flipped(), e.flipped(), room.flipped()
	}
	return d.a.Slice(room.A0, e.A0).CommonSuffix(d.a.Slice(room.A0, e.A1))
}

// slackAfter counts how much later in room a one-sided edit would have the same effect.
func (d differ) slackAfter(e, room Edit) int {
	if e.lenA() == 0 {
		d, e, room = d.flipped(), e.flipped(), room.flipped()
	}
	return d.a.Slice(e.A1, room.A1).CommonPrefix(d.a.Slice(e.A0, room.A1))
}
