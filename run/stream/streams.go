package stream

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"wireproof/internal/frame"
	"wireproof/run/core"
)

// keepEnded is how long the peer may ask about a stream that has ended.
const keepEnded = 30 * time.Second

var errOver = errors.New("the run takes no more connections")

// streams holds one end's streams, and what they have counted. Any goroutine may call it.
type streams struct {
	mu sync.Mutex
	// idle is signalled when no stream is running.
	idle           sync.Cond
	closed         bool
	offered        map[frame.StreamID]offer
	running, ended map[frame.StreamID]*stream
	// past has the counts of those that have ended.
	past core.Account
}

// offer is a connection that the dialler has yet to confirm.
type offer struct {
	*socket
	try int
}

func (all *streams) init() {
	all.idle.L, all.offered = &all.mu, map[frame.StreamID]offer{}
	all.running, all.ended = map[frame.StreamID]*stream{}, map[frame.StreamID]*stream{}
}

// offer holds a connection until take, in place of any earlier try. It calls
// reply under the lock, as the dialler may confirm as soon as it has that.
func (all *streams) offer(id frame.StreamID, offered offer, limit int, reply func(replaced *socket)) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	earlier, again := all.offered[id]
	if all.closed || again && earlier.try >= offered.try || len(all.offered) > limit {
		return errOver
	}
	if again {
		earlier.reset()
	}
	reply(earlier.socket)
	all.offered[id] = offered
	return nil
}

// take returns nil for a connection that was not offered.
func (all *streams) take(id frame.StreamID) *socket {
	all.mu.Lock()
	defer all.mu.Unlock()
	defer delete(all.offered, id)
	return all.offered[id].socket
}

// add resets the connection if the run takes no more.
func (all *streams) add(s *stream) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed || all.running[s.ID] != nil {
		s.reset()
		return errOver
	}
	all.running[s.ID] = s
	return nil
}

func (all *streams) retire(s *stream) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s.addTo(&all.past)
	s.endedAt = time.Now()
	close(s.done)
	delete(all.running, s.ID)
	all.ended[s.ID] = s
	if len(all.running) == 0 {
		all.idle.Broadcast()
	}
}

// find returns a stream that is running, or that ended a short while ago.
func (all *streams) find(id frame.StreamID) *stream {
	all.mu.Lock()
	defer all.mu.Unlock()
	return cmp.Or(all.running[id], all.ended[id])
}

// list returns the running streams.
func (all *streams) list() []*stream {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Values(all.running))
}

// forgetOld drops the streams that ended long ago.
func (all *streams) forgetOld() {
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.ended, func(_ frame.StreamID, s *stream) bool { return time.Since(s.endedAt) > keepEnded })
}

// close waits until no stream is running, and takes no more.
func (all *streams) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for len(all.running) > 0 {
		all.idle.Wait()
	}
	all.closed = true
}

func (all *streams) resetAll() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.closed = true
	// All at once, as a TLS connection first looks for its peer's alert.
	var resets sync.WaitGroup
	for _, s := range all.running {
		resets.Go(s.reset)
	}
	for _, offered := range all.offered {
		resets.Go(offered.reset)
	}
	resets.Wait()
}

func (all *streams) addTo(account *core.Account) {
	all.mu.Lock()
	defer all.mu.Unlock()
	account.Forward.Add(all.past.Forward)
	account.Reverse.Add(all.past.Reverse)
	for _, s := range all.running {
		s.addTo(account)
	}
}
