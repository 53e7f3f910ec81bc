package inject

import (
	"bytes"
	"container/list"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/session"
)

// busyWindow is how long a connection counts as busy after it carried data.
const busyWindow = 500 * time.Millisecond

// path is what all streams under one plan share. It decides on the conditions.
type path struct {
	plan Plan

	mu         sync.Mutex
	open       list.List // of *connection, oldest first
	accepted   int64
	faults     int64
	firstFault time.Time
	run        runState
}

// runState is reset when the oldest connection closes, so that one test through a proxy does not affect the next.
type runState struct {
	damagedForward, damagedReverse bool
	traffic                        meter
	// repeats counts the truncations that are yet to recur. A receiver believes one only if it does.
	repeats int
}

func (r *runState) damaged(direction event.Direction) *bool {
	if direction == event.Reverse {
		return &r.damagedReverse
	}
	return &r.damagedForward
}

// connection is guarded by its path's mutex.
type connection struct {
	number, sourcePort int64
	entry              *list.Element
	lastData           time.Time
	// wireproof says that it began with a wireproof handshake.
	wireproof bool
	// repeat says that it is cut short as an earlier one was, whatever the plan's conditions.
	repeat bool
}

func (p *path) connect(sourcePort int) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := &connection{number: p.accepted, sourcePort: int64(sourcePort)}
	if p.run.repeats > 0 {
		c.repeat, p.run.repeats = true, p.run.repeats-1
	}
	c.entry = p.open.PushBack(c)
	p.accepted++
	return c
}

func (p *path) disconnect(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open.Front() == c.entry {
		p.run = runState{}
	}
	p.open.Remove(c.entry)
}

// noteHandshake notes whether a connection opens with a wireproof handshake, which lets the plan spare the
// control connection. A plan with an offset inside the handshake is meant for every connection, so
// nothing is noted for it.
func (p *path) noteHandshake(c *connection, data []byte) {
	if p.plan.Offset != nil && *p.plan.Offset < handshakeSize {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c.wireproof = c.wireproof || bytes.HasPrefix(data, []byte(session.Magic))
}

// addLoad notes data past a handshake, if a condition depends on the load.
func (p *path) addLoad(c *connection, size int) {
	if p.plan.MinBusy == 0 && p.plan.MinRate == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c.lastData = time.Now()
	p.run.traffic.add(c.lastData, size)
}

// isControl says whether c looks like a run's control connection: the oldest one open, if it is
// wireproof's or others followed it.
func (p *path) isControl(c *connection) bool {
	return p.open.Front() == c.entry && (c.wireproof || p.accepted > c.number+1)
}

func (p *path) enoughBusy(now time.Time) bool {
	busy := 0
	for entry := p.open.Front(); entry != nil && busy < p.plan.MinBusy; entry = entry.Next() {
		if c := entry.Value.(*connection); !p.isControl(c) && now.Sub(c.lastData) < busyWindow {
			busy++
		}
	}
	return busy >= p.plan.MinBusy
}

// selects says whether the plan can ever touch this stream.
func (p *path) selects(c *connection, direction event.Direction) bool {
	return p.plan.Kind != "" && (p.plan.Direction == "" || p.plan.Direction == direction) &&
		p.plan.Connections.contains(c.number) && p.plan.SourcePorts.contains(c.sourcePort)
}

// admits says whether the conditions for a fault hold now.
func (p *path) admits(c *connection, direction event.Direction, at place) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	return p.allows(now, direction, at) && (p.plan.Connections.given() || !p.isControl(c)) &&
		p.run.traffic.bitsPerSecond(now) >= p.plan.MinRate && p.enoughBusy(now)
}

func (p *path) allows(now time.Time, direction event.Direction, at place) bool {
	counted := p.plan.Count > 0 && p.faults >= p.plan.Count
	expired := p.plan.Duration > 0 && p.faults > 0 && now.Sub(p.firstFault) > p.plan.Duration
	opened := at.opening && *p.run.damaged(direction)
	return !counted && !expired && !opened
}

// commit counts a fault, unless another stream took the last one meanwhile.
func (p *path) commit(direction event.Direction, at place) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if !p.allows(now, direction, at) {
		return false
	}
	p.faults++
	if p.plan.Kind == event.Truncated {
		p.run.repeats++
	}
	if p.faults == 1 {
		p.firstFault = now
	}
	*p.run.damaged(direction) = true
	return true
}

func (p *path) injected() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.faults
}
