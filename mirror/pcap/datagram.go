package pcap

import (
	"cmp"
	"slices"
)

// Datagrams have no sequence numbers. One that has no equal upstream either
// changed, or was missed by the upstream capture. It counts as changed only
// with proof of which datagram it was.

func (s segment) hash() int64 { return s.key >> 16 }
func (s segment) id() uint16  { return uint16(s.key) }

// alike returns a flow's datagrams as the other flow's capture would have
// recorded them: cut to its snap length, or split as an offload splits them.
func (c *capture) alike(f, other *flow) []segment {
	size := other.longest
	split := f.snap == 0 && other.snap == 0 && f.longest >= size+size/2 && f.longest > 1500
	snap := min(cmp.Or(f.snap, maxSegment), cmp.Or(other.snap, maxSegment))
	if !split && f.longest <= snap {
		return f.segments
	}
	var datagrams []segment
	for _, s := range f.segments {
		data := c.payload(s)
		if !split {
			data, size = data[:min(len(data), snap)], snap
		}
		for i := 0; i*size < len(data); i++ {
			piece := data[i*size : min(len(data), (i+1)*size)]
			key := datagramKey(piece, s.id()+uint16(i))
			datagrams = append(datagrams, newSegment(key, s.at()+int64(i*size), len(piece)))
		}
	}
	return datagrams
}

// datagrams aligns the datagrams of two flows.
type datagrams struct {
	up, down       *capture
	sent, received []segment
	// byHash lists the indexes of sent, in the order of their hashes.
	byHash  []int32
	arrived []bool
	// equal counts the datagrams that arrived unchanged, and keptID those with their IP ID.
	equal, keptID int
}

func newDatagrams(up, down *capture, upstream, downstream *flow) *datagrams {
	d := &datagrams{
		up:       up,
		down:     down,
		sent:     up.alike(upstream, downstream),
		received: down.alike(downstream, upstream),
	}
	d.byHash, d.arrived = make([]int32, len(d.sent)), make([]bool, len(d.sent))
	for i := range d.byHash {
		d.byHash[i] = int32(i)
	}
	slices.SortFunc(d.byHash, func(i, j int32) int {
		return cmp.Or(cmp.Compare(d.sent[i].hash(), d.sent[j].hash()), cmp.Compare(i, j))
	})
	return d
}

// equalTo returns the index of a sent datagram that equals s, the next from an index on if there are several.
func (d *datagrams) equalTo(s segment, from int) (int, bool) {
	at, _ := slices.BinarySearchFunc(d.byHash, s, func(i int32, s segment) int {
		return cmp.Or(cmp.Compare(d.sent[i].hash(), s.hash()), cmp.Compare(int(i), from))
	})
	for _, at := range []int{at, at - 1} {
		if at >= 0 && at < len(d.byHash) && d.sent[d.byHash[at]].hash() == s.hash() {
			return int(d.byHash[at]), true
		}
	}
	return 0, false
}

// stray is a datagram with no equal, and the index in sent at which its original is expected.
type stray struct {
	segment
	expected int
}

func (d *datagrams) strays() (strays []stray) {
	next := 0
	for _, s := range d.received {
		i, found := d.equalTo(s, next)
		if !found {
			strays = append(strays, stray{s, next})
			continue
		}
		d.arrived[i], next = true, i+1
		d.equal++
		if d.sent[i].id() == s.id() {
			d.keptID++
		}
	}
	return strays
}

// changes returns the datagrams that may have changed.
func (d *datagrams) changes(limit int) (changes []*change) {
	strays := d.strays()
	lost := map[uint16][]int{}
	for i, s := range d.sent {
		if !d.arrived[i] && len(strays) > 0 {
			lost[s.id()] = append(lost[s.id()], i)
		}
	}
	next, last := 0, -1
	for _, s := range strays[:min(limit, len(strays))] {
		if s.expected != last {
			next, last = s.expected, s.expected
		}
		if i, found := d.originalOf(stray{s.segment, next}, lost[s.id()]); found != nil {
			d.arrived[i], next, changes = true, i+1, append(changes, found)
		}
	}
	return changes
}

// reordering is how far from its place a datagram's original is sought.
const reordering = 16

func (d *datagrams) originalOf(s stray, sameID []int) (int, *change) {
	data := slices.Clone(d.down.payload(s.segment))
	var candidates []int
	if at, _ := slices.BinarySearch(sameID, s.expected); s.id() != 0 {
		candidates = slices.Clone(sameID[max(at-1, 0):min(at+1, len(sameID))])
	}
	for i := max(s.expected-reordering, 0); i < min(s.expected+reordering, len(d.sent)); i++ {
		candidates = append(candidates, i)
	}
	best, bestScore := -1, 0.0
	for _, i := range candidates {
		if d.arrived[i] || d.sent[i].length() != len(data) {
			continue
		}
		var l likeness
		l.add(d.up.payload(d.sent[i]), data)
		score := l.share() - 1e-9*float64(max(i-s.expected, s.expected-i))
		if d.identifies(i, s.id()) && (d.equal > 0 || l.share() > 0.25) {
			score++
		}
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	if best < 0 {
		return 0, nil
	}
	original := d.sent[best]
	original.key, s.key = 0, 0
	found := &change{changed: s.segment, originals: []segment{original}, firstDiffering: original}
	if bestScore <= 1 && !d.singlesOut(best, data) {
		if bestScore < 0.25 {
			return 0, nil
		}
		found.needsChecksum = true
	}
	return best, found
}

// identifies says that an IP ID is that of a sent datagram, and that IDs tell this flow's datagrams apart.
func (d *datagrams) identifies(i int, id uint16) bool {
	shared := i > 0 && d.sent[i-1].id() == id || i+1 < len(d.sent) && d.sent[i+1].id() == id
	return id != 0 && d.sent[i].id() == id && !shared && 2*d.keptID >= d.equal
}

// singlesOut says that data matches sent datagram i in the bytes that distinguish it from its
// neighbours, such as a counter.
func (d *datagrams) singlesOut(i int, data []byte) bool {
	original := slices.Clone(d.up.payload(d.sent[i]))
	distinguishing := make([]bool, len(data))
	neighbours := 0
	for _, n := range []int{i - 1, i + 1} {
		if n < 0 || n == len(d.sent) {
			continue
		}
		neighbours++
		neighbour := d.up.payload(d.sent[n])
		for at := range original {
			distinguishing[at] = distinguishing[at] || at >= len(neighbour) || neighbour[at] != original[at]
		}
	}
	var tell, agree, equal int
	for at, tells := range distinguishing {
		same := 0
		if original[at] == data[at] {
			same = 1
		}
		equal += same
		if tells {
			tell, agree = tell+1, agree+same
		}
	}
	const counterSize = 32
	if tell < counterSize {
		return neighbours > 0 && d.equal > 0 && agree == tell && 4*equal >= 3*len(data)
	}
	return 10*agree >= 9*tell || commonPrefix(original, data, distinguishing) >= counterSize
}

// commonPrefix counts the distinguishing bytes, other than zeros, that come before the first difference.
func commonPrefix(a, b []byte, distinguishing []bool) (n int) {
	for at := 0; at < len(a) && a[at] == b[at]; at++ {
		if distinguishing[at] && a[at] != 0 {
			n++
		}
	}
	return n
}

// sampleDatagrams counts each datagram as one sample.
func sampleDatagrams(captures [2]*capture, p *pair) likeness {
	d := newDatagrams(captures[0], captures[1], p.flows[0], p.flows[1])
	changed := len(d.changes(sampledSegments))
	// The captures may overlap in part only, so one shared datagram counts for much.
	l := likeness{overlaps: d.equal+changed > 0, samples: d.equal + changed, equal: d.equal}
	l.bytes = min(len(d.sent), len(d.received))
	l.same = min(d.equal+changed, l.bytes)
	if changed == sampledSegments {
		l.same = l.bytes
	}
	return l
}
