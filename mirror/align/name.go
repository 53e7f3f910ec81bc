package align

import "wireproof/internal/event"

const (
	// minCopy is the fewest bytes that count as a repeat of others.
	minCopy = 8
	// A copy is sought within farReach, until farWork bytes were searched in all, and then within nearReach.
	// So a few faults in a large file do not cost a reading of it each.
	farReach  = 64 << 20
	farWork   = 256 << 20
	nearReach = 64 << 10
)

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
		c.OffsetMin -= d.b.Slice(room.B0, h.B0).trailingZeros()
		c.LengthMax = h.A1 + d.b.Slice(h.B1, room.B1).leadingZeros() - c.OffsetMin
		return c
	}
	c := ChangeAt(event.Overwritten, h.Edit, h.lenA())
	if c.Length >= minCopy {
		c.CopyOf = d.nearest(d.is(h.Edit), h.A0, d.a.Len())
		c.Copied = c.CopyOf >= 0
	}
	return c
}

func (d differ) loss(e, room Edit) Change {
	c := ChangeAt(event.Dropped, e, e.lenA())
	if e.A1 == d.a.Len() && e.B1 == d.b.Len() {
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
	core := d.b.Slice(e.B0, e.B1-slack)
	const tries = 64
	for end, try := e.A0, 0; try < tries; try++ {
		at := d.nearest(core, end, end)
		if at < 0 {
			break
		}
		back = n - d.a.Slice(at, e.A0).CommonPrefix(d.is(e))
		if back <= d.a.First(at).CommonSuffix(d.b.Slice(e.B0-slack, e.B0)) {
			return back, at - back, true
		}
		end = at + core.Len() - 1
	}
	// A short core is found too often to try every place. The ends of the range are likeliest.
	for _, back := range []int{0, slack} {
		source = d.nearest(d.b.Slice(e.B0-back, e.B1-back), e.A0, e.A0)
		if slack > 0 && source >= 0 {
			return back, source, true
		}
	}
	return 0, 0, false
}

// nearest looks for needle in a[:end], outwards from a position, and returns -1 if it is not in reach.
func (d differ) nearest(needle Buffer, around, end int) int {
	overlap, farthest := needle.Len()-1, nearReach
	if *d.farWork > 0 {
		farthest = farReach
	}
	farthest += 4 * needle.Len()
	for low, high, reach := around, around, overlap+257; (low > 0 || high+overlap < end) && !d.spent(); reach *= 4 {
		reach = min(reach, farthest)
		from, to := max(0, around-reach), min(end, around+reach)
		d.spend((low - from + to - high) / 2)
		*d.farWork -= low - from + to - high
		if at := lastIndex(d.a.Slice(from, min(end, low+overlap)), needle); at >= 0 {
			return from + at
		}
		if at := d.a.Slice(high, min(end, to+overlap)).index(needle); at >= 0 {
			return high + at
		}
		if reach == farthest {
			break
		}
		low, high = from, to
	}
	return -1
}

// lastIndex finds a late occurrence of needle: the last, unless there are many.
func lastIndex(hay, needle Buffer) int {
	last := -1
	for range 8 {
		at := hay.From(last + 1).index(needle)
		if at < 0 {
			break
		}
		last += 1 + at
	}
	return last
}
