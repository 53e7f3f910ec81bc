package pcap

import (
	"cmp"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"wireproof/internal/packet"
)

const (
	lengthBits = 20
	maxSegment = 1<<lengthBits - 1
)

// segment is the captured payload of one packet. It has 16 bytes, since there are millions.
type segment struct {
	// key is TCP's sequence number, unwrapped.
	key   int64
	place int64
}

func newSegment(key, at int64, length int) segment {
	return segment{key: key, place: at<<lengthBits | int64(length)}
}

// at is the payload's offset in the file.
func (s segment) at() int64   { return s.place >> lengthBits }
func (s segment) length() int { return int(s.place & maxSegment) }
func (s segment) end() int64  { return s.key + int64(s.length()) }

type flowKey struct {
	packet.Flow
	vni uint32
	// other names what the flow holds, if that is not the payload of TCP or UDP.
	other string
}

// flow is one direction of one connection in one capture.
type flow struct {
	flowKey
	// segments are those of TCP, in the order of their keys. Any other flow has datagrams, in the order of time.
	segments  []segment
	datagrams []datagram
	longest   int
	// opening is a hash of the start of the first payload.
	opening uint32
	// snap is the shortest payload that the snap length left, or 0 if it cut none.
	snap          int
	reverse       *flow
	partner       *pair
	first, last   int64 // in Unix nanoseconds
	ttl, outerTTL uint8
	connection
}

func (f *flow) isStream() bool { return f.Protocol == packet.TCP && f.other == "" }
func (f *flow) isEmpty() bool  { return len(f.segments)+len(f.datagrams) == 0 }

// capture is an indexed file.
type capture struct {
	window
	// flows have the payload of TCP or UDP. A path may change the others on purpose.
	flows, others []*flow
	open          map[flowKey]*flow
	// packets counts frames, and cut the packets whose payload was not captured whole.
	packets, cut int64
	// otherPackets counts the packets that are neither, by their names.
	otherPackets map[string]int64
}

func index(f *file) (c *capture, err error) {
	c = &capture{window: window{file: f}, open: map[flowKey]*flow{}, otherPackets: map[string]int64{}}
	c.packets, err = f.scan(func(r *record) bool {
		c.add(r)
		return true
	})
	all := slices.DeleteFunc(c.flows, (*flow).isEmpty)
	c.open, c.flows = nil, nil
	for _, f := range all {
		slices.SortFunc(f.segments, func(a, b segment) int {
			return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.place, b.place))
		})
		slices.SortStableFunc(f.datagrams, func(a, b datagram) int { return cmp.Compare(a.time, b.time) })
		if f.other == "" {
			c.flows = append(c.flows, f)
		} else {
			c.others = append(c.others, f)
		}
	}
	return c, err
}

func (c *capture) add(r *record) {
	f, now := c.flowOf(r), r.time.UnixNano()
	f.first, f.last = min(f.first, now), max(f.last, now)
	f.ttl, f.outerTTL = max(f.ttl, r.TTL), max(f.outerTTL, r.OuterTTL)
	var seq int64
	if f.isStream() {
		var isData bool
		if seq, isData = f.follow(r); !isData && r.Length > 0 {
			r.Other = "TCP keep-alives and resets"
			c.add(r)
			return
		}
	}
	length := min(len(r.Payload), maxSegment)
	if r.Other != "" {
		c.otherPackets[r.Other]++
	} else if length < r.Length {
		c.cut++
	}
	// Of the packets without payload, only a UDP datagram may be one that lost it.
	if length == 0 && (r.Length > 0 || r.Protocol != packet.UDP) {
		return
	}
	if length < r.Length {
		f.snap = shorterSnap(f.snap, length)
	}
	if f.isEmpty() {
		f.opening = uint32(xxhash.Sum64(r.Payload[:min(length, sampleSize)]))
	}
	f.longest = max(f.longest, length)
	if f.isStream() {
		f.segments = append(f.segments, newSegment(seq, r.payloadAt, length))
		return
	}
	s := newSegment(datagramKey(r.Payload, int32(r.Length), r.ID), r.payloadAt, length)
	f.datagrams = append(f.datagrams, datagram{segment: s, time: time.Duration(now), size: int32(r.Length)})
}

func (c *capture) flowOf(r *record) *flow {
	key := flowKey{Flow: r.Flow, vni: r.VNI, other: r.Other}
	old := c.open[key]
	if old != nil && (!old.isStream() || old.continuedBy(r)) {
		return old
	}
	f := &flow{flowKey: key, first: r.time.UnixNano()}
	c.open[key], c.flows = f, append(c.flows, f)
	key.Flow = key.Reverse()
	if reverse := c.open[key]; reverse != nil && reverse.reverse == nil {
		f.reverse, reverse.reverse = reverse, f
	}
	return f
}

// overlapping returns the stretch of a TCP flow's segments that may hold some of a range.
func (f *flow) overlapping(from, to int64) []segment {
	find := func(key int64) int {
		i, _ := slices.BinarySearchFunc(f.segments, key,
			func(s segment, key int64) int { return cmp.Compare(s.key, key) })
		return i
	}
	return f.segments[find(from-int64(f.longest)+1):find(to)]
}

// bytes returns a range of a TCP segment's payload.
func (c *capture) bytes(s segment, from, to int64) []byte {
	return c.read(s.at()+from-s.key, int(to-from))
}

func (c *capture) payload(s segment) []byte { return c.read(s.at(), s.length()) }

// overlapsInTime says whether two flows ran together, given how far other's clock is ahead.
func (f *flow) overlapsInTime(other *flow, ahead int64, slack time.Duration) bool {
	return f.first+ahead-int64(slack) <= other.last && other.first <= f.last+ahead+int64(slack)
}
