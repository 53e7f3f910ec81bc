package run

import (
	"slices"
	"sync"

	"wireproof/internal/event"
	"wireproof/mirror"
)

// relay gives the events and dumps of one order to the receiver's own user,
// and to the coordinator.
type relay struct {
	*recruit
	order Order

	mu     sync.Mutex
	dumped int
	// halves wait here between Keep and the event of the same mismatch.
	halves map[mismatchKey]joinedHalves
}

type mismatchKey struct {
	direction  event.Direction
	connection uint32
	attempt    int
	offset     int64
}

func keyOf(m *event.Mismatch) mismatchKey {
	return mismatchKey{m.Direction, m.Connection, m.Attempt, m.StreamOffset}
}

type joinedHalves struct {
	bytes []byte
	split *int
}

// Keep implements Keeper.
func (r *relay) Keep(dump *mirror.Dump) (string, bool) {
	r.mu.Lock()
	if r.halves == nil {
		r.halves = map[mismatchKey]joinedHalves{}
	}
	if r.dumped++; r.dumped <= r.order.Dumps {
		r.halves[keyOf(&dump.Mismatch)] = joinedHalves{slices.Concat(dump.Original, dump.Changed), new(len(dump.Original))}
	}
	r.mu.Unlock()
	return r.server.Dumps.Keep(dump)
}

// Emit implements event.Sink.
func (r *relay) Emit(e event.Event) {
	r.server.Events.Emit(e)
	switch e := e.(type) {
	case *event.Start:
		r.tell(&News{Begun: true}, nil)
	case *event.Interval:
		r.tell(&News{Interval: e}, nil)
	case *event.Mismatch:
		r.mu.Lock()
		halves := r.halves[keyOf(e)]
		delete(r.halves, keyOf(e))
		r.mu.Unlock()
		r.tell(&News{Mismatch: e, Split: halves.split}, halves.bytes)
	}
}

func (r *relay) tell(news *News, enclosure []byte) {
	news.Order = r.order.Number
	r.courier.post(news, enclosure)
}
