package pcap

import (
	"cmp"

	"wireproof/internal/packet"
)

// connection is what the headers of a TCP flow show.
type connection struct {
	begun, hasSYN, closed, timestamped bool
	// dialled says that the flow opened its connection.
	dialled bool
	// strayed says that the last packet's sequence number was far from next.
	strayed bool
	isn     uint32
	// firstAck and lastAck are those of the first and last segments with payload.
	firstAck, lastAck             uint32
	firstTimestamp, lastTimestamp uint32
	// next is the unwrapped sequence number after all that was seen.
	next int64
	// fin is where the stream ends, once it is closed.
	fin int64
	// timed is the end of a segment, seen at timedAt, whose acknowledgement is awaited.
	timed, timedAt int64
	// quickestAck is the shortest such wait, in nanoseconds.
	quickestAck int64
}

// maxWindow is the farthest that TCP's sequence numbers can be apart in flight.
const maxWindow = 1 << 30

func (c *connection) unwrap(seq uint32) int64 { return c.next + int64(int32(seq-uint32(c.next))) }

// continuedBy says that r is no part of a later connection on the same ports.
func (c *connection) continuedBy(r *record) bool {
	if r.Flags.Has(packet.SYN) {
		return c.hasSYN && r.Seq == c.isn
	}
	const farthestRetransmission = 64 << 20
	behind := c.next - c.unwrap(r.Seq)
	return !c.closed || r.Length == 0 || behind > 0 && behind < farthestRetransmission
}

// follow takes in a packet's header. It returns the unwrapped sequence number
// of the payload, and whether that is part of the stream.
func (f *flow) follow(r *record) (seq int64, isData bool) {
	if !f.begun {
		f.begun, f.next = true, int64(r.Seq)
	}
	seq = f.unwrap(r.Seq)
	if r.Flags.Has(packet.SYN) {
		f.hasSYN, f.isn, f.dialled = true, r.Seq, !r.Flags.Has(packet.ACK)
		seq++
	}
	if timestamp, ok := r.Timestamp(); ok {
		if !f.timestamped {
			f.timestamped, f.firstTimestamp = true, timestamp
		}
		f.lastTimestamp = timestamp
	}
	if r.Flags.Has(packet.ACK) && f.reverse != nil {
		f.reverse.acknowledge(r)
	}
	// A keep-alive may carry a byte of garbage, and a reset a message.
	keepAlive := r.Length == 1 && (seq == f.next-1 || !r.Flags.Has(packet.PSH))
	if keepAlive || r.Flags.Has(packet.RST) {
		return seq, false
	}
	if r.Length > 0 {
		f.firstAck, f.lastAck = cmp.Or(f.firstAck, r.Ack), r.Ack
	}
	f.advance(seq+int64(r.Length), r)
	return seq, true
}

func (c *connection) advance(end int64, r *record) {
	// One wild number is a damaged header. Two in a row are a gap in the capture.
	far := max(end-c.next, c.next-end) >= maxWindow
	if far && !c.strayed {
		c.strayed = true
		return
	}
	if r.Length > 0 && end > c.next && c.timedAt == 0 {
		c.timed, c.timedAt = end, r.time.UnixNano()
	}
	if far || end > c.next {
		c.next = end
	}
	c.strayed = false
	if r.Flags.Has(packet.FIN) {
		c.closed, c.fin = true, end
	}
}

func (c *connection) acknowledge(r *record) {
	if c.timedAt != 0 && c.unwrap(r.Ack) >= c.timed {
		wait := max(r.time.UnixNano()-c.timedAt, 1)
		c.quickestAck, c.timedAt = min(cmp.Or(c.quickestAck, wait), wait), 0
	}
}

// clocksDiffer says that the timestamps of two flows show different connections.
func (c *connection) clocksDiffer(other *connection) bool {
	return c.timestamped && other.timestamped &&
		(int32(c.lastTimestamp-other.firstTimestamp) < 0 || int32(other.lastTimestamp-c.firstTimestamp) < 0)
}
