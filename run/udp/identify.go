package udp

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"wireproof/internal/frame"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/packet"
	"wireproof/run/core"
)

// damaged is a datagram that failed its checks, and the header that it was sent with.
type damaged struct {
	flow   *flow
	header wire.Header
	data   []byte
}

// identify finds the frame that a bad datagram was, though its header may be
// the damaged part. An address proves nothing, so the datagram must still hold
// something that only that frame had. Next is one past the highest frame that has arrived.
func identify(data []byte, frames frame.Stream, next uint64) (wire.Header, bool) {
	var best wire.Header
	format, fewest := frames.Format, math.MaxInt
	_, goodHeader := format.ParseHeader(data)
	for _, header := range guesses(data, format, next) {
		sent, _ := frames.Rebuild(header.Mark, header.Length, data)
		if sent == nil {
			continue
		}
		if !goodHeader && hasOtherKey(data, sent) {
			return wire.Header{}, false
		}
		_, generated := frames.Source.(*payload.Generator)
		// A stamp does not tell the length.
		vouched := header.Sum != 0 || vouches(data, sent, generated && header.Length == format.Length)
		changed := distance(data, sent)
		if vouched && changed < fewest {
			best, fewest = header, changed
		}
	}
	return best, fewest < math.MaxInt
}

// guesses lists the frames that a datagram may have been. Only one that comes from a good header has a Sum.
func guesses(data []byte, format wire.Format, next uint64) []wire.Header {
	var headers []wire.Header
	if header, ok := format.ParseHeader(data); ok && !header.IsTrailer() {
		headers = append(headers, header)
	}
	size := uint64(format.FrameSize(format.Length))
	numbers := []uint64{next, next + 1, next + 2, next + 3}
	if len(data) >= wire.HeaderSize {
		numbers = append(numbers, binary.LittleEndian.Uint64(data[8:]), binary.LittleEndian.Uint64(data[16:])/size)
	}
	// Two stamps, in case the damage took the first along with the header.
	end := min(len(data), 2*payload.StampInterval)
	for at := wire.HeaderSize; at+payload.StampSize <= end; at += payload.StampInterval {
		numbers = append(numbers, binary.LittleEndian.Uint64(data[at+8:])&(1<<48-1)/size)
	}
	slices.Sort(numbers)
	for _, number := range slices.Compact(numbers) {
		if number > next+remembered {
			break
		}
		headers = append(headers, wire.Header{Mark: format.MarkOf(number), Length: format.Length})
		if short := fit(format, len(data)); short > 0 && short < format.Length {
			headers = append(headers, wire.Header{Mark: format.MarkOf(number), Length: short}) // the flow's last
		}
	}
	return headers
}

// vouches says whether data holds a checksum of the frame that was sent, or one of its stamps.
func vouches(data, sent []byte, stamped bool) bool {
	if bytes.Contains(data, sent[wire.HeaderSumAt:][:wire.SumSize]) ||
		bytes.Contains(data, sent[wire.PayloadSumAt:][:wire.SumSize]) {
		return true
	}
	for at := wire.HeaderSize; stamped && at+payload.StampSize <= len(sent); at += payload.StampInterval {
		if bytes.Contains(data, sent[at:at+payload.StampSize]) {
			return true
		}
	}
	return false
}

// hasOtherKey says whether data begins with a good header of another flow or
// run. Given the same seed and port, an earlier run sent the very same payload.
func hasOtherKey(data, sent []byte) bool {
	const sumEnd, balanceAt = wire.HeaderSumAt + wire.SumSize, wire.HeaderSize - 2
	if len(data) < wire.HeaderSize || !bytes.Equal(data[:wire.PayloadSumAt], sent[:wire.PayloadSumAt]) ||
		!bytes.Equal(data[sumEnd:balanceAt], sent[sumEnd:balanceAt]) {
		return false
	}
	balanced := packet.Sum(data[:wire.HeaderSize])%0xffff == 0
	// Damage that keeps the balance, such as two swapped words, leaves half of the checksum.
	return balanced && distance(data[wire.HeaderSumAt:sumEnd], sent[wire.HeaderSumAt:sumEnd]) > wire.SumSize/2
}

// distance counts the bytes that differ in place, or that only one side has.
func distance(a, b []byte) int {
	shorter := min(len(a), len(b))
	count := max(len(a), len(b)) - shorter
	for i := range shorter {
		if a[i] != b[i] {
			count++
		}
	}
	return count
}

// examine makes the two halves of a damaged datagram.
func (s *Session) examine(d damaged) Damage {
	defer s.held.Add(-int64(len(d.data)))
	frames := s.config.framesOf(d.flow, *s.format.Load())
	after := &wire.Header{Mark: frames.Format.After(d.header.Mark, d.header.Length)}
	found := frames.Examine(&frame.Damage{Due: d.header.Mark, Received: d.data, Next: after}, nil)
	damage := Damage{found, frames, d.header.Mark, core.Sockets{Opened: s.opened.UTC(), EndToEnd: true}}
	found.Mismatch.Datagram, found.Mismatch.Rechecksummed = true, d.flow.rechecksummed.Load()
	s.mu.Lock()
	defer s.mu.Unlock()
	damage.Sockets.Sender, damage.Sockets.Receiver = d.flow.views()
	return damage
}
