package pcap

import (
	"bytes"
	"slices"

	"wireproof/mirror/align"
)

// change is a packet that differs from its original.
type change struct {
	// side is the capture that holds the packet.
	side    int
	changed segment
	// grown is how much longer it is than its original.
	grown int64
	// originals cover it as far as any do, the most trusted first. Their keys are
	// in the changed packet's numbering.
	originals []segment
	// firstDiffering is the original that holds the first byte that differs.
	firstDiffering segment
	basis          Basis
	// afterGap says that the bytes before a packet that grew or shrank were not compared.
	afterGap bool
}

// streams compares the segments of a downstream flow, in order, with the upstream copies of their bytes.
type streams struct {
	up, down       *capture
	sent, received *flow
	// shift is what downstream adds to upstream's sequence numbers. It changes where bytes were lost or gained:
	// by grown, for the segments that begin at grownAt or later.
	shift, grown, grownAt int64
	// aligned says that the shift is known to have been right, and reach is the end of what was compared.
	aligned bool
	reach   int64
	// searches counts those for another shift, since the streams last agreed.
	searches int
}

// next returns whether any of the next segment was compared, and its originals if it changed.
func (c *streams) next(s segment) (compared bool, found *change) {
	if s.key >= c.grownAt {
		c.shift, c.grown = c.shift+c.grown, 0
	}
	compared, found = c.compare(s)
	if found != nil {
		found = c.realign(found)
	}
	if compared {
		c.aligned, c.reach = true, max(c.reach, s.end())
	}
	if compared && found == nil {
		c.searches = 0
	}
	return compared, found
}

// compare holds the shift fixed. Upstream may hold copies that differ.
// Bytes that equal any of them arrived as they left.
func (c *streams) compare(s segment) (compared bool, found *change) {
	var buffer [4]segment
	agreeing, differing := buffer[:0], []segment(nil)
	data := c.down.payload(s)
	for _, o := range c.sent.overlapping(s.key-c.shift, s.end()-c.shift) {
		o.key += c.shift
		from, to := max(s.key, o.key), min(s.end(), o.end())
		if from >= to {
			continue
		}
		switch {
		case !bytes.Equal(c.up.bytes(o, from, to), data[from-s.key:to-s.key]):
			differing = append(differing, o)
		case to-from == int64(len(data)):
			return true, nil
		default:
			agreeing = append(agreeing, o)
		}
	}
	if len(differing) == 0 {
		return len(agreeing) > 0, nil
	}
	found = &change{changed: s, originals: slices.Concat(agreeing, differing)}
	if !found.findDifference(c.up, slices.Clone(data)) {
		return true, nil
	}
	return true, found
}

// realign returns the change of a segment in which bytes may have been lost or gained, and moves the shift past it.
func (c *streams) realign(found *change) *change {
	s := found.changed
	grown := c.growth(s.key, s.end())
	if grown == 0 {
		return found
	}
	if !c.aligned {
		c.shift += grown
		_, found = c.compare(s)
		return found
	}
	found.grown, found.originals, found.afterGap = min(grown, int64(s.length())), nil, c.reach < s.key
	for _, o := range c.sent.overlapping(s.key-c.shift, s.end()-c.shift-found.grown) {
		o.key += c.shift
		found.originals = append(found.originals, o)
	}
	changed := slices.Clone(c.down.payload(s))
	original, _ := found.rebuild(c.up, changed)
	c.grown, c.grownAt = found.grown, s.end()-int64(align.CommonSuffix(original, changed))
	return found
}

const (
	// maxGrowth is the most that a stream may lose or gain at once and still be followed.
	maxGrowth = 64 << 10
	// markSize is how many bytes show where a stream goes on.
	markSize = 32
)

// growth returns by how much the shift has changed for good, in a range where the streams differ.
func (c *streams) growth(from, to int64) int64 {
	const eager, seldom = 16, 64 // streams that differ throughout are seldom searched
	if c.agrees(to) {
		return 0
	}
	if c.searches++; c.searches > eager && c.searches%seldom != 0 {
		return 0
	}
	if c.agrees(c.lastMark(to, to+maxGrowth/2)) {
		return 0
	}
	for _, at := range []int64{to, c.lastMark(from, to)} {
		if mark := c.mark(at); mark != nil && !c.agrees(at) {
			if grown := c.nearest(mark, at-c.shift); grown != 0 {
				c.searches = 0
				return grown
			}
		}
	}
	return 0
}

// lastMark returns the last place in a downstream range that has a mark, or else the range's start.
func (c *streams) lastMark(from, to int64) int64 {
	data, known := c.down.stretch(c.received, from, to)
	at := known - markSize
	for at > 0 && uniform(data[at:at+markSize]) {
		at -= markSize / 2
	}
	return from + max(at, 0)
}

// mark returns the downstream bytes at a place, or nil if they were not captured or could stand anywhere.
func (c *streams) mark(at int64) []byte {
	data, known := c.down.stretch(c.received, at, at+markSize)
	if known < markSize || uniform(data) {
		return nil
	}
	return data
}

func (c *streams) agrees(at int64) bool {
	sent, known := c.up.stretch(c.sent, at-c.shift, at-c.shift+markSize)
	return known == markSize && bytes.Equal(sent, c.mark(at))
}

// nearest returns how far before a place upstream holds a mark, or 0 if it holds none within reach.
func (c *streams) nearest(mark []byte, at int64) int64 {
	before, _ := c.up.stretch(c.sent, max(at-maxGrowth, c.sent.segments[0].key), at+markSize-1)
	end := c.sent.segments[len(c.sent.segments)-1].key + int64(c.sent.longest)
	after, _ := c.up.stretch(c.sent, at+1, min(at+1+maxGrowth+markSize, end))
	lost := bytes.Index(after, mark) + 1
	if i := bytes.LastIndex(before, mark); i >= 0 {
		if gained := len(before) - markSize + 1 - i; lost == 0 || gained < lost {
			return int64(gained)
		}
	}
	return -int64(lost)
}

// stretch returns a range of a TCP flow, with zeros where it was not captured, and its length up to there.
func (c *capture) stretch(f *flow, from, to int64) (data []byte, known int64) {
	data, reach := make([]byte, max(to-from, 0)), from
	for _, s := range f.overlapping(from, max(from, to)) {
		if start, end := max(from, s.key), min(to, s.end()); start < end {
			copy(data[start-from:], c.bytes(s, start, end))
			if start <= reach {
				reach = max(reach, end)
			}
		}
	}
	return data, reach - from
}

// rebuild returns what the originals say of the changed payload, and how many
// bytes they leave out. Those are taken as unchanged.
func (c *change) rebuild(from *capture, changed []byte) (original []byte, unknown int) {
	original = make([]byte, int64(len(changed))-c.grown)
	copy(original, changed)
	known := make([]byte, len(original))
	for _, o := range slices.Backward(c.originals) {
		start, end := max(c.changed.key, o.key), min(c.changed.end()-c.grown, o.end())
		if start < end {
			copy(original[start-c.changed.key:], from.bytes(o, start, end))
		}
		for i := start; i < end; i++ {
			known[i-c.changed.key] = 1
		}
	}
	return original, bytes.Count(known, []byte{0})
}

// findDifference sets firstDiffering, and says whether the originals differ from the changed payload at all.
func (c *change) findDifference(from *capture, changed []byte) bool {
	original, _ := c.rebuild(from, changed)
	same := align.CommonPrefix(original, changed)
	if same == len(changed) {
		return false
	}
	seq := c.changed.key + int64(same)
	holds := func(o segment) bool { return o.key <= seq && seq < o.end() }
	c.firstDiffering = c.originals[slices.IndexFunc(c.originals, holds)]
	return true
}
