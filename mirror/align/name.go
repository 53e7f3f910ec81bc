package align

import "wireproof/internal/event"

// minCopy is the fewest bytes that count as a repeat of others.
const minCopy = 8

// ChangeAt returns a change of one edit, which fits at no other position.
func ChangeAt(kind event.Kind, e Edit, length int) Change {
	return Change{Kind: kind, Edits: []Edit{e}, Offset: e.A0, OffsetMin: e.A0, OffsetMax: e.A0, Length: length}
}

// name gives a hunk its kind, and the range in room that fits.
func (d differ) name(h hunk, room Edit) Change {
	switch {
	case h.unaligned:
		return ChangeAt(event.Unaligned, h.Edit, h.lenA())
	case h.lenB() == 0:
		return d.loss(h.Edit, room)
	case h.lenA() == 0:
		return d.gain(h.Edit, room)
	case h.flips <= maxFlips:
		return ChangeAt(event.Bitflip, h.Edit, h.lenA())
	case h.zero:
		c := ChangeAt(event.Zeroed, h.Edit, h.lenA())
		c.OffsetMin -= trailingZeros(d.b[room.B0:h.B0])
		c.LengthMax = h.A1 + leadingZeros(d.b[h.B1:room.B1]) - c.OffsetMin
		return c
	}
	c := ChangeAt(event.Overwritten, h.Edit, h.lenA())
	if c.Length >= minCopy {
		c.CopyOf = d.nearest(d.b[h.B0:h.B1], h.A0, len(d.a))
		c.Copied = c.CopyOf >= 0
	}
	return c
}

func (d differ) loss(e, room Edit) Change {
	c := ChangeAt(event.Dropped, e, e.lenA())
	if e.A1 == len(d.a) && e.B1 == len(d.b) {
		c.Kind = event.Truncated
	}
	c.OffsetMin -= d.slackBefore(e, room)
	return c
}

func (d differ) gain(e, room Edit) Change {
	slack := d.slackBefore(e, room)
	c := ChangeAt(event.Inserted, e, e.lenB())
	if back, source, ok := d.repeat(e, slack); ok {
		c = ChangeAt(event.Duplicated, e.shifted(-back), e.lenB())
		c.Copied, c.CopyOf = true, source
	}
	c.OffsetMin = e.A0 - slack
	return c
}

// repeat looks earlier in a for the bytes that e gains, or would gain if it
// lay back bytes earlier, up to slack.
func (d differ) repeat(e Edit, slack int) (back, source int, ok bool) {
	n := e.lenB()
	if n < minCopy {
		return 0, 0, false
	}
	if slack >= n {
		return 0, e.A0 - n, true
	}
	// Whatever the position, the gain includes these bytes.
	core := d.b[e.B0 : e.B1-slack]
	const tries = 64
	for end, try := e.A0, 0; try < tries; try++ {
		at := d.nearest(core, end, end)
		if at < 0 {
			break
		}
		back = n - CommonPrefix(d.a[at:e.A0], d.b[e.B0:e.B1])
		if back <= CommonSuffix(d.a[:at], d.b[e.B0-slack:e.B0]) {
			return back, at - back, true
		}
		end = at + len(core) - 1
	}
	// A short core is found too often to try every place. The ends of the range are likeliest.
	for _, back := range []int{0, slack} {
		source = d.nearest(d.b[e.B0-back:e.B1-back], e.A0, e.A0)
		if slack > 0 && source >= 0 {
			return back, source, true
		}
	}
	return 0, 0, false
}

// nearest looks for needle in a[:end], outwards from a position, and returns -1 if it is not there.
func (d differ) nearest(needle []byte, around, end int) int {
	overlap := len(needle) - 1
	for low, high, reach := around, around, len(needle)+256; (low > 0 || high+overlap < end) && !d.spent(); reach *= 4 {
		from, to := max(0, around-reach), min(end, around+reach)
		d.spend((low - from + to - high) / 2)
		if at := lastIndex(d.a[from:min(end, low+overlap)], needle); at >= 0 {
			return from + at
		}
		if at := Index(d.a[high:min(end, to+overlap)], needle); at >= 0 {
			return high + at
		}
		low, high = from, to
	}
	return -1
}

// lastIndex finds a late occurrence of needle: the last, unless there are many.
func lastIndex(hay, needle []byte) int {
	last := -1
	for range 8 {
		at := Index(hay[last+1:], needle)
		if at < 0 {
			break
		}
		last += 1 + at
	}
	return last
}
