package sender

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"wireproof/internal/settings"
)

const (
	// The idle part outlasts TCP's least retransmission timeout, after which
	// queues have drained and the congestion window restarts.
	burstPeriod = 400 * time.Millisecond
	burstLength = 150 * time.Millisecond

	trickleLargest = 1400
	trickleWrites  = 4
	tricklePause   = time.Millisecond
)

// edges are where copying and segmenting code changes its path: segment sizes,
// pages, a TLS record and the 15- and 16-bit limits.
var edges = [...]int{536, 1228, 1448, 1460, 4096, 8192, 8948, 16 << 10, 32 << 10, 64 << 10}

// shaper decides the sizes of one stream's writes and the pauses between them.
type shaper struct {
	stopped  <-chan struct{}
	shape    settings.Shape
	shapeNow func() settings.Shape
	largest  int
	random   *rand.Rand
	writes   int
}

func newShaper(ctx context.Context, stream Config) *shaper {
	r := &shaper{stopped: ctx.Done(), shape: stream.Shape, shapeNow: stream.ShapeNow, largest: stream.WriteSize}
	r.random = rand.New(rand.NewPCG(uint64(stream.Connection), stream.First.Frame))
	if r.largest == 0 {
		r.largest = math.MaxInt
	}
	return r
}

// awaitTurn holds a batch back while a burst is idle. The wall clock keeps all
// connections, and all nodes of a mesh, in step. The first batch goes at once,
// so that even the shortest run verifies something.
func (r *shaper) awaitTurn() {
	if r.shapeNow != nil {
		r.shape = r.shapeNow()
	}
	if r.shape != settings.Burst || r.writes == 0 {
		return
	}
	if phase := time.Duration(time.Now().UnixNano()) % burstPeriod; phase > burstLength {
		select {
		case <-r.stopped:
		case <-time.After(burstPeriod - phase):
		}
	}
}

// nextWrite returns the most that the next write may take, after any pause.
func (r *shaper) nextWrite() int {
	r.writes++
	switch r.shape {
	case settings.Trickle:
		select {
		case <-r.stopped:
		default:
			if r.writes%trickleWrites == 0 {
				time.Sleep(tricklePause)
			}
		}
		return min(r.largest, 1+r.random.IntN(trickleLargest))
	case settings.Sizes:
		return min(r.largest, edges[r.random.IntN(len(edges))]-1+r.random.IntN(3))
	default:
		return r.largest
	}
}
