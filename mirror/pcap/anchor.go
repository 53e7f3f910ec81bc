package pcap

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/cespare/xxhash/v2"
)

// datagram is a packet without a sequence number. Its key is a hash of its payload and size, then 16 bits of IP ID.
type datagram struct {
	segment
	time time.Duration
	// size is the payload's length before any snap length.
	size int32
	// piece says that it is part of what an offload joined, and has no header of its own.
	piece bool
}

const idBits = 16

func datagramKey(payload []byte, size int32, id uint16) int64 {
	return int64(xxhash.Sum64(payload)+uint64(size))<<idBits | int64(id)
}

func (d datagram) hash() int64 { return d.key >> idBits }
func (d datagram) id() uint16  { return uint16(d.key) }

// ethernetMTU is the size past which a datagram may be several that an offload joined.
const ethernetMTU = 1500

// alike returns a flow's datagrams as the other flow's capture would have
// recorded them: split as an offload splits them, or hashed as far as its snap length.
func (c *capture) alike(f, other *flow) []datagram {
	if snap := shorterSnap(f.snap, other.snap); snap > 0 {
		datagrams := slices.Clone(f.datagrams)
		for i, d := range datagrams {
			datagrams[i].key = c.keyWithin(d, snap)
		}
		return datagrams
	}
	size := other.longest
	if size == 0 || f.longest < size+size/2 || f.longest <= ethernetMTU {
		return f.datagrams
	}
	var pieces []datagram
	split := map[int64]bool{}
	for _, d := range f.datagrams {
		data := c.payload(d.segment)
		for at := 0; at < len(data); at += size {
			n := min(size, len(data)-at)
			key := datagramKey(data[at:at+n], int32(n), d.id()+uint16(at/size))
			piece := datagram{newSegment(key, d.at()+int64(at), n), d.time, int32(n), n < len(data)}
			pieces, split[piece.hash()] = append(pieces, piece), at > 0
		}
	}
	// A first piece alone may be a datagram that was cut short.
	if slices.ContainsFunc(other.datagrams, func(d datagram) bool { return split[d.hash()] }) {
		return pieces
	}
	return f.datagrams
}

// shorterSnap takes 0 for none.
func shorterSnap(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

func (c *capture) keyWithin(d datagram, snap int) int64 {
	if snap == 0 || d.length() <= snap {
		return d.key
	}
	return datagramKey(c.read(d.at(), snap), d.size, d.id())
}

// anchoring ties two flows of datagrams together at their anchors: the datagrams that each holds just once.
// Anchors show where in one capture, and when by its clock, a datagram of the other belongs.
type anchoring struct {
	sides [2]side
	// keyMask leaves out the IP IDs if the path rewrites them.
	keyMask int64
	// shared counts the payloads that both flows hold.
	shared int
	// snap is how much of a payload its hash covers, or 0 for all.
	snap int
}

// side is one capture's part of an anchoring.
type side struct {
	datagrams []datagram
	byKey     []keyed
	// anchors are in this side's order.
	anchors []anchor
	// reordering is the furthest that an anchor lies behind the one before it, in the other capture.
	reordering int
	// jitter is the most that the delay changed from one anchor to the next.
	jitter time.Duration
}

type keyed struct {
	key   int64
	index int
}

func compareKeyed(a, b keyed) int {
	if a.key != b.key {
		return cmp.Compare(a.key, b.key)
	}
	return a.index - b.index
}

// anchor holds a datagram's index on this side and on the other.
type anchor struct{ own, other int32 }

func newAnchoring(captures [2]*capture, flows [2]*flow) *anchoring {
	a := &anchoring{snap: shorterSnap(flows[0].snap, flows[1].snap)}
	for i, c := range captures {
		a.sides[i].datagrams = c.alike(flows[i], flows[1-i])
	}
	a.findAnchors(captures, -1)
	// A path keeps the IP IDs if leaving them out matches little more.
	if anchors := len(a.sides[0].anchors); !nearlyAll(anchors, len(a.sides[0].datagrams)) {
		withoutIDs := *a
		withoutIDs.findAnchors(captures, -1<<idBits)
		if !nearlyAll(anchors, len(withoutIDs.sides[0].anchors)) || 2*a.shared < withoutIDs.shared {
			*a = withoutIDs
		}
	}
	for i := range a.sides {
		s := &a.sides[i]
		slices.SortFunc(s.anchors, func(a, b anchor) int { return int(a.own - b.own) })
		for k := 1; k < len(s.anchors); k++ {
			s.reordering = max(s.reordering, int(s.anchors[k-1].other-s.anchors[k].other))
			s.jitter = max(s.jitter, (a.delay(i, k) - a.delay(i, k-1)).Abs())
		}
	}
	return a
}

func nearlyAll(part, whole int) bool { return 10*part >= 9*whole }

func (a *anchoring) findAnchors(captures [2]*capture, keyMask int64) {
	a.keyMask, a.shared = keyMask, 0
	for i := range a.sides {
		s := &a.sides[i]
		s.byKey, s.anchors = make([]keyed, len(s.datagrams)), nil
		for index, d := range s.datagrams {
			s.byKey[index] = keyed{d.key & keyMask, index}
		}
		slices.SortFunc(s.byKey, compareKeyed)
	}
	first, second := &a.sides[0], &a.sides[1]
	for x, y := first.byKey, second.byKey; len(x) > 0 && len(y) > 0; {
		key := min(x[0].key, y[0].key)
		m, onceInFirst := first.copies(x, key)
		n, onceInSecond := second.copies(y, key)
		a.shared += min(m, n)
		i, j := x[0].index, y[0].index
		if onceInFirst && onceInSecond && a.equal(captures, [2]datagram{first.datagrams[i], second.datagrams[j]}) {
			first.anchors = append(first.anchors, anchor{int32(i), int32(j)})
			second.anchors = append(second.anchors, anchor{int32(j), int32(i)})
		}
		x, y = x[m:], y[n:]
	}
}

// copies counts the datagrams with a key at the start of a list, and says whether they are one datagram.
// A capture on several interfaces shows one several times, with the same IP ID.
func (s *side) copies(list []keyed, key int64) (n int, once bool) {
	for n < len(list) && list[n].key == key {
		n++
	}
	const acrossInterfaces = 10 * time.Millisecond
	return n, n == 1 || n > 1 && uint16(key) != 0 &&
		s.datagrams[list[n-1].index].time-s.datagrams[list[0].index].time < acrossInterfaces
}

// equal says that two datagrams agree as far as both were captured.
func (a *anchoring) equal(captures [2]*capture, both [2]datagram) bool {
	n := min(both[0].length(), both[1].length())
	return both[0].hash() == both[1].hash() && (a.snap == 0 || n <= a.snap ||
		slices.Equal(captures[0].read(both[0].at(), n), captures[1].read(both[1].at(), n)))
}

// delay is what the other capture's clock adds to this side's, at one of its anchors.
func (a *anchoring) delay(own, k int) time.Duration {
	at := a.sides[own].anchors[k]
	return a.sides[1-own].datagrams[at.other].time - a.sides[own].datagrams[at.own].time
}

// slot is where a datagram belongs in the other capture.
type slot struct {
	// from and to are the indexes of the anchors around it, with room for reordering.
	from, to int
	// byOrder is the index that it has if neither capture missed anything since the last anchor.
	byOrder int
	// single says that each capture has just one datagram between those anchors.
	single bool
	// time is by the other clock, and jitter is how much the delay varies among its neighbours.
	time, jitter time.Duration
}

// slotOf finds the slot of a side's datagram. The delay is for a flow without anchors.
func (a *anchoring) slotOf(own, index int, delay time.Duration) slot {
	s := &a.sides[own]
	before, after := anchor{-1, -1}, anchor{int32(len(s.datagrams)), int32(len(a.sides[1-own].datagrams))}
	k := sort.Search(len(s.anchors), func(k int) bool { return int(s.anchors[k].own) > index })
	if k > 0 {
		before = s.anchors[k-1]
	}
	if k < len(s.anchors) {
		after = s.anchors[k]
	}
	least, most := delay, delay
	from := max(min(k-enoughAnchors/2, len(s.anchors)-enoughAnchors), 0)
	for n := from; n < min(from+enoughAnchors, len(s.anchors)); n++ {
		delay = a.delay(own, n)
		if n == from {
			least, most = delay, delay
		}
		least, most = min(least, delay), max(most, delay)
	}
	return slot{
		from:    int(min(before.other, after.other)) - s.reordering,
		to:      int(max(before.other, after.other)) + s.reordering,
		byOrder: index + int(before.other-before.own),
		single:  after.own-before.own == 2 && after.other-before.other == 2,
		time:    s.datagrams[index].time + least + (most-least)/2,
		jitter:  most - least,
	}
}

// enoughAnchors is how many it takes to show what is usual in a flow.
const enoughAnchors = 8
