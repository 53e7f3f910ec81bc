package pcap

import (
	"bytes"
	"cmp"
	"slices"

	"wireproof/internal/packet"
)

// maxCopies bounds the work on a segment that was sent again and again.
const maxCopies = 32

// conflict is a segment, and the other copies of its bytes that differ from it.
type conflict struct {
	segment
	against []segment
}

// conflicts compares the segments of a capture's TCP flows with their retransmissions.
type conflicts struct {
	list []*conflict
	// repeated counts the segments that repeat an earlier one's bytes.
	repeated int64
	// support counts, for each disputed place in the file, the copies that agree with it.
	support map[int64]int
}

func (c *capture) conflicts() *conflicts {
	d := &conflicts{support: map[int64]int{}}
	for _, f := range c.flows {
		if f.isStream() {
			d.addFlow(c, f)
		}
	}
	return d
}

func (d *conflicts) addFlow(c *capture, f *flow) {
	reach := f.segments[0].key
	var earlier []segment
	byPlace, support := map[int64]*conflict{}, map[int64]int{}
	addConflict := func(s, other segment) {
		if byPlace[s.at()] == nil {
			byPlace[s.at()] = &conflict{segment: s}
			d.list = append(d.list, byPlace[s.at()])
		}
		byPlace[s.at()].against = append(byPlace[s.at()].against, other)
	}
	var data []byte
	for _, s := range f.segments {
		earlier = slices.DeleteFunc(earlier, func(o segment) bool { return o.end() <= s.key })
		if s.key < reach {
			d.repeated++
			data = append(data[:0], c.payload(s)...)
		}
		for _, o := range earlier {
			if end := min(s.end(), o.end()); bytes.Equal(c.bytes(o, s.key, end), data[:end-s.key]) {
				support[s.at()]++
				support[o.at()]++
			} else {
				addConflict(s, o)
				addConflict(o, s)
			}
		}
		if len(earlier) < maxCopies {
			earlier = append(earlier, s)
		}
		reach = max(reach, s.end())
	}
	for at := range byPlace {
		d.support[at] = support[at]
	}
}

// resolve decides which copy in each conflict is the damaged one: by checksum, then by majority, then by order.
func (d *conflicts) resolve(c *capture, checksumOf func(segment) packet.Checksum) (changes []*change) {
	// TCP sends a segment again when the first did not arrive intact, so in a tie the later copy is the original.
	compare := func(a, b segment) (int, Basis) {
		if order := cmp.Compare(checksumOf(a), checksumOf(b)); order != 0 {
			return order, ByChecksum
		}
		if order := cmp.Compare(d.support[a.at()], d.support[b.at()]); order != 0 {
			return order, ByMajority
		}
		return cmp.Compare(a.at(), b.at()), ByRetransmission
	}
	order := func(a, b segment) int {
		order, _ := compare(b, a)
		return order
	}
	for _, s := range d.list {
		better := slices.DeleteFunc(s.against, func(o segment) bool { return order(o, s.segment) > 0 })
		slices.SortFunc(better, order)
		found := &change{changed: s.segment, originals: better}
		if found.findDifference(c, slices.Clone(c.payload(s.segment))) {
			_, found.basis = compare(found.firstDiffering, s.segment)
			changes = append(changes, found)
		}
	}
	return changes
}
