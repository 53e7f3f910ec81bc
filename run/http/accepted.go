package http

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
)

// accepted is one connection at the receiver. It notes how it ends, since a reset explains a short download.
type accepted struct {
	transport.Conn
	// socket is what Conn writes to.
	socket  transport.Conn
	joiner  joiner
	proved  func()
	outcome *connOutcome
	// counted is how many of its retransmissions some run has counted.
	counted atomic.Int64
	// linger is how long to wait for the peer's close after net/http's own, as a time.Duration.
	linger atomic.Int64
	// released ends when net/http has closed the connection.
	released context.Context
	release  context.CancelFunc
}

// connOutcome is how a connection ended. It outlives the connection.
type connOutcome struct {
	closed chan struct{}
	failed atomic.Bool
}

func newAccepted(conn transport.Conn, proved func()) *accepted {
	c := &accepted{Conn: conn, proved: sync.OnceFunc(proved), outcome: &connOutcome{closed: make(chan struct{})}}
	c.socket = conn
	if sniffed, ok := conn.(*session.Conn); ok {
		c.socket = sniffed.Conn
	}
	c.joiner.socket = c.socket
	c.released, c.release = context.WithCancel(context.Background())
	return c
}

func (c *accepted) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	// net/http interrupts its own reads with a deadline.
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrDeadlineExceeded) {
		c.outcome.failed.Store(true)
	}
	return n, err
}

func (c *accepted) Write(data []byte) (int, error) {
	n, err := c.joiner.Write(data)
	if err != nil {
		c.outcome.failed.Store(true)
	}
	return n, err
}

// takeView has only the retransmissions since the last call, as a proxy's connection may serve many runs.
func (c *accepted) takeView() event.Socket {
	view := transport.Describe(c.Conn)
	if total := view.Retransmissions; total != nil {
		view.Retransmissions = new(*total - c.counted.Swap(*total))
	}
	return view
}

// Close leaves the work to finish, as net/http may hold a lock.
func (c *accepted) Close() error {
	c.release()
	return nil
}

// finish closes the connection once net/http is done with it. Ending ctx cuts the lingering short.
func (c *accepted) finish(ctx context.Context) {
	<-c.released.Done()
	defer close(c.outcome.closed)
	defer func() { _ = c.Conn.Close() }()
	linger := time.Duration(c.linger.Load())
	if linger == 0 {
		return
	}
	_ = c.SetReadDeadline(time.Now().Add(linger))
	defer context.AfterFunc(ctx, func() { _ = c.Conn.Close() })()
	closing := c.CloseWrite()
	if _, err := io.CopyN(io.Discard, c.Conn, maxSurplus); closing != nil || !errors.Is(err, io.EOF) {
		c.outcome.failed.Store(true)
	}
}

// survived says whether the connection closed normally, or is still open after the wait.
func (o *connOutcome) survived(wait time.Duration) bool {
	select {
	case <-o.closed:
	case <-time.After(wait):
	}
	return !o.failed.Load()
}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

func connOf(r *http.Request) *accepted { return r.Context().Value(connKey{}).(*accepted) }
