// Package control is the one reliable channel between two wireproofs. It knows
// none of its users: each declares its own Service, Messages and Methods.
package control

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
)

// maxQueued is how much a queue holds before Send waits. A slow path then slows
// whoever has much to say, and a run's last message does not wait long.
var maxQueued = [priorities]int{urgent: 1 << 20, bulk: 32 << 10}

// ErrClosed is a channel that the other end closed in good order.
var ErrClosed = errors.New("it closed the control connection")

// Channel carries messages whole, over the very path that may be damaging data.
// Each chunk travels in a mirrored frame, so one good half saves it, and what is
// lost all the same goes again in smaller chunks. Any goroutine may call it.
type Channel struct {
	Conn *session.Conn
	// Secret is as in Request.
	Secret  uint64
	timeout time.Duration
	written atomic.Int64
	// wake tells the writer that there may be something to send.
	wake    chan struct{}
	done    chan struct{}
	running sync.WaitGroup
	calls   calls
	// drained closes, for each queue, once Listen has handled its last message.
	drained          [priorities]chan struct{}
	firstDamage      chan *frame.Evidence
	reading, writing wire.Format

	mu      sync.Mutex
	changed sync.Cond
	out     outbox
	in      inbox
	// owed says that the other end should get an ack at once.
	owed, closing bool
	// err is why the channel ended.
	err          error
	theirDamaged uint64
}

// NewChannel takes over a connection whose handshake ended with the request.
// The caller must Close or Abort it.
func NewChannel(conn *session.Conn, request *Request, role event.Role) *Channel {
	c := &Channel{Conn: conn, Secret: request.Secret, timeout: request.Timeout}
	c.wake, c.done, c.firstDamage = make(chan struct{}, 1), make(chan struct{}), make(chan *frame.Evidence, 1)
	c.calls.handlers, c.calls.waiting = map[string]func(envelope) error{}, map[uint64]chan envelope{}
	for p := range c.drained {
		c.drained[p] = make(chan struct{})
	}
	c.changed.L, c.out.size = &c.mu, firstChunk
	c.written.Store(conn.Written)
	transport.LimitBackOff(conn.Conn, conn.RoundTrip)
	format := func(way uint64) wire.Format {
		return wire.Format{
			Key:      wire.NewKey(request.Secret, way),
			Checksum: wire.XXH64,
			Mirror:   true,
			Length:   maxSegment,
		}
	}
	in, out := format(0), format(1)
	if role == event.Listener {
		in, out = out, in
	}
	c.reading, c.writing = in, out
	c.running.Go(func() { c.end(c.read(in)) })
	c.running.Go(func() { c.write(out) })
	return c
}

// Formats are those of the frames that this end reads and writes.
func (c *Channel) Formats() (in, out wire.Format) { return c.reading, c.writing }

// send queues a message, and waits while its queue is full.
func (c *Channel) send(ctx context.Context, p priority, e envelope, body any) error {
	raw, err := encode(e, body)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.changed.Broadcast()
	})()
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.out.queued[p]) > maxQueued[p] && c.err == nil {
		if ctx.Err() != nil {
			return ErrNoAnswer
		}
		c.changed.Wait()
	}
	if c.err == nil && !c.closing {
		c.out.queued[p] = append(c.out.queued[p], raw...)
		c.wakeWriter()
	}
	return nil
}

func priorityOf(isBulk bool) priority {
	if isBulk {
		return bulk
	}
	return urgent
}

// Backlogged says that urgent messages are waiting, so that one which a later
// one will outdate is better left unsent.
func (c *Channel) Backlogged() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.out.queued[urgent]) > 0
}

// Struggling says that even the smallest chunks are being lost, so that every byte is costly.
func (c *Channel) Struggling() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.out.size < 2*minChunk
}

// Flush waits until the other end has all that was sent, or is gone.
func (c *Channel) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for (c.out.holds(urgent) || c.out.holds(bulk)) && c.err == nil {
		c.changed.Wait()
	}
}

// Listen gives each message to its handler, from one goroutine for each queue,
// until the channel ends. It returns why: ErrClosed, or a *Loss.
func (c *Channel) Listen() error {
	var listening sync.WaitGroup
	for p := range priorities {
		listening.Go(func() {
			defer close(c.drained[p])
			for e, err := c.receive(p); err == nil; e, err = c.receive(p) {
				if err := c.dispatch(p, e); err != nil {
					c.end(&Loss{Cause: err})
				}
			}
		})
	}
	listening.Wait()
	return c.Err()
}

// Wait returns, after Listen, once no Method is being answered.
func (c *Channel) Wait() { c.calls.answering.Wait() }

func (c *Channel) receive(p priority) (envelope, error) {
	e, err := decode(priorityReader{c, p})
	if err != nil {
		c.end(&Loss{Cause: err})
		return e, c.Err()
	}
	return e, nil
}

type priorityReader struct {
	*Channel
	priority priority
}

func (r priorityReader) Read(buffer []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.in.ready[r.priority].Len() == 0 {
		if r.err != nil {
			return 0, io.EOF
		}
		r.changed.Wait()
	}
	if r.in.ready[r.priority].Len() > readWindow/2 {
		// The other end may be waiting for room.
		r.owed = true
		r.wakeWriter()
	}
	return r.in.take(r.priority, buffer), nil
}

// Close ends the channel in good order, once the other end has all that was
// sent. That end can send nothing after it, so the caller must expect no more.
func (c *Channel) Close() {
	c.mu.Lock()
	c.closing = true
	c.wakeWriter()
	c.mu.Unlock()
	c.running.Wait()
	_ = c.Conn.Close()
}

// Abort ends the channel at once.
func (c *Channel) Abort() {
	c.end(&Loss{Cause: errors.New("the control connection was given up")})
	_ = c.Conn.Close()
	c.running.Wait()
}

// end records the first reason why the channel ended.
func (c *Channel) end(err error) {
	c.mu.Lock()
	first := c.err == nil
	if first {
		c.err = err
		close(c.done)
		c.changed.Broadcast()
	}
	c.mu.Unlock()
	switch {
	case first && errors.Is(err, ErrClosed):
		_ = c.Conn.SetWriteDeadline(time.Now().Add(c.timeout))
	case first:
		_ = c.Conn.Close()
	}
}

// Err says why the channel ended, or is nil while it works.
func (c *Channel) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// Written counts the bytes that this end has written to the connection.
func (c *Channel) Written() int64 { return c.written.Load() }

func (c *Channel) wakeWriter() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}
