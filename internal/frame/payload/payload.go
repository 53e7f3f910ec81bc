// Package payload makes the bytes that frames carry. Generated payload is a
// function of the seed and the frame's place, so a receiver can rebuild it.
// The package does no I/O.
package payload

import (
	"math/rand/v2"
	"net/netip"
	"sync"

	"wireproof/internal/frame/wire"
)

// Place is one frame of a run.
type Place struct {
	// Origin is where the frame's payload begins.
	Origin
	Frame uint64
}

// PlaceOf returns the place of the frame at a mark in a connection's stream.
func PlaceOf(connection uint32, at wire.Mark) Place {
	return Place{Origin: Origin{Connection: connection, Offset: at.Offset + wire.HeaderSize}, Frame: at.Frame}
}

// Source gives the payload for each place.
type Source interface {
	Fill(payload []byte, at Place)
	// PatternAt returns the index in Designs of the pattern sent at a place,
	// or NotGenerated.
	PatternAt(at Place) int
}

// NotGenerated is the pattern index of a user's own bytes.
const NotGenerated = len(Designs)

const (
	// Each frame takes its pattern's template from another starting point, so that
	// frames differ between their stamps too. Starting points lie within slack, a
	// stamp apart, which keeps the cells of every pattern aligned.
	slack = 32 << 10
	// Longer frames take several pieces, so that templates stay in the cache.
	maxPiece = 512 << 10
)

// Generator is the Source of wireproof's own patterns.
type Generator struct {
	seed      uint64
	rotation  []int
	piece     int
	templates [len(Designs)]func() []byte
	// copies holds idle *Frames, by pattern.
	copies [len(Designs)]sync.Pool
}

// NewGenerator prepares for frames of up to length bytes. The addresses are
// what the addresses pattern spells.
func NewGenerator(pattern Pattern, seed uint64, length int, addresses []netip.AddrPort) *Generator {
	g := &Generator{seed: seed, rotation: rotation(pattern), piece: min(length, maxPiece)}
	for i, design := range Designs {
		g.templates[i] = sync.OnceValue(func() []byte {
			size := g.piece + slack
			p := painter{random: rand.New(rand.NewPCG(seed, uint64(i))), addresses: addresses}
			template := make([]byte, 0, size+maxStroke)
			for len(template) < size {
				template = design.stroke(p, template)
			}
			return template
		})
	}
	return g
}

// PatternAt implements Source. Connections start at different points of the
// rotation, so that even one frame on each covers every pattern.
func (g *Generator) PatternAt(at Place) int {
	return g.rotation[(at.Frame+uint64(at.Connection))%uint64(len(g.rotation))]
}

// start is where in its template one piece of a frame begins.
func (g *Generator) start(at Place, piece int) int {
	pick := mix(mix(g.seed^at.Frame^uint64(at.Connection)<<32) + uint64(piece))
	return int(pick%(slack/StampInterval)) * StampInterval
}

// Fill implements Source.
func (g *Generator) Fill(payload []byte, at Place) {
	template := g.templates[g.PatternAt(at)]()
	for rest, piece := payload, 0; len(rest) > 0; piece++ {
		rest = rest[copy(rest, template[g.start(at, piece):][:g.piece]):]
	}
	Stamp(payload, g.seed, at.Origin)
}
