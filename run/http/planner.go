package http

import (
	"math/rand/v2"
	"time"

	"wireproof/internal/settings"
	"wireproof/run/core"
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
	// bodiesPerShape is how many bodies a shape has under all.
	bodiesPerShape = 4
)

// planner decides the size, the framing and the shape of one worker's bodies.
type planner struct {
	test   settings.Test
	random *rand.Rand
	count  int
	// limit bounds the next body, and never passes most.
	limit, most, last int64
}

func newPlanner(test settings.Test, connection uint32, most int64) *planner {
	if test.Bitrate > 0 {
		// A quarter of a second's worth keeps the pace even.
		most = min(most, max(edges[0], int64(test.Bitrate)/8/int64(test.Connections())/4))
	}
	random := rand.New(rand.NewPCG(test.Seed, uint64(connection)))
	return &planner{
		test: test, random: random, count: int(connection) * bodiesPerShape, limit: min(firstLimit, most), most: most,
	}
}

// largest bounds every body, a retry's too.
func (p *planner) largest() int64 {
	format := p.test.Format()
	return max(p.most, (&frames{Plan: core.Plan{Bytes: int64(format.Length)}}).size(format))
}

// next leaves the body's direction and place to the caller. Most bodies are as
// large as they may be, for speed; under sizes, all end at an edge.
func (p *planner) next() *frames {
	f := &frames{Plan: core.Plan{Shape: p.test.Shape}, Chunked: p.random.IntN(2) == 0}
	p.count++
	if f.Shape == settings.AllShapes {
		shapes := settings.Shapes()
		f.Shape = shapes[p.count/bodiesPerShape%len(shapes)]
	}
	size := p.limit - p.random.Int64N(3)
	if f.Shape == settings.Sizes || f.Shape == settings.Churn || p.random.IntN(4) == 0 {
		size = min(p.limit, edges[p.random.IntN(len(edges))]-1+p.random.Int64N(3))
	}
	// A length that the user gave is not cut down.
	f.Bytes = max(payloadFor(size, p.test.Format()), int64(p.test.Length))
	p.last = size
	return f
}

// took takes how long the last body took.
func (p *planner) took(elapsed time.Duration) {
	switch {
	case elapsed > slow:
		p.limit = max(min(edges[0], p.most), p.limit/2)
	case elapsed < quick/8:
		p.limit = min(p.most, max(p.limit, 8*p.last))
	case elapsed < quick:
		p.limit = min(p.most, max(p.limit, 2*p.last))
	}
}
