package http

import (
	"math/rand/v2"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/wire"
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
	// maxOvertime is how long after the end of a run its first body of a raised --max-body may take.
	maxOvertime = 30 * time.Second
)

// planner decides the place, the size and the shape of one worker's bodies.
type planner struct {
	test      settings.Test
	format    wire.Format
	direction event.Direction
	id        frame.StreamID
	random    *rand.Rand
	count     int
	// share is all of its payload, and left what has yet to be carried, from next on.
	share, left int64
	next        wire.Mark
	// limit bounds the next body, and never passes most. Only a large one goes up to maxBody.
	limit, most, maxBody int64
	// cached is the body that caches are asked for, since cachedAt.
	cached   core.Plan
	cachedAt time.Time
}

func newPlanner(test settings.Test, direction event.Direction, connection uint32, share, maxBody int64) *planner {
	most := min(maxBody, int64(UsualMaxBody))
	if test.Bitrate > 0 {
		// A quarter of a second's worth keeps the pace even.
		most = min(most, max(edges[0], int64(test.Bitrate)/8/int64(test.Connections())/4))
	}
	return &planner{
		test: test, format: test.Format(), direction: direction, id: frame.StreamID{Connection: connection},
		random: rand.New(rand.NewPCG(test.Seed, uint64(connection))), count: int(connection) * bodiesPerShape,
		limit: min(firstLimit, most), most: most, maxBody: maxBody, share: share, left: share,
	}
}

// afterSpeed says that a test asks for as many bytes as the path takes.
func afterSpeed(test settings.Test) bool { return test.Shape == settings.Saturate && test.Bitrate == 0 }

// usualSize bounds most bodies, a retry's too.
func (p *planner) usualSize() int64 {
	return max(p.most, (&frames{Plan: core.Plan{Bytes: int64(p.format.Length)}}).size(p.format))
}

// plan makes one request of a kind's turn, and takes its payload from what is left. Most
// bodies are as large as they may be, for speed; under sizes, all end at an edge.
func (p *planner) plan(k *slot, step int) *frames {
	f := &frames{Plan: core.Plan{ID: p.id, Direction: p.direction, Shape: p.test.Shape, First: p.next}, Kind: k.name}
	p.count++
	if f.Shape == settings.AllShapes {
		shapes := settings.Shapes()
		f.Shape = shapes[p.count/bodiesPerShape%len(shapes)]
	}
	size, edgeEvery := p.limit-p.random.Int64N(3), 4
	if afterSpeed(p.test) {
		edgeEvery = 16
	}
	if f.Shape == settings.Sizes || f.Shape == settings.Churn || p.random.IntN(edgeEvery) == 0 || k.together {
		size = min(p.limit, edges[p.random.IntN(len(edges))]-1+p.random.Int64N(3))
	}
	// A length that the user gave is not cut down.
	f.Bytes = min(p.left, max(payloadFor(size, p.format), int64(p.test.Length)))
	if k.rare {
		// A small -n has to last for the other kinds too.
		f.Bytes = min(f.Bytes, max(1, p.share/64))
	}
	if k.change != nil {
		k.change(p, f, step)
	}
	if f.First == p.next {
		p.next = f.following(p.format)
	}
	p.left -= f.Bytes
	return f
}

// nearEdge is an offset below a size, within a byte of the edge of a buffer if one fits.
func (p *planner) nearEdge(size int64) int64 {
	if at := edges[p.random.IntN(len(edges))] - 1 + p.random.Int64N(3); at < size {
		return at
	}
	return p.random.Int64N(size)
}

// cacheable returns the body to ask caches for. Each new one takes room from the cache's real
// users, so a run makes about one a second, once bodies have grown to their size.
func (p *planner) cacheable(fresh core.Plan, mayRenew bool) core.Plan {
	old := time.Since(p.cachedAt) > min(cacheLife/2, time.Duration(p.test.Parallel)*time.Second)
	if p.cached.Bytes > p.left || mayRenew && (old || fresh.Bytes >= 4*p.cached.Bytes) {
		p.cached, p.cachedAt = fresh, time.Now()
	}
	return p.cached
}

// raised says that the user has asked for bodies that may make the run overshoot its time.
func (p *planner) raised() bool { return p.maxBody > int64(UsualMaxBody) }

// affordable is the size of a large body.
func (p *planner) affordable() int64 {
	perSecond := float64(p.test.Bitrate) / 8 / float64(len(p.test.Directions()))
	switch {
	case perSecond > 0 && p.raised():
		return min(p.maxBody, int64(perSecond*maxOvertime.Seconds()))
	case perSecond > 0:
		return min(p.maxBody, int64(perSecond*slow.Seconds()))
	case p.raised():
		return p.maxBody
	}
	return min(p.maxBody, 4*p.limit)
}

// took takes how long a body of some size took.
func (p *planner) took(size int64, elapsed time.Duration) {
	switch {
	case elapsed > slow && size <= p.usualSize():
		p.limit = max(min(edges[0], p.most), p.limit/2)
	case elapsed < quick/8:
		p.limit = min(p.most, max(p.limit, 8*size))
	case elapsed < quick:
		p.limit = min(p.most, max(p.limit, 2*size))
	}
}
