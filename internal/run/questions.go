package run

import (
	"context"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/payload"
)

// questions matches the peer's answers to those who wait for them.
type questions struct {
	mu      sync.Mutex
	asked   uint64
	waiting map[uint64]chan *answer
}

func (q *questions) expect() (uint64, <-chan *answer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting == nil {
		q.waiting = map[uint64]chan *answer{}
	}
	q.asked++
	q.waiting[q.asked] = make(chan *answer, 1)
	return q.asked, q.waiting[q.asked]
}

func (q *questions) resolve(a *answer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if waiter, ok := q.waiting[a.Number]; ok {
		waiter <- a
		delete(q.waiting, a.Number)
	}
}

// ask returns an answer with only an Error if none comes in time.
func (r *run) ask(q question, patience time.Duration) *answer {
	ctx, cancel := context.WithTimeout(r.alive, patience)
	defer cancel()
	var answered <-chan *answer
	q.Number, answered = r.questions.expect()
	r.control.send(&message{Question: &q})
	select {
	case a := <-answered:
		return a
	case <-ctx.Done():
		r.questions.resolve(&answer{Number: q.Number, Error: "the peer did not answer"})
		return <-answered
	}
}

func (r *run) answer(q *question) *answer {
	a := &answer{Number: q.Number}
	switch {
	case q.Inspect != nil:
		a.Host = new(r.facts())
		if s := r.stream(*q.Inspect); s != nil {
			a.Socket = new(s.socket())
		}
	case q.Ending != nil:
		a.Ending = r.endingOf(*q.Ending)
	case q.Probe != nil:
		for _, id := range q.Probe {
			a.Offered = append(a.Offered, r.offeredOn(id))
		}
	case q.Original != nil && q.Original.Length > 0 && q.Original.Length <= r.Test.FrameLength():
		if source := r.supply.source(); source != nil {
			a.Payload = make([]byte, q.Original.Length)
			source.Fill(a.Payload, payload.PlaceOf(q.Original.Connection, q.Original.Mark))
		}
	case q.Resend != nil && r.role == event.Dialer:
		if err := r.resend(*q.Resend); err != nil {
			a.Error = err.Error()
		}
	}
	return a
}
