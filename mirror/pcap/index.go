package pcap

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/gopacket/gopacket/layers"

	"wireproof/internal/packet"
)

const (
	lengthBits = 20
	maxSegment = 1<<lengthBits - 1
)

// segment is the captured payload of one packet. It has 16 bytes, since there are millions.
type segment struct {
	// key is TCP's sequence number, unwrapped. For UDP it is a hash of the payload, then 16 bits of IP ID.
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

func datagramKey(payload []byte, id uint16) int64 {
	return int64(xxhash.Sum64(payload)<<16) | int64(id)
}

type flowKey struct {
	packet.Flow
	vni uint32
	// tail says that the flow is of the later fragments of datagrams.
	tail bool
}

// flow is one direction of one connection in one capture.
type flow struct {
	flowKey
	// segments are in the order of their keys for TCP, and of the file for UDP.
	segments []segment
	longest  int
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

// capture is an indexed file.
type capture struct {
	window
	flows []*flow
	open  map[flowKey]*flow
	// packets counts frames; withPayload the packets that had payload when sent, and cut those not captured whole.
	packets, withPayload, cut int64
	// tails counts the later fragments of TCP segments, which do not say whose they are.
	tails       int64
	unreadLinks map[layers.LinkType]bool
}

func index(f *file) (*capture, error) {
	c := &capture{window: window{file: f}, open: map[flowKey]*flow{}, unreadLinks: map[layers.LinkType]bool{}}
	err := f.scan(func(r *record) bool {
		c.packets++
		switch {
		case r.decoded:
			c.add(r)
		case r.Protocol == packet.TCP && r.Offset > 0:
			c.tails++
		case !packet.Reads(r.link):
			c.unreadLinks[r.link] = true
		}
		return true
	})
	c.open = nil
	c.flows = slices.DeleteFunc(c.flows, func(f *flow) bool { return len(f.segments) == 0 })
	for _, f := range c.flows {
		if f.Protocol == packet.TCP {
			slices.SortFunc(f.segments, func(a, b segment) int {
				return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.place, b.place))
			})
		}
	}
	return c, err
}

func (c *capture) add(r *record) {
	f, now := c.flowOf(r), r.time.UnixNano()
	f.first, f.last = min(f.first, now), max(f.last, now)
	f.ttl, f.outerTTL = max(f.ttl, r.TTL), max(f.outerTTL, r.OuterTTL)
	var key int64
	if r.Protocol == packet.TCP {
		var isData bool
		key, isData = f.follow(r)
		if !isData {
			return
		}
	} else {
		key = datagramKey(r.Payload, r.ID+r.Offset)
	}
	if r.Length == 0 {
		return
	}
	c.withPayload++
	length := min(len(r.Payload), maxSegment)
	if length < r.Length {
		c.cut++
		f.snap = min(cmp.Or(f.snap, length), length)
	}
	if len(f.segments) == 0 {
		f.opening = uint32(xxhash.Sum64(r.Payload[:min(length, sampleSize)]))
	}
	if length > 0 {
		f.segments, f.longest = append(f.segments, newSegment(key, r.payloadAt, length)), max(f.longest, length)
	}
}

func (c *capture) flowOf(r *record) *flow {
	key := flowKey{Flow: r.Flow, vni: r.VNI, tail: r.Offset > 0}
	old := c.open[key]
	if old != nil && (r.Protocol == packet.UDP || old.continuedBy(r)) {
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

func (c *capture) linksNotRead() []layers.LinkType { return slices.Sorted(maps.Keys(c.unreadLinks)) }
