package report

import (
	"sync"

	"wireproof/internal/event"
)

const (
	// maxQueuedIntervals is most of a day's worth. Past it they are dropped.
	maxQueuedIntervals = 1 << 16
	// maxQueuedResults bounds the memory of all other events. Past it their sender waits.
	maxQueuedResults = 1024
)

// Queue hands events to a sink that may block, in order, so that a run and its
// log go on while a terminal or a pipe is stuck.
type Queue struct {
	sink event.Sink

	mu      sync.Mutex
	changed sync.Cond
	waiting []event.Event
	// intervals counts the interval events in waiting.
	intervals int
}

// NewQueue returns an empty queue.
func NewQueue(sink event.Sink) *Queue {
	q := &Queue{sink: sink}
	q.changed.L = &q.mu
	return q
}

// Emit gives e to the sink later, after all that came before.
func (q *Queue) Emit(e event.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	_, isInterval := e.(*event.Interval)
	if isInterval && q.intervals >= maxQueuedIntervals {
		return
	}
	for !isInterval && len(q.waiting)-q.intervals >= maxQueuedResults {
		q.changed.Wait()
	}
	if isInterval {
		q.intervals++
	}
	q.waiting = append(q.waiting, e)
	if len(q.waiting) == 1 {
		go q.deliver()
	}
}

// deliver empties the queue. An event stays in it until the sink has taken it, so that Flush waits for that.
func (q *Queue) deliver() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 {
		next := q.waiting[0]
		q.mu.Unlock()
		q.sink.Emit(next)
		q.mu.Lock()
		if _, isInterval := next.(*event.Interval); isInterval {
			q.intervals--
		}
		q.waiting[0], q.waiting = nil, q.waiting[1:]
		q.changed.Broadcast()
	}
}

// Flush waits until the queue is empty.
func (q *Queue) Flush() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 {
		q.changed.Wait()
	}
}
