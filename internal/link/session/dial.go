package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
)

// Dialer opens connections to one receiver.
type Dialer struct {
	Token     Token
	Transport transport.Dialer
	Options   transport.Options
	// Reserved, if set, names source ports that later connections will need.
	Reserved func(port int) bool
	// Timeout bounds the dial, and then each step of the handshake.
	Timeout time.Duration
	// Patience, if set, bounds the redialling of damaged handshakes, each of which may use up Timeout.
	Patience time.Duration
	// First says that no wireproof has answered here yet. A port that refuses is
	// then dialled until Timeout, and a server that says nothing is asked what it is.
	First bool
	// OnDamage, if set, is called for each damaged handshake that is dialled again.
	OnDamage func()
}

// maxTries gets a handshake through a path that damages one packet in ten, all
// but once in a thousand runs.
const maxTries = 16

// Open dials, proves the token and exchanges a request for a reply. The request
// is made for each try, once there is a connection to describe.
func Open[Request, Answer any](
	ctx context.Context, d Dialer, request func(transport.Conn) *Request, answer *Answer,
) (*Conn, error) {
	for try, began := 1, time.Now(); ; try++ {
		conn, err := d.Connect(ctx)
		if err != nil {
			return nil, err
		}
		c := &Conn{Conn: conn, timeout: d.Timeout}
		stop := context.AfterFunc(ctx, func() { _ = conn.Reset() })
		err = c.proveFirst(d.Token)
		if err == nil {
			err = send(c, "request", request(conn))
		}
		if err == nil {
			err = receive(c, "reply", answer)
		}
		if stop() && err == nil {
			return c, c.SetDeadline(time.Time{})
		}
		letUsageFinish(c, err)
		_ = conn.Reset()
		damaged := errors.Is(err, ErrDamaged) || errors.Is(err, transport.ErrBadRecord)
		overdue := d.Patience > 0 && try > 1 && time.Since(began) > d.Patience
		if !damaged || try == maxTries || overdue || ctx.Err() != nil {
			return nil, d.explain(ctx, c, err)
		}
		d.Timeout = min(d.Timeout, cmp.Or(d.Patience, d.Timeout))
		if d.OnDamage != nil {
			d.OnDamage()
		}
	}
}

// Connect only dials.
func (d Dialer) Connect(ctx context.Context) (transport.Conn, error) {
	const pause = 100 * time.Millisecond
	deadline := time.Now().Add(d.Timeout)
	dialling, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	for try := 1; ; try++ {
		conn, err := d.Transport.Dial(dialling, d.Options)
		switch {
		case err == nil && d.Reserved != nil && d.Reserved(int(transport.AddrPort(conn.LocalAddr()).Port())):
			_ = conn.Reset()
		case err == nil:
			return conn, nil
		case ctx.Err() != nil:
			return nil, fmt.Errorf("stopped while dialling %s: %w", d.Transport, ctx.Err())
		case errors.Is(err, context.DeadlineExceeded):
			return nil, fmt.Errorf("%w in %v", err, d.Timeout)
		case errors.Is(err, transport.ErrBadRecord) && try < maxTries:
		case d.First && errors.Is(err, transport.ErrRefused) && time.Until(deadline) > 2*pause:
			time.Sleep(pause)
		default:
			return nil, err
		}
	}
}

func (d Dialer) explain(ctx context.Context, c *Conn, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("stopped during the handshake with %s: %w", d.Transport, ctx.Err())
	}
	if _, isCommand := c.Conn.(*transport.Process); isCommand {
		err = cmp.Or(d.identifyCommand(ctx, c, err), err)
	} else if d.First && !c.received {
		if other := d.probe(ctx); other != nil {
			err = other
		}
	}
	const isItRunning = "check that it is a running 'wireproof receive'"
	named := fmt.Errorf("%s: %w", d.Transport, err)
	switch {
	case errors.Is(err, ErrWrongToken), errors.Is(err, ErrVersion), errors.Is(err, ErrProxyHeader),
		errors.Is(err, ErrTerminal):
		return named
	case errors.Is(err, ErrDamaged):
		err = hint.With(fmt.Errorf("%w, %d times in a row", named, maxTries),
			"something on the path changes even small packets, so no test can begin; capture them at both ends")
	case errors.Is(err, ErrStranger):
		err = named
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("%s took the connection but gave no answer to the handshake in %v", d.Transport, d.Timeout)
		err = hint.With(err, cmp.Or(slowCommand(c), isItRunning))
	case errors.Is(err, io.EOF):
		err = hint.With(fmt.Errorf("%s closed the connection during the handshake", d.Transport), isItRunning)
	default:
		err = fmt.Errorf("the handshake with %s failed: %w", d.Transport, err)
	}
	return transport.Mark(withStderr(c, err), transport.ErrUnreachable)
}
