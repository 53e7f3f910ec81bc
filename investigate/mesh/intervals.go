package mesh

import (
	"sync"
	"time"

	"wireproof/internal/event"
)

type counts struct{ verified, mismatches int64 }

func (c *counts) add(other counts) {
	c.verified += other.verified
	c.mismatches += other.mismatches
}

// intervals turns the pairs' progress into the mesh's own intervals. Each pair reports on its own
// clock, so its bytes are spread over the time that they took. An interval is emitted only after a
// lag, by when every pair should have reported on it.
type intervals struct {
	began      time.Time
	every, lag time.Duration

	mu sync.Mutex
	// given counts the intervals emitted so far, and open holds the counts of the later ones.
	given int
	open  []counts
}

func (p *intervals) end(interval int) time.Duration { return time.Duration(interval+1) * p.every }

// add counts what happened between two times. What comes too late for its own
// interval goes in the first that is open.
func (p *intervals) add(more counts, since, now time.Time) {
	if p.every == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	from, to := since.Sub(p.began), now.Sub(p.began)
	for i := 0; ; i++ {
		if i == len(p.open) {
			p.open = append(p.open, counts{})
		}
		end := p.end(p.given + i)
		if end >= to {
			p.open[i].add(more)
			return
		}
		if end > from {
			share := int64(float64(more.verified) * float64(end-from) / float64(to-from))
			p.open[i].verified += share
			more.verified, from = more.verified-share, end
		}
	}
}

// take returns the intervals that every pair should have reported on by now, or all if the mesh is over.
func (p *intervals) take(now time.Time, over bool) (taken []*event.Interval) {
	p.mu.Lock()
	defer p.mu.Unlock()
	elapsed := now.Sub(p.began)
	for p.every > 0 && (p.end(p.given)+p.lag <= elapsed || over && p.end(p.given-1) < elapsed) {
		var c counts
		if len(p.open) > 0 {
			c, p.open = p.open[0], p.open[1:]
		}
		from, to := p.end(p.given-1), min(p.end(p.given), elapsed)
		p.given++
		taken = append(taken, &event.Interval{
			Header: event.Header{Time: p.began.Add(to).UTC()}, Role: event.Coordinator,
			BytesVerified: c.verified, Mismatches: c.mismatches, Seconds: (to - from).Seconds(), Elapsed: to.Seconds(),
		})
	}
	return taken
}
