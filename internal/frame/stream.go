// Package frame reads a stream of frames, finds its place again after damage, and
// rebuilds what was sent. Package wire has their layout, and payload their content.
package frame

import (
	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
)

// StreamID names a stream within its run. Only one that is sent again has a Frame or an Attempt.
type StreamID struct {
	Connection uint32
	Frame      uint64 `json:",omitempty"`
	Attempt    int    `json:",omitempty"`
}

// Stream is all that decides the bytes of one connection's frames.
type Stream struct {
	Format     wire.Format
	Connection uint32
	// Source has the payload. It is nil at an end that lacks it.
	Source payload.Source
	// Fetch, if set, stands in for Source: it writes the payload of a frame, and says whether it could.
	Fetch func(payload []byte, at wire.Mark) bool
	// Basis says what the payload is made from.
	Basis event.Basis
}

// Rebuildable says whether this end can tell what was sent without a mirror.
func (s Stream) Rebuildable() bool { return s.Source != nil || s.Fetch != nil }

// PatternAt is the index of a frame's pattern in payload.Designs, or payload.NotGenerated.
func (s Stream) PatternAt(at wire.Mark) int {
	if s.Source == nil {
		return payload.NotGenerated
	}
	return s.Source.PatternAt(payload.PlaceOf(s.Connection, at))
}

// Fill makes the frame of a place and a payload length in dst, and says whether it could.
func (s Stream) Fill(dst []byte, at wire.Mark, length int) bool {
	switch content := dst[wire.HeaderSize:][:length]; {
	case length == 0:
		s.Format.PutHeader(dst, wire.Header{Mark: at})
		return true
	case s.Source != nil:
		s.Source.Fill(content, payload.PlaceOf(s.Connection, at))
	case s.Fetch == nil || !s.Fetch(content, at):
		return false
	}
	s.Format.Seal(dst, at, length)
	return true
}

// Rebuild returns a frame as it was sent, and how that is known. A length of 0 is the trailer.
// Without the payload it takes the end of mirrored, which may be nil, and otherwise returns nil.
func (s Stream) Rebuild(at wire.Mark, length int, mirrored []byte) ([]byte, event.Basis) {
	sent := make([]byte, s.Format.FrameSize(length))
	switch {
	case s.Fill(sent, at, length):
		return sent, s.Basis
	case !s.Format.Mirror || len(mirrored) < length:
		return nil, event.BasisUnconfirmed
	}
	copy(sent[wire.HeaderSize:], mirrored[len(mirrored)-length:])
	s.Format.Seal(sent, at, length)
	return sent, event.BasisSecondHalf
}
