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
	// originals cover it as far as any do, the most trusted first. Their keys are
	// in the changed packet's numbering.
	originals []segment
	// firstDiffering is the original that holds the first byte that differs.
	firstDiffering segment
	basis          Basis
	// needsChecksum says that only the changed datagram's checksum can prove it to be this original.
	needsChecksum bool
}

// streams compares each segment of a downstream flow with the upstream copies of its bytes.
type streams struct {
	up, down *capture
	// shift is what downstream adds to upstream's sequence numbers.
	shift int64
}

// compare returns whether any of s was compared, and its originals if it changed.
// Upstream may hold copies that differ. Bytes that equal any of them arrived as they left.
func (c streams) compare(s segment, upstream *flow) (compared bool, found *change) {
	var buffer [4]segment
	agreeing, differing := buffer[:0], []segment(nil)
	data := c.down.payload(s)
	for _, o := range upstream.overlapping(s.key-c.shift, s.end()-c.shift) {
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

// rebuild returns what the originals say of the changed payload, and how many
// bytes they leave out. Those are taken as unchanged.
func (c *change) rebuild(from *capture, changed []byte) (original []byte, unknown int) {
	original = slices.Clone(changed)
	known := make([]byte, len(changed))
	for _, o := range slices.Backward(c.originals) {
		start, end := max(c.changed.key, o.key), min(c.changed.end(), o.end())
		copy(original[start-c.changed.key:], from.bytes(o, start, end))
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
