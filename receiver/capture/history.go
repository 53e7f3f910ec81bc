package capture

import (
	"iter"
	"slices"

	"github.com/zeebo/xxh3"

	"wireproof/internal/packet"
)

// The ring lasts only milliseconds at speed, and news of damage takes longer to
// reach the sender. So a packet that leaves the ring is kept as its headers and
// a hash. Its payload can be rebuilt, and the hash proves it to be what passed.

const (
	maxRecords = 1 << 17
	chunkSize  = 1 << 10
	// maxHeaders holds IPv6 and TCP with every option.
	maxHeaders = 100
)

// record is one packet.
type record struct {
	flow *Flow
	// data is the IP packet. Once that is nil, headers and hash stand for it.
	data    []byte
	headers [maxHeaders]byte
	hash    uint64
	time    int64
	// offset is the payload's in the stream, if placed.
	offset             int64
	seq                uint32
	headerSize, length int32
	outgoing, placed   bool
	// inOrder says that the payload follows all that came before, so it is no retransmission.
	inOrder bool
	// discarded says that TCP finds the checksum wrong, and cut that the ring had no room for all of the payload.
	discarded, cut bool
	// kept says that data is a copy, which counts against its flow.
	kept bool
}

func newRecord(f *Flow, in captured, p *packet.Packet) record {
	headerSize := cap(in.data) - cap(p.Payload)
	return record{
		flow: f, data: in.data[:headerSize+len(p.Payload)], time: in.time.UnixNano(), seq: p.Seq, outgoing: in.outgoing,
		hash:       xxh3.Hash(p.Payload), // now, while the payload is in the cache
		headerSize: int32(headerSize), length: int32(p.Length), cut: len(p.Payload) < p.Length,
	}
}

// history holds the latest records, which it numbers from 0.
type history struct {
	chunks [maxRecords / chunkSize]*[chunkSize]record
	count  int64
}

func (h *history) at(n int64) *record { return &h.chunks[n%maxRecords/chunkSize][n%chunkSize] }

func (h *history) add(r record) {
	if chunk := &h.chunks[h.count%maxRecords/chunkSize]; *chunk == nil {
		*chunk = new([chunkSize]record)
	}
	if old := h.at(h.count); old.kept {
		old.flow.kept -= len(old.data)
	}
	*h.at(h.count) = r
	h.count++
}

// condense makes a range of records independent of the ring.
func (h *history) condense(from, to int64) {
	for n := max(from, h.count-maxRecords); n < to; n++ {
		r := h.at(n)
		if r.flow.isIrreplaceable(r) {
			r.data = slices.Clone(r.data)
			continue
		}
		copy(r.headers[:], r.data[:r.headerSize])
		r.data = nil
	}
}

// of yields a flow's records, oldest first.
func (h *history) of(f *Flow) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		for n := max(h.count-maxRecords, 0); n < h.count; n++ {
			if r := h.at(n); r.flow == f && !yield(r) {
				return
			}
		}
	}
}
