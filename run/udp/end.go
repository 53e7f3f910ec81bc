package udp

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/control"
	"wireproof/internal/settings"
)

// A follow-up sends for followUpTime, and its flows may take followUpConnect to open.
const followUpTime, followUpConnect = 3 * time.Second, 1500 * time.Millisecond

var errOutOfTime = errors.New("a receiver's --max-time ran out")

// End is one end of a run's datagrams: all the data under -u, and otherwise those
// of a follow-up. One Session is open at a time. Any goroutine may call it.
type End struct {
	Test settings.Test
	// Outward is the direction of what this end sends.
	Outward event.Direction
	// Base has the keys, the socket options and the callbacks of every session.
	Base Config
	// Payloads fails at an end that lacks the payload file.
	Payloads func() (payload.Source, error)
	// Sending begins when AwaitBegin returns true, and ends with Lifetime, or after TimeLeft.
	AwaitBegin func() bool
	Lifetime   context.Context
	TimeLeft   func() time.Duration
	// Failed is called when this end could not send all the datagrams of -u.
	Failed func()
	// Port is nil at the dialler, and at a listener that has no IP address.
	Port *Port

	mu      sync.Mutex
	session *Session
	// sending ends with the session, which senders may still be using.
	sending context.Context
	stop    context.CancelFunc
	senders sync.WaitGroup
	// past and results are of the sessions that have ended.
	past    control.Counts
	results []control.StreamResult
	closed  bool
}

func (e *End) config(flows control.Flows) Config {
	test, config := e.Test, e.Base
	config.Parallel, config.Directions, config.First = flows.Parallel, flows.Directions, flows.First
	config.Format, config.Bytes = wire.Format{Checksum: test.Checksum}, math.MaxInt64
	config.ConnectTimeout, config.StallTimeout = test.ConnectTimeout.Std(), test.StallTimeout.Std()
	config.Source, _ = e.Payloads() // without them, frames are mirrored
	ways := int64(len(test.Directions()))
	if !test.UDP {
		// A follow-up takes most of -b from the streams, and leaves them enough not to stall.
		config.MinBitrate, config.MaxBitrate = flows.MinBitrate, int64(test.Bitrate)/ways*3/4
		config.ConnectTimeout = min(config.ConnectTimeout, followUpConnect)
		return config
	}
	config.Format.Mirror, config.Format.Length = test.Mirrored(), int(test.Length)
	config.Bitrate = int64(test.Bitrate) / ways
	if test.Bytes > 0 {
		config.Bytes = int64(test.Bytes) / ways
	}
	if e.Outward == event.Forward {
		config.Bytes += int64(test.Bytes) % ways
	}
	return config
}

// Answer is the listener's part in each of a Client's three steps.
func (e *End) Answer(q *control.Question) *control.Answer {
	var a control.Answer
	var err error
	switch {
	case q.OpenFlows != nil:
		a.TimeLeft = e.TimeLeft()
		err = e.accept(*q.OpenFlows, time.Now().Add(a.TimeLeft))
	case q.SendFlows:
		err = e.send()
	case q.EndFlows:
		a.Datagrams = e.endSession()
	}
	if err != nil {
		a.Error, a.Blocked = err.Error(), errors.Is(err, ErrBlocked)
	}
	return &a
}

func (e *End) accept(flows control.Flows, deadline time.Time) error {
	if e.Port == nil {
		return errors.New("it does not listen on an IP address")
	}
	ways := len(flows.Directions)
	if flows.Parallel < 1 || flows.Parallel > settings.MaxFlows || ways < 1 || ways > 2 {
		return errors.New("the flows are malformed")
	}
	session, err := e.Port.Accept(e.config(flows))
	if err != nil {
		return err
	}
	return e.adopt(session, deadline)
}

func (e *End) adopt(session *Session, deadline time.Time) error {
	e.mu.Lock()
	refused := e.closed || e.session != nil
	if !refused {
		e.session = session
		e.sending, e.stop = context.WithDeadlineCause(e.Lifetime, deadline, errOutOfTime)
	}
	e.mu.Unlock()
	if refused {
		session.Close()
		return errors.New("the run takes no more connections")
	}
	return nil
}

// send returns when this end's datagrams have been sent, and have arrived or been lost.
func (e *End) send() error {
	e.mu.Lock()
	session, ctx := e.session, e.sending
	if session == nil || ctx.Err() != nil {
		e.mu.Unlock()
		return outOfTime(ctx, nil)
	}
	e.senders.Add(1)
	e.mu.Unlock()
	defer e.senders.Done()
	if !e.AwaitBegin() {
		return nil
	}
	if !e.Test.UDP {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, followUpTime)
		defer cancel()
	}
	payloads, err := e.Payloads()
	if err != nil && slices.Contains(e.Test.Directions(), e.Outward) {
		return err
	}
	err = session.Send(ctx, payloads)
	if err != nil && e.Test.UDP {
		e.Failed()
	}
	return outOfTime(ctx, err)
}

// outOfTime puts --max-time in the place of err, if that is what ended ctx.
func outOfTime(ctx context.Context, err error) error {
	if ctx != nil && errors.Is(context.Cause(ctx), errOutOfTime) {
		return errOutOfTime
	}
	return err
}

// endSession closes the session, if one is open, and returns what it counted.
func (e *End) endSession() (counts event.Datagrams) {
	e.mu.Lock()
	session := e.session
	if session == nil {
		e.mu.Unlock()
		return counts
	}
	e.stop()
	e.mu.Unlock()
	e.senders.Wait()
	session.Close()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.session == session {
		e.add(&e.past, session.Counts())
		e.session, e.results, counts = nil, session.results(), session.Counts().Datagrams
	}
	return counts
}

// Close ends the session, takes no more, and returns the result of each flow that this end received.
func (e *End) Close() []control.StreamResult {
	e.mu.Lock()
	e.closed = true
	e.mu.Unlock()
	e.endSession()
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.results
}

// AddTo adds all that the sessions have counted.
func (e *End) AddTo(counts *control.Counts) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.add(counts, e.past)
	if e.session != nil {
		e.add(counts, e.session.Counts())
	}
}

// add leaves a follow-up's payload out, as that is not what the user asked to send.
func (e *End) add(to *control.Counts, from control.Counts) {
	to.Wire, to.Datagrams = to.Wire+from.Wire, *to.Datagrams.Plus(&from.Datagrams)
	if e.Test.UDP {
		to.Sent += from.Sent
		for pattern, verified := range from.Verified {
			to.Verified[pattern] += verified
		}
	}
}
