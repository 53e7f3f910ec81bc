package control

import (
	"sync"
	"time"
)

// questions matches the other end's answers to those who wait for them.
type questions struct {
	mu      sync.Mutex
	asked   uint64
	waiting map[uint64]chan *Answer
}

func (q *questions) expect() (uint64, <-chan *Answer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.waiting == nil {
		q.waiting = map[uint64]chan *Answer{}
	}
	q.asked++
	q.waiting[q.asked] = make(chan *Answer, 1)
	return q.asked, q.waiting[q.asked]
}

func (q *questions) resolve(a *Answer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if waiter, ok := q.waiting[a.Number]; ok {
		waiter <- a
		delete(q.waiting, a.Number)
	}
}

// Ask needs Listen to be running. If no answer comes in time, it returns one with only an Error.
func (c *Channel) Ask(q Question, timeout time.Duration) *Answer {
	var answered <-chan *Answer
	q.Number, answered = c.questions.expect()
	failure := "the peer did not answer"
	if err := c.Send(&Message{Question: &q}); err != nil {
		failure, timeout = err.Error(), 0
	}
	select {
	case a := <-answered:
		return a
	case <-c.done:
	case <-time.After(timeout):
	}
	c.questions.resolve(&Answer{Number: q.Number, Error: failure})
	return <-answered
}

// Answer answers a question, or says why it cannot.
func (c *Channel) Answer(q *Question, a *Answer) {
	a.Number = q.Number
	if err := c.Send(&Message{Answer: a}); err != nil {
		_ = c.Send(&Message{Answer: &Answer{Number: q.Number, Error: err.Error()}})
	}
}
