package control

import (
	"slices"
	"time"
)

const (
	// Chunks grow while they arrive and shrink when they do not, until they fit
	// between the faults of the path.
	minChunk, firstChunk, maxChunk = 32, 1 << 10, 32 << 10
	// maxInFlight is what an ack can tell of.
	maxInFlight = 64
	// readWindow bounds what a queue's reader has yet to take.
	readWindow = 4 << 20
	// aloneAfter is how often a chunk is lost before it goes with none beside it,
	// so that TCP cannot join it to others in a large packet.
	aloneAfter = 4
)

// outbox cuts the queues into chunks, and holds each until it has arrived.
type outbox struct {
	// queued has the bytes not yet cut, which begin at offset.
	queued       [priorities][]byte
	offset, read [priorities]uint64
	inFlight     []unacked
	lost         []unacked
	sent         uint64
	size         int
}

type unacked struct {
	chunk
	number    uint64
	losses    int
	firstLost time.Time
}

// next takes the chunk to send now, if there is one.
func (o *outbox) next() (chunk, bool) {
	if len(o.inFlight) > 0 && (o.sent+1-o.inFlight[0].number >= maxInFlight || o.inFlight[0].losses >= aloneAfter) {
		return chunk{}, false
	}
	var c unacked
	switch {
	case len(o.lost) > 0 && o.lost[0].losses >= aloneAfter && len(o.inFlight) > 0:
		return chunk{}, false
	case len(o.lost) > 0 && (o.lost[0].priority == urgent || !o.ready(urgent)):
		c = o.takeLost()
	case o.ready(urgent):
		c.chunk = o.cut(urgent)
	case o.ready(bulk):
		c.chunk = o.cut(bulk)
	default:
		return chunk{}, false
	}
	o.sent++
	c.number = o.sent
	o.inFlight = append(o.inFlight, c)
	return c.chunk, true
}

func (o *outbox) ready(p priority) bool {
	return len(o.queued[p]) > 0 && o.offset[p] < o.read[p]+readWindow
}

func (o *outbox) cut(p priority) chunk {
	size := min(o.size, len(o.queued[p]))
	c := chunk{priority: p, offset: o.offset[p], bytes: o.queued[p][:size:size]}
	o.queued[p], o.offset[p] = o.queued[p][size:], o.offset[p]+uint64(size)
	return c
}

func (o *outbox) takeLost() unacked {
	c := o.lost[0]
	size := o.size
	if c.losses >= aloneAfter {
		size = min(size, 2*minChunk)
	}
	if len(c.bytes) <= size {
		o.lost = o.lost[1:]
		return c
	}
	o.lost[0].offset, o.lost[0].bytes = c.offset+uint64(size), c.bytes[size:]
	c.bytes = c.bytes[:size]
	return c
}

// acknowledge returns for how long the unluckiest chunk has been failing.
func (o *outbox) acknowledge(a ack) (failing time.Duration) {
	o.read = a.read
	for len(o.inFlight) > 0 && o.inFlight[0].number <= a.seen {
		c := o.inFlight[0]
		o.inFlight[0], o.inFlight = unacked{}, o.inFlight[1:]
		if a.missing>>(a.seen-c.number)&1 == 0 {
			if len(c.bytes) >= o.size/2 && c.losses == 0 {
				o.size = min(maxChunk, o.size+o.size/16)
			}
			continue
		}
		if c.losses == 0 {
			c.firstLost = time.Now()
		}
		c.losses++
		o.size, failing = max(minChunk, min(o.size, len(c.bytes)*3/4)), max(failing, time.Since(c.firstLost))
		o.lost = append(o.lost, c)
	}
	slices.SortStableFunc(o.lost, func(a, b unacked) int { return int(a.priority - b.priority) })
	return failing
}

// holds says whether any of a queue's bytes have yet to arrive.
func (o *outbox) holds(p priority) bool {
	of := func(c unacked) bool { return c.priority == p }
	return len(o.queued[p]) > 0 || slices.ContainsFunc(o.inFlight, of) || slices.ContainsFunc(o.lost, of)
}
