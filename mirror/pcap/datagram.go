package pcap

import (
	"bytes"
	"slices"
	"sort"
	"time"

	"wireproof/internal/packet"
)

// A datagram with no equal in its slot either changed, or was missed by the other capture. It counts as changed
// only if it is certain which datagram it was: its checksum fits the other's payload, or the two are far closer,
// in time or in content, than any two datagrams of the flow. If one may be the other, that is left undecided.

const (
	// margin is what "far closer" means.
	margin = 4
	// nearby is how many datagrams on each side of a place are tried.
	nearby = 12
)

// pairing pairs the datagrams of two flows. It treats both captures alike, since either may be the changed one.
type pairing struct {
	*anchoring
	*pair
	captures [2]*capture
	path     path

	paired [2][]bool
	// found counts the datagrams that the other capture holds too, and undecided those that it may hold.
	found, undecided [2]int64
	changed          [][2]datagram

	// spacing and variety are measured when they are first needed.
	spacing *spacing
	variety *variety
}

// stray is a datagram that is not yet paired.
type stray struct {
	side, index int
	slot
	// byTime is the index in the other capture at the slot's time, and twin the nearest of an equal one, or -1.
	byTime, twin int
}

func pairDatagrams(captures [2]*capture, flows *pair, known path) *pairing {
	p := &pairing{anchoring: flows.anchors, pair: flows, captures: captures, path: known}
	for i, s := range p.sides {
		p.paired[i], p.found[i] = make([]bool, len(s.datagrams)), int64(len(s.anchors))
		for _, a := range s.anchors {
			p.paired[i][a.own] = true
		}
	}
	p.eachStray(func(s stray) {
		if s.twin >= 0 && !p.paired[1-s.side][s.twin] && p.coincides(s, s.twin) {
			p.join(s, s.twin)
		}
	})
	rest := [2]unpaired{p.unpaired(0), p.unpaired(1)}
	p.eachStray(func(s stray) {
		if original := p.identify(s, p.candidates(s, rest[1-s.side])); original >= 0 {
			p.join(s, original)
		}
	})
	p.eachStray(func(s stray) {
		candidates := p.candidates(s, rest[1-s.side])
		mayBe := func(other int) bool { return p.mayBe(s, other) }
		switch {
		case !p.repeats(s, candidates) && slices.ContainsFunc(candidates, mayBe):
			p.undecided[s.side]++
		case s.twin >= 0 || p.repeats(s, candidates):
			p.found[s.side]++
		}
	})
	return p
}

func (p *pairing) eachStray(visit func(stray)) {
	for own, delay := range []time.Duration{time.Duration(p.path.ahead), -time.Duration(p.path.ahead)} {
		others := &p.sides[1-own]
		for index, d := range p.sides[own].datagrams {
			if p.paired[own][index] {
				continue
			}
			s := stray{side: own, index: index, slot: p.slotOf(own, index, delay), twin: -1}
			s.byTime = sort.Search(len(others.datagrams),
				func(i int) bool { return others.datagrams[i].time >= s.time })
			s.byTime = max(min(s.byTime, s.to), s.from)
			at, _ := slices.BinarySearchFunc(others.byKey, keyed{d.key & p.keyMask, s.byTime}, compareKeyed)
			for _, k := range others.byKey[max(at-1, 0):min(at+1, len(others.byKey))] {
				if p.equals(s, k.index) && (s.twin < 0 || p.apart(s, k.index) < p.apart(s, s.twin)) {
					s.twin = k.index
				}
			}
			visit(s)
		}
	}
}

// both returns a stray and a datagram of the other capture, in the order of the captures.
func (p *pairing) both(s stray, other int) (both [2]datagram) {
	both[s.side], both[1-s.side] = p.sides[s.side].datagrams[s.index], p.sides[1-s.side].datagrams[other]
	return both
}

func (p *pairing) equals(s stray, other int) bool { return p.equal(p.captures, p.both(s, other)) }

func (p *pairing) apart(s stray, other int) time.Duration {
	return (p.sides[1-s.side].datagrams[other].time - s.time).Abs()
}

func (p *pairing) idOf(d datagram) uint16 { return uint16(d.key & p.keyMask) }

func (p *pairing) join(s stray, other int) {
	p.paired[s.side][s.index], p.paired[1-s.side][other] = true, true
	p.found[0], p.found[1] = p.found[0]+1, p.found[1]+1
	if !p.equals(s, other) {
		p.changed = append(p.changed, p.both(s, other))
	}
}

// unpaired lists the indexes of a side's datagrams that have no partner, in order.
type unpaired struct {
	all  []int
	byID map[uint16][]int
}

func (p *pairing) unpaired(side int) unpaired {
	u := unpaired{byID: map[uint16][]int{}}
	for i, d := range p.sides[side].datagrams {
		if !p.paired[side][i] {
			u.all, u.byID[p.idOf(d)] = append(u.all, i), append(u.byID[p.idOf(d)], i)
		}
	}
	return u
}

// candidates returns the unpaired datagrams that lie nearest a stray's slot, by time, by order, and with its IP ID.
func (p *pairing) candidates(s stray, others unpaired) []int {
	around := func(list []int, index, n int) []int {
		at, _ := slices.BinarySearch(list, index)
		return list[max(at-n, 0):min(at+n, len(list))]
	}
	sameID := others.byID[p.idOf(p.sides[s.side].datagrams[s.index])]
	near := slices.Concat(
		around(sameID, s.byTime, 1), around(others.all, s.byTime, nearby), around(others.all, s.byOrder, nearby))
	return slices.DeleteFunc(near, func(i int) bool {
		return p.paired[1-s.side][i] || i < s.from-nearby || i > s.to+nearby
	})
}

func (s stray) holds(index int) bool { return s.from <= index && index <= s.to }

// repeats says that a stray's slot holds an unpaired equal of it, though it is not certain which one it is.
func (p *pairing) repeats(s stray, candidates []int) bool {
	fits := func(other int) bool { return s.holds(other) && !p.paired[1-s.side][other] && p.equals(s, other) }
	return s.twin >= 0 && fits(s.twin) || slices.ContainsFunc(candidates, fits)
}

// identify returns the candidate that a stray certainly is, or -1.
func (p *pairing) identify(s stray, candidates []int) int {
	repeats := p.repeats(s, candidates) || s.twin >= 0 && !p.isSettled()
	candidates = slices.DeleteFunc(candidates, func(other int) bool { return !p.reportable(s, other) })
	if len(candidates) == 0 {
		return -1
	}
	header, damaged := p.header(s.side, s.index), p.failsChecksum(s)
	candidates = slices.DeleteFunc(candidates, func(other int) bool {
		if damaged {
			original := p.captures[1-s.side].payload(p.sides[1-s.side].datagrams[other].segment)
			if header.ChecksumWith(original) == packet.Right {
				return false
			}
		}
		certain := !repeats && (p.coincides(s, other) || s.single && p.onTime(s, other) && p.resembles(s, other))
		return !certain
	})
	best, least := -1, 2.0
	for _, other := range candidates {
		if distance := p.distance(p.both(s, other), nil); distance < least {
			best, least = other, distance
		}
	}
	return best
}

// reportable says that two datagrams differ in bytes that were captured, and not as an offload may make them.
func (p *pairing) reportable(s stray, other int) bool {
	both := p.both(s, other)
	if both[0].size == both[1].size {
		return !p.equals(s, other)
	}
	return max(both[0].size, both[1].size) <= ethernetMTU &&
		both[0].length() == int(both[0].size) && both[1].length() == int(both[1].size)
}

// header returns a datagram's packet without its payload. That of a piece has no checksum.
func (p *pairing) header(side, index int) packet.Packet {
	d := p.sides[side].datagrams[index]
	header := packet.Packet{Flow: p.flows[side].Flow, Length: int(d.size)}
	if !d.piece && p.flows[side].other == "" {
		header.Header = bytes.Clone(p.captures[side].read(d.at()-packet.UDPHeaderSize, packet.UDPHeaderSize))
	}
	return header
}

// failsChecksum says that a stray's checksum is wrong, and not because all are, as after addresses were edited.
func (p *pairing) failsChecksum(s stray) bool {
	wrong := func(index int) bool {
		header := p.header(s.side, index)
		return header.ChecksumWith(p.captures[s.side].payload(p.sides[s.side].datagrams[index].segment)) == packet.Wrong
	}
	anchors := p.sides[s.side].anchors
	return wrong(s.index) && (len(anchors) == 0 || !wrong(int(anchors[0].own)))
}

// mayBe says that nothing shows a stray and another datagram to be two.
func (p *pairing) mayBe(s stray, other int) bool {
	const maxReordering = 1 << 10 // past it, the anchors may be IP IDs that agree by chance
	both, own := p.both(s, other), &p.sides[s.side]
	sameID := p.idOf(both[0]) == p.idOf(both[1])
	if !sameID && len(own.anchors) > 0 && own.reordering < maxReordering {
		return false
	}
	overtaken := sameID && p.idOf(both[0]) != 0 && s.twin < 0
	return (s.holds(other) || overtaken) && (p.onTime(s, other) || p.resembles(s, other))
}

// isSettled says that there are enough anchors to show what is usual in the flow.
func (p *pairing) isSettled() bool { return len(p.sides[0].anchors) >= enoughAnchors }

// onTime says that the delay between two datagrams is one that the path may have.
func (p *pairing) onTime(s stray, other int) bool {
	slack := 2*p.sides[s.side].jitter + time.Millisecond
	switch {
	case p.isSettled():
	case len(p.sides[0].anchors) > 0:
		slack += usualSlack
	case p.path.slack > 0:
		slack = p.path.slack
	default:
		return true // nothing shows how the clocks differ
	}
	return p.apart(s, other) <= slack
}

// coincides says that two datagrams share an IP ID, and are far closer in time than any two of the flow that do.
func (p *pairing) coincides(s stray, other int) bool {
	// The captures may be too short to show the least spacing. Without IDs there may be next to none.
	const quickestWrap, quickestSend = 200 * time.Millisecond, 4 * time.Microsecond
	both := p.both(s, other)
	id := p.idOf(both[0])
	if id != p.idOf(both[1]) {
		return false
	}
	if p.spacing == nil {
		p.spacing = p.measureSpacing()
	}
	var least time.Duration
	switch {
	case id != 0:
		least = min(p.spacing.sameID, quickestWrap)
	case p.isSettled():
		least = p.spacing.noID
	case p.sameEnds():
		least = min(p.spacing.noID, quickestSend)
	}
	return p.apart(s, other) < least/margin-s.jitter
}

// spacing is the least time between two datagrams of a flow that share an IP ID, and between two that have none.
type spacing struct{ sameID, noID time.Duration }

func (p *pairing) measureSpacing() *spacing {
	least := &spacing{sameID: usualSlack, noID: usualSlack}
	for _, side := range p.sides {
		latest := map[uint16]datagram{}
		for _, d := range side.datagrams {
			id := p.idOf(d)
			if before, seen := latest[id]; seen && id == 0 {
				least.noID = min(least.noID, d.time-before.time)
			} else if seen && before.key != d.key {
				least.sameID = min(least.sameID, d.time-before.time)
			}
			latest[id] = d
		}
	}
	return least
}

// resembles says that two datagrams are far closer in content than two anchors that follow each other.
// Only the places in which anchors differ, such as a counter, tell datagrams apart.
func (p *pairing) resembles(s stray, other int) bool {
	both := p.both(s, other)
	if !p.isSettled() || margin*p.distance(both, nil) >= 1 {
		return false
	}
	if p.variety == nil {
		p.variety = p.measureVariety()
	}
	return margin*p.distance(both, p.variety.constant) < p.variety.least
}

// variety is how a flow's anchors differ from one to the next.
type variety struct {
	constant []bool
	// least is the smallest share of bytes.
	least float64
}

func (p *pairing) measureVariety() *variety {
	v := &variety{constant: slices.Repeat([]bool{true}, p.flows[0].longest), least: 1}
	var before []byte
	compared := 0
	for _, a := range p.sides[0].anchors {
		data := p.captures[0].payload(p.sides[0].datagrams[a.own].segment)
		n, differing := min(len(before), len(data)), 0
		for i := range n {
			if before[i] != data[i] {
				v.constant[i], differing = false, differing+1
			}
		}
		if differing > 0 {
			v.least, compared = min(v.least, float64(differing)/float64(n)), max(compared, n)
		}
		before = append(before[:0], data...)
	}
	if v.constant = v.constant[:compared]; compared == 0 {
		v.least = 0 // the content tells no two apart
	}
	return v
}

// distance is the share of bytes that differ, as far as both datagrams go, leaving out some places.
func (p *pairing) distance(both [2]datagram, ignored []bool) float64 {
	a, b := p.captures[0].payload(both[0].segment), p.captures[1].payload(both[1].segment)
	n, counted, differing := min(len(a), len(b)), 0, 0
	for i := range n {
		if i >= len(ignored) || !ignored[i] {
			counted++
			if a[i] != b[i] {
				differing++
			}
		}
	}
	if counted == 0 {
		return 1
	}
	return float64(differing) / float64(n)
}

// changes returns the datagrams that changed on their way from one capture.
func (p *pairing) changes(upstream int) (changes []*change) {
	for _, both := range p.changed {
		sent, received := both[upstream], both[1-upstream]
		m, n := sent.length(), received.length()
		if sent.size == received.size {
			m, n = min(m, n), min(m, n)
		}
		original := newSegment(0, sent.at(), m)
		changes = append(changes, &change{
			changed: newSegment(0, received.at(), n), grown: int64(n - m),
			originals: []segment{original}, firstDiffering: original,
		})
	}
	return changes
}

// sampleDatagrams counts each datagram that both flows hold as one sample.
func sampleDatagrams(captures [2]*capture, p *pair) (l likeness) {
	p.anchors = newAnchoring(captures, p.flows)
	equal := p.anchors.shared
	if equal == 0 || !p.sameEnds() {
		changed := pairDatagrams(captures, p, path{}).changed
		for _, both := range changed[:min(len(changed), sampledSegments)] {
			n := min(both[0].length(), both[1].length())
			l.add(captures[0].read(both[0].at(), n), captures[1].read(both[1].at(), n))
		}
	}
	if equal > 0 {
		// The captures may overlap in part only, so one shared datagram counts for much.
		l.bytes = min(len(p.anchors.sides[0].datagrams), len(p.anchors.sides[1].datagrams))
		l.same, l.samples, l.equal = min(l.samples+equal, l.bytes), l.samples+equal, equal
	}
	l.overlaps = l.samples > 0 || p.sameEnds()
	return l
}
