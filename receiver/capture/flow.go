package capture

import (
	"time"

	"github.com/gopacket/gopacket/layers"

	"wireproof/internal/frame"
	"wireproof/internal/frame/wire"
	"wireproof/internal/packet"
	"wireproof/receiver/evidence"
)

// Way says which of a connection's packets belong to a stream.
type Way uint8

// The ways. A connection with frames in both directions is two streams.
const (
	BothWays Way = iota
	Incoming
	Outgoing
)

// FlowSpec describes a connection, and the frames that it carries one way.
type FlowSpec struct {
	// Local and Remote are addresses with ports.
	Local, Remote string
	Protocol      layers.IPProtocol
	Way           Way
	// Stream is its frames. Unless they can be rebuilt, payload is kept whole and no segment is examined.
	frame.Stream
	// Lone says that the stream is one frame from the middle of another, as a retry is.
	Lone bool
	// OnDiscard takes each damaged segment that TCP threw away, and the place of its frame.
	OnDiscard func(*evidence.Fault, wire.Mark)
}

// Flow is a stream that is being recorded. The recorder's lock guards it.
type Flow struct {
	FlowSpec
	recorder *Recorder
	closedAt time.Time

	// The frames' headers tie sequence numbers to stream offsets, so no handshake needs to be seen.
	layout
	// base is the sequence number of offset 0, and firstBase the first that was found.
	// proposed is the base that the latest header implies.
	base, firstBase, proposed uint32
	firstOffset               int64
	// sending says that this end sends the frames.
	sending bool
	// next is the sequence number after the furthest payload.
	next uint32

	// kept counts the bytes of packets that were kept whole.
	kept        int
	lastSuspect suspect
	discards    int64
}

// maxSkipped is how many system calls may add to the ring while one stream reads it.
const maxSkipped = 32

// KeepUp reads what waits in the ring. A stream's goroutine calls it between
// system calls, since at full speed the streams would starve the ring's own reader.
// It waits for another stream that is reading only if that one falls behind.
func (f *Flow) KeepUp() {
	if f == nil {
		return
	}
	r := f.recorder
	if r.mu.TryLock() {
		defer r.mu.Unlock()
		r.drainLocked()
	} else if r.skipped.Add(1) > maxSkipped {
		r.drain()
	}
}

// Close says that the connection has ended. Its packets stay in the history.
func (f *Flow) Close() {
	f.recorder.mu.Lock()
	defer f.recorder.mu.Unlock()
	f.closedAt = time.Now()
}

func (f *Flow) isOver(now time.Time) bool {
	return !f.closedAt.IsZero() && now.Sub(f.closedAt) > linger
}

// maxKept bounds the packets that a flow keeps whole beyond the ring.
const maxKept = 1 << 20

// isIrreplaceable says that a record's payload is to be kept, as it could not be rebuilt.
func (f *Flow) isIrreplaceable(r *record) bool {
	headless := f.Protocol == packet.UDP && !r.placed && !r.outgoing
	if !r.discarded && !headless && f.Rebuildable() || f.kept > maxKept {
		return false
	}
	f.kept, r.kept = f.kept+len(r.data), true
	return true
}

func (f *Flow) offsetOf(seq uint32) int64 {
	return f.latest.Offset + int64(int32(seq-f.base-uint32(f.latest.Offset)))
}

// nowhere is an offset at which no packet reaches the stream.
const nowhere = -2 * blockSize

// offsetOfRecord places even those that came before the first header.
func (f *Flow) offsetOfRecord(r *record) int64 {
	if r.placed {
		return r.offset
	}
	if f.Protocol == packet.UDP {
		return nowhere
	}
	return f.firstOffset + int64(int32(r.seq-f.firstBase-uint32(f.firstOffset)))
}

// place reads the headers in a segment, and gives its record an offset.
func (f *Flow) place(r *record, p *packet.Packet) {
	if f.known && r.outgoing != f.sending {
		return
	}
	if f.known {
		r.offset, r.placed = f.offsetOf(p.Seq), true
	}
	r.inOrder = !f.known || p.Seq == f.next
	if end := p.Seq + uint32(p.Length); !f.known || int32(end-f.next) > 0 {
		f.next = end
	}
	for from := 0; from < len(p.Payload); {
		beyond := int64(-1)
		if f.known {
			beyond, from = f.latest.Offset, max(from, int(f.end(f.Format)-f.offsetOf(p.Seq)))
		}
		header, at := f.Format.FindHeader(p.Payload[min(from, len(p.Payload)):], beyond)
		if at < 0 {
			return
		}
		f.learn(header, p.Seq+uint32(from+at), r.outgoing)
		from += at + wire.HeaderSize
	}
}

// placeDatagram gives a record the offset in its header. One without a good header has no place.
func (f *Flow) placeDatagram(r *record, p *packet.Packet) {
	header, ok := f.Format.ParseHeader(p.Payload)
	if !ok {
		return
	}
	r.offset, r.placed, r.inOrder = header.Offset, true, true
	if !f.known || header.Offset > f.latest.Offset {
		f.known, f.sending, f.latest, f.lastFrame = true, r.outgoing, header, header
	}
}

// learn takes a good header, and its sequence number.
func (f *Flow) learn(header wire.Header, seq uint32, outgoing bool) {
	base := seq - uint32(header.Offset)
	if !f.known {
		f.base, f.firstBase, f.firstOffset, f.sending = base, base, header.Offset, outgoing
	}
	// Damage can move one header. Two that agree show that the stream has gained or lost bytes.
	if base == f.proposed {
		f.base = base
	}
	f.proposed, f.known, f.latest = base, true, header
	if !header.IsTrailer() {
		f.lastFrame = header
	}
}
