package payload

import (
	"sync"

	"wireproof/internal/frame/wire"
)

// Frame is a payload that lies in a copy of its pattern's template. Stamps fall
// on the same cells whatever the starting point, so the next frame needs only
// new stamps, and the pattern is never copied again.
type Frame struct {
	// Bytes are room for a header, and then the payload.
	Bytes []byte

	// template has room for a header before it.
	template []byte
	// covered is what the header's room held.
	covered [wire.HeaderSize]byte
	home    *sync.Pool
}

// Lends says whether Lend takes a payload of this length. A small one is not
// worth a template of its own.
func (g *Generator) Lends(length int) bool {
	return length >= slack && length <= g.piece && length%StampInterval == 0
}

// Lend returns the payload that Fill would write. The caller must Return it.
func (g *Generator) Lend(length int, at Place) *Frame {
	pattern := g.PatternAt(at)
	f, ok := g.copies[pattern].Get().(*Frame)
	if !ok {
		f = &Frame{template: append(make([]byte, wire.HeaderSize), g.templates[pattern]()...), home: &g.copies[pattern]}
	}
	f.Bytes = f.template[g.start(at, 0):][:wire.HeaderSize+length]
	copy(f.covered[:], f.Bytes)
	Stamp(f.Bytes[wire.HeaderSize:], g.seed, at.Origin)
	return f
}

// Return gives the frame back.
func (f *Frame) Return() {
	copy(f.Bytes, f.covered[:])
	f.home.Put(f)
}
