// Package wire is the frame format, which data and control connections share
// once the handshake is over. It does no I/O.
//
// A stream is any number of frames, then a trailer, then EOF. A frame is
//
//	header, payload            or, mirrored,            header, payload, payload
//
// and the trailer is a header alone. A header is 64 bytes, little-endian:
//
//	 0  8  magic
//	 8  8  frame number
//	16  8  stream offset of this header
//	24  4  payload length; 0 marks the trailer
//	28  4  how many short frames began the stream, before this one
//	32  8  the payload's checksum
//	40  8  XXH64 of bytes 0 to 47, with the stream's key in this field
//	48 14  zero
//	62  2  a word that brings the header's TCP checksum to zero
//
// The key and the offset keep a whole stale or foreign frame from passing. The
// size and the last word keep a balanced payload balanced across headers.
package wire

import (
	"bytes"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// HeaderSize is the size of a header, and of the trailer.
const HeaderSize = 64

// Where a header keeps its two checksums.
const (
	PayloadSumAt = 32
	HeaderSumAt  = 40
	SumSize      = 8
)

const magic = "\xd7WPfr\x9c\x01\xa5"

// Key ties a header to one stream of one run.
type Key uint64

// NewKey derives a stream's key from the run's secret and the stream's numbers.
func NewKey(secret uint64, numbers ...uint64) Key {
	material := binary.LittleEndian.AppendUint64(nil, secret)
	for _, n := range numbers {
		material = binary.LittleEndian.AppendUint64(material, n)
	}
	return Key(xxhash.Sum64(material))
}

// Mark is the place of a frame in its stream.
type Mark struct {
	Frame  uint64
	Offset int64
	// Short counts the short frames before this one.
	Short uint32
}

// Header describes one frame.
type Header struct {
	Mark
	Length int
	Sum    uint64
}

// IsTrailer says whether h ends its stream.
func (h Header) IsTrailer() bool { return h.Length == 0 }

// Format is how one stream's frames are laid out and checked.
type Format struct {
	Key      Key
	Checksum Checksum
	Mirror   bool
	// Length is the largest payload. In a data stream every payload has this
	// length, but the last and the short ones.
	Length int
	// Short, if set, is the payload of the frames that a stream may begin with,
	// until its path proves fast. No short frame follows a full one.
	Short int
}

// Copies is how many times a frame holds its payload.
func (f Format) Copies() int {
	if f.Mirror {
		return 2
	}
	return 1
}

// FrameSize is the size on the wire of a frame with length bytes of payload.
func (f Format) FrameSize(length int) int { return HeaderSize + length*f.Copies() }

// After returns the place of the frame that follows one of the given length.
func (f Format) After(at Mark, length int) Mark {
	if f.MayBeShort(at) && length == f.Short {
		at.Short++
	}
	return Mark{Frame: at.Frame + 1, Offset: at.Offset + int64(f.FrameSize(length)), Short: at.Short}
}

// MayBeShort says whether every frame before a place was short.
func (f Format) MayBeShort(at Mark) bool { return f.Short > 0 && uint64(at.Short) == at.Frame }

// LengthAt is the payload of a frame that is not its stream's last, given the
// place of any later frame.
func (f Format) LengthAt(frame uint64, later Mark) int {
	if f.Short > 0 && frame < uint64(later.Short) {
		return f.Short
	}
	return f.Length
}

// LikelyLength is the payload of a frame of which only the place is known.
func (f Format) LikelyLength(at Mark) int {
	if f.MayBeShort(at) {
		return f.Short
	}
	return f.Length
}

// MarkOf returns the place of a frame in a data stream without short frames.
func (f Format) MarkOf(frame uint64) Mark {
	return Mark{Frame: frame, Offset: int64(frame) * int64(f.FrameSize(f.Length))}
}

// TrailerOf is the place of the trailer of a stream without short frames, from its first frame and its payload.
func (f Format) TrailerOf(first Mark, payload int64) Mark {
	count := (payload + int64(f.Length) - 1) / int64(f.Length)
	return Mark{Frame: first.Frame + uint64(count), Offset: first.Offset + count*HeaderSize + payload*int64(f.Copies())}
}

// FrameAt finds the frame that holds an offset, from the place of any later one. The header has no Sum.
func (f Format) FrameAt(offset int64, later Mark) (Header, bool) {
	shorts, shortSize := int64(later.Short), int64(f.FrameSize(f.Short))
	h := Header{Length: f.Length}
	if n := offset / shortSize; n < shorts {
		h.Mark, h.Length = Mark{Frame: uint64(n), Offset: n * shortSize, Short: uint32(n)}, f.Short
	} else {
		size := int64(f.FrameSize(f.Length))
		n = (offset - shorts*shortSize) / size
		h.Mark = Mark{Frame: uint64(shorts + n), Offset: shorts*shortSize + n*size, Short: uint32(shorts)}
	}
	// The stream's last frame may be shorter.
	h.Length = min(h.Length, int(later.Offset-h.Offset-HeaderSize)/f.Copies())
	return h, h.Length >= 0 && offset < h.Offset+int64(f.FrameSize(h.Length))
}

// Seal completes a frame whose payload is already in place after the header.
func (f Format) Seal(frame []byte, at Mark, length int) {
	if payload := f.SealHeader(frame, at, length); f.Mirror {
		copy(frame[HeaderSize+length:], payload)
	}
}

// SealHeader is Seal without the mirrored copy. It returns the payload.
func (f Format) SealHeader(frame []byte, at Mark, length int) []byte {
	payload := frame[HeaderSize : HeaderSize+length]
	f.PutHeader(frame, Header{Mark: at, Length: length, Sum: f.Checksum.Sum(payload)})
	return payload
}

// Intact says whether body, all that follows h in its frame, is what was sent.
func (f Format) Intact(h Header, body []byte) bool {
	payload := body[:h.Length]
	return f.Checksum.Sum(payload) == h.Sum && (!f.Mirror || bytes.Equal(payload, body[h.Length:]))
}

// PutHeader encodes h at the start of dst.
func (f Format) PutHeader(dst []byte, h Header) {
	le, out := binary.LittleEndian, (*[HeaderSize]byte)(dst)
	copy(out[:], magic)
	le.PutUint64(out[8:], h.Frame)
	le.PutUint64(out[16:], uint64(h.Offset))
	le.PutUint64(out[24:], uint64(h.Length)|uint64(h.Short)<<32)
	le.PutUint64(out[PayloadSumAt:], h.Sum)
	le.PutUint64(out[HeaderSumAt:], uint64(f.Key))
	le.PutUint64(out[HeaderSumAt:], xxhash.Sum64(out[:48]))
	le.PutUint64(out[48:], 0)
	var sum uint64
	for i := 0; i < 48; i += 4 {
		sum += uint64(le.Uint32(out[i:]))
	}
	le.PutUint64(out[56:], (0xffff-sum%0xffff)<<48)
}

// ParseHeader decodes the header at the start of src. It fails unless all 64
// bytes are as this stream's sender would write them.
func (f Format) ParseHeader(src []byte) (Header, bool) {
	if len(src) < HeaderSize {
		return Header{}, false
	}
	le := binary.LittleEndian
	h := Header{
		Mark:   Mark{Frame: le.Uint64(src[8:]), Offset: int64(le.Uint64(src[16:])), Short: le.Uint32(src[28:])},
		Length: int(le.Uint32(src[24:])),
		Sum:    le.Uint64(src[PayloadSumAt:]),
	}
	var again [HeaderSize]byte
	f.PutHeader(again[:], h)
	return h, again == [HeaderSize]byte(src) && h.Length >= 0 && h.Length <= f.Length
}

// HasMagic says whether data begins as a header of any stream does.
func HasMagic(data []byte) bool { return bytes.HasPrefix(data, []byte(magic)) }

// FindHeader returns the first good header in data whose offset lies beyond
// the given one, and its index; or -1.
func (f Format) FindHeader(data []byte, beyond int64) (Header, int) {
	for at := 0; ; at++ {
		found := bytes.Index(data[at:], []byte(magic))
		if found < 0 {
			return Header{}, -1
		}
		at += found
		if h, ok := f.ParseHeader(data[at:]); ok && h.Offset > beyond {
			return h, at
		}
	}
}
