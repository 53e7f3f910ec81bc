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

// Queue hands events to sinks that may block, in order, so that a run and its
// log go on while a terminal or a pipe is stuck.
type Queue struct {
	mu      sync.Mutex
	changed sync.Cond
	waiting []delivery
	// intervals counts the interval events in waiting.
	intervals int
}

type delivery struct {
	event event.Event
	sinks []event.Sink
}

// NewQueue returns an empty queue.
func NewQueue() *Queue {
	q := &Queue{}
	q.changed.L = &q.mu
	return q
}

// Push gives e to the sinks later, after all that was pushed before.
func (q *Queue) Push(e event.Event, sinks ...event.Sink) {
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
	q.waiting = append(q.waiting, delivery{e, sinks})
	if len(q.waiting) == 1 {
		go q.deliver()
	}
}

// deliver empties the queue. An event stays in it until its sinks have taken it, so that Flush waits for them.
func (q *Queue) deliver() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) > 0 {
		next := q.waiting[0]
		q.mu.Unlock()
		for _, sink := range next.sinks {
			sink.Emit(next.event)
		}
		q.mu.Lock()
		if _, isInterval := next.event.(*event.Interval); isInterval {
			q.intervals--
		}
		q.waiting[0], q.waiting = delivery{}, q.waiting[1:]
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
