package sender

import (
	"sync"
	"sync/atomic"
	"time"
)

// ShortestTimeout is a little under the least time-out that proxies are set to.
const ShortestTimeout = 900 * time.Millisecond

// checkpointEvery lets the checkpoints reach back over ShortestTimeout.
const checkpointEvery = ShortestTimeout / 10

// Progress is how far a stream has got. Any goroutine may read it.
type Progress struct {
	// Offered counts the bytes given to the kernel, or waiting to be.
	Offered atomic.Int64
	// Written counts the bytes that the kernel has taken.
	Written atomic.Int64
	// Payload counts the payload of the frames written whole.
	Payload atomic.Int64
	// Closed says that the trailer is written and only the half-close is left.
	Closed atomic.Bool
	// Copied says that the kernel copied pages that were lent to it for zerocopy.
	Copied atomic.Bool

	// resumed is the first byte after the latest pause of ShortestTimeout, counted from 1.
	resumed atomic.Int64

	// Only the stream's goroutine uses these.
	batchEnded, checked time.Time

	mu sync.Mutex
	// checkpoints are the latest, oldest first.
	checkpoints [12]checkpoint
}

type checkpoint struct {
	time    time.Time
	written int64
}

// IdleSince takes the time at which the connection was opened, since a proxy's clock starts then.
func (p *Progress) IdleSince(opened time.Time) { p.batchEnded = opened }

func (p *Progress) beginBatch(now time.Time) {
	if !p.batchEnded.IsZero() && now.Sub(p.batchEnded) >= ShortestTimeout {
		p.resumed.Store(p.Written.Load() + 1)
	}
	if now.Sub(p.checked) < checkpointEvery {
		return
	}
	p.checked = now
	p.mu.Lock()
	defer p.mu.Unlock()
	copy(p.checkpoints[:], p.checkpoints[1:])
	p.checkpoints[len(p.checkpoints)-1] = checkpoint{now, p.Written.Load()}
}

func (p *Progress) endBatch(now time.Time) { p.batchEnded = now }

// PausedAfter says whether the sender was idle for long enough to time out,
// after it had written so many bytes.
func (p *Progress) PausedAfter(bytes int64) bool { return p.resumed.Load() > bytes }

// BusyAt says whether a stream that was cut after some of its bytes had still
// been moving when it ended: the last of them was written too late for any
// proxy to have timed out since.
func (p *Progress) BusyAt(bytes int64, ended time.Time) bool {
	since := ended.Add(-ShortestTimeout)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.checkpoints {
		if c.time.After(since) {
			return bytes > c.written
		}
	}
	return false
}
