package web

import (
	"math/rand/v2"
	"time"

	"wireproof/internal/settings"
)

// edges are the sizes of proxies' buffers: a page, nginx's body buffers,
// HAProxy's buffer without and with its reserve, HTTP/2's first window, and larger powers of two.
var edges = [...]int64{
	1 << 10, 4 << 10, 8 << 10, 15 << 10, 16 << 10, 32 << 10, 64 << 10, 128 << 10, 256 << 10, 512 << 10, 1 << 20,
}

const (
	// firstLimit is small, as nothing is known yet of how slow the path is.
	firstLimit = 16 << 10
	// Bodies grow while they take less than quick, and shrink when they take more
	// than slow. So a run ends on time, and a proxy that buffers is not taken for a stall.
	quick, slow = 400 * time.Millisecond, 1500 * time.Millisecond
	// turn is how many bodies a shape has under all.
	turn = 4
)

// bodies decides the size, the framing and the shape of one worker's bodies.
type bodies struct {
	test   settings.Test
	random *rand.Rand
	count  int
	// limit bounds the next body, and never passes most.
	limit, most, last int64
}

func newBodies(test settings.Test, connection uint32, most int64) *bodies {
	if test.Bitrate > 0 {
		// A quarter of a second's worth keeps the pace even.
		most = min(most, max(edges[0], int64(test.Bitrate)/8/int64(test.Connections())/4))
	}
	random := rand.New(rand.NewPCG(test.Seed, uint64(connection)))
	return &bodies{test: test, random: random, count: int(connection) * turn, limit: min(firstLimit, most), most: most}
}

// largest bounds every body, a retry's too.
func (b *bodies) largest() int64 {
	format := b.test.Format()
	return max(b.most, (&frames{Bytes: int64(format.Length)}).size(format))
}

// next leaves the body's direction and place to the caller. Most bodies are as
// large as they may be, for speed; under sizes, all end at an edge.
func (b *bodies) next() *frames {
	f := &frames{Shape: b.test.Shape, Chunked: b.random.IntN(2) == 0}
	b.count++
	if f.Shape == settings.AllShapes {
		shapes := settings.Shapes()
		f.Shape = shapes[b.count/turn%len(shapes)]
	}
	size := b.limit - b.random.Int64N(3)
	if f.Shape == settings.Sizes || f.Shape == settings.Churn || b.random.IntN(4) == 0 {
		size = min(b.limit, edges[b.random.IntN(len(edges))]-1+b.random.Int64N(3))
	}
	// A length that the user gave is not cut down.
	f.Bytes = max(payloadFor(size, b.test.Format()), int64(b.test.Length))
	b.last = size
	return f
}

// took hears how long the last body took.
func (b *bodies) took(elapsed time.Duration) {
	switch {
	case elapsed > slow:
		b.limit = max(min(edges[0], b.most), b.limit/2)
	case elapsed < quick/8:
		b.limit = min(b.most, max(b.limit, 8*b.last))
	case elapsed < quick:
		b.limit = min(b.most, max(b.limit, 2*b.last))
	}
}
