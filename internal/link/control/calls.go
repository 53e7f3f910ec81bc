package control

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"wireproof/internal/hint"
)

// Message is a kind of message that gets no answer.
type Message[M any] struct {
	Name string
	// Bulk puts it in the second queue, where large messages, and those that must
	// follow them, wait for all others. Each queue keeps its order.
	Bulk bool
}

// Send queues a message, and waits while its queue is full. It fails only for a
// message that cannot be encoded; Listen reports a lost peer.
func (m Message[M]) Send(c *Channel, body M) error {
	return c.send(context.Background(), priorityOf(m.Bulk), envelope{Name: m.Name}, body)
}

// Handle has Listen call handle with each such message. Its queue waits meanwhile.
func (m Message[M]) Handle(c *Channel, handle func(M)) {
	c.calls.register(m.Name, func(e envelope) error {
		body, err := open[M](e)
		if err == nil {
			handle(body)
		}
		return err
	})
}

// Method is a kind of question, and of its answer.
type Method[Q, A any] struct {
	Name string
	// These are as in Message.
	BulkQuestion, BulkAnswer bool
}

// ErrNoAnswer is a call whose context or channel ended first.
var ErrNoAnswer = errors.New("the peer did not answer")

// Call asks the other end, while Listen runs. An error from there keeps its text and its hint.
func (m Method[Q, A]) Call(ctx context.Context, c *Channel, question Q) (answer A, err error) {
	number, answered := c.calls.expect()
	defer c.calls.forget(number)
	if err := c.send(ctx, priorityOf(m.BulkQuestion), envelope{Name: m.Name, Call: number}, question); err != nil {
		return answer, err
	}
	select {
	case e := <-answered:
		return open[A](e)
	case <-ctx.Done():
	case <-c.drained[priorityOf(m.BulkAnswer)]:
	}
	if len(answered) > 0 {
		return open[A](<-answered)
	}
	return answer, ErrNoAnswer
}

// Handle has Listen answer each such question, in a goroutine of its own.
func (m Method[Q, A]) Handle(c *Channel, answer func(Q) (A, error)) {
	c.calls.register(m.Name, func(e envelope) error {
		question, err := open[Q](e)
		if err == nil {
			c.calls.answering.Go(func() {
				body, err := answer(question)
				c.answer(priorityOf(m.BulkAnswer), e.Call, body, err)
			})
		}
		return err
	})
}

// None is a question or an answer that holds nothing.
type None struct{}

// Failure is an error on its way to the other end.
type Failure struct {
	Cause string
	Hint  string `json:",omitempty"`
}

// FailureOf keeps an error's text and its hint.
func FailureOf(err error) *Failure { return &Failure{Cause: err.Error(), Hint: hint.Of(err)} }

// Err makes it an error again.
func (f *Failure) Err() error { return hint.With(errors.New(f.Cause), f.Hint) }

// open returns what an envelope holds: a body, or a failure.
func open[M any](e envelope) (body M, err error) {
	if e.Failure != nil {
		return body, e.Failure.Err()
	}
	if err := json.Unmarshal(e.body, &body); err != nil {
		return body, errors.Join(errSenseless, err)
	}
	return body, nil
}

// answer sends the body, or else why there is none.
func (c *Channel) answer(p priority, call uint64, body any, failure error) {
	if failure == nil {
		failure = c.send(context.Background(), p, envelope{Call: call}, body)
	}
	if failure != nil {
		_ = c.send(context.Background(), p, envelope{Call: call, Failure: FailureOf(failure)}, None{})
	}
}

// calls holds a channel's handlers, and those who wait for an answer.
type calls struct {
	answering sync.WaitGroup

	mu       sync.Mutex
	handlers map[string]func(envelope) error
	latest   uint64
	waiting  map[uint64]chan envelope
}

func (all *calls) register(name string, handle func(envelope) error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.handlers[name] = handle
}

func (all *calls) expect() (uint64, <-chan envelope) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.latest++
	all.waiting[all.latest] = make(chan envelope, 1)
	return all.latest, all.waiting[all.latest]
}

func (all *calls) forget(call uint64) (waiter chan<- envelope) {
	all.mu.Lock()
	defer all.mu.Unlock()
	defer delete(all.waiting, call)
	return all.waiting[call]
}

var errUnknown = errors.New("this wireproof does not know that request")

// dispatch gives an envelope to its handler or its caller. A message that nobody handles is dropped.
func (c *Channel) dispatch(p priority, e envelope) error {
	c.calls.mu.Lock()
	handle := c.calls.handlers[e.Name]
	c.calls.mu.Unlock()
	switch {
	case e.isAnswer():
		if waiter := c.calls.forget(e.Call); waiter != nil {
			waiter <- e
		}
	case handle != nil:
		return handle(e)
	case e.Call != 0:
		c.answer(p, e.Call, nil, errUnknown)
	}
	return nil
}
