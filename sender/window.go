package sender

import (
	"context"
	"math"
	"sync/atomic"
	"time"
)

const (
	// ShortFrame is the payload of a frame on a slow path. Sixteen of them take
	// half a second at 1 Mbit/s.
	ShortFrame = 4 << 10
	// queueTime is how much may be on its way, besides a round trip's worth.
	queueTime = 750 * time.Millisecond
	// wideOpen is a window so large that the socket buffers are the limit.
	wideOpen = 2 << 20
	// probeAfter is how long a stream waits for a window that stands still. Bytes
	// that the path has lost show only when more follow them.
	probeAfter = 2 * time.Second
)

// Meter measures how many bytes a count gained of late.
type Meter struct {
	period time.Duration
	// samples begin with the last one that is older than the period.
	samples []checkpoint
}

// NewMeter measures over the time for which a sender may run ahead, on a path
// with the given round trip.
func NewMeter(roundTrip time.Duration) Meter {
	return Meter{period: queueTime + roundTrip, samples: []checkpoint{{time: time.Now()}}}
}

// Measure takes the count as it is now. It also says whether a whole period has passed.
func (m *Meter) Measure(count int64) (gained int64, settled bool) {
	now := time.Now()
	m.samples = append(m.samples, checkpoint{now, count})
	since := now.Add(-m.period)
	for m.samples[1].time.Before(since) {
		m.samples = m.samples[1:]
	}
	first, second := m.samples[0], m.samples[1]
	if !first.time.Before(since) {
		return count - first.written, false
	}
	share := float64(since.Sub(first.time)) / float64(second.time.Sub(first.time))
	return count - first.written - int64(share*float64(second.written-first.written)), true
}

// Window keeps a stream from running further ahead of its receiver than the
// path delivers in under a second. Socket buffers alone hold most of a minute
// at 1 Mbit/s, and the run would overshoot its time by that. Nil is no limit.
type Window struct {
	reached, size atomic.Int64
	advanced      chan struct{}
	// Only Advance uses these.
	meter Meter
	first int64
	// probes counts the waits in a row that ended with no progress. Only await uses it.
	probes int
}

// NewWindow begins with the size that other streams on the path have.
func NewWindow(roundTrip time.Duration, size int64) *Window {
	w := &Window{advanced: make(chan struct{}, 1), meter: NewMeter(roundTrip), first: max(size, ShortFrame)}
	w.size.Store(w.first)
	return w
}

// Advance takes the stream offset that the receiver has reached.
func (w *Window) Advance(reached int64) {
	size, settled := w.meter.Measure(reached)
	if !settled {
		size = max(size, w.first)
	}
	w.size.Store(max(size, ShortFrame))
	if w.reached.Swap(reached) == reached {
		return
	}
	select {
	case w.advanced <- struct{}{}:
	default:
	}
}

func (w *Window) holds(bytes int) bool {
	return w == nil || w.size.Load() >= min(int64(bytes), wideOpen)
}

// await returns how much may follow an offset, once that is about a short frame or ctx has ended.
func (w *Window) await(ctx context.Context, offset int64) int64 {
	for !w.holds(wideOpen) {
		if room := w.reached.Load() + w.size.Load() - offset; room > ShortFrame*3/4 {
			w.probes = 0
			return room
		}
		select {
		case <-w.advanced:
			w.probes = 0
		case <-ctx.Done():
			return 0
		case <-time.After(probeAfter + w.meter.period):
			w.probes = min(w.probes+1, 10)
			return ShortFrame << (w.probes - 1)
		}
	}
	return math.MaxInt64
}
