package web

import (
	"context"
	"net"
	"net/http"
	"sync"

	"wireproof/internal/transport"
)

// handover is the net.Listener through which net/http gets connections that the receiver has accepted.
type handover struct {
	conns chan *accepted
	done  <-chan struct{}
	close context.CancelFunc
}

func newHandover() *handover {
	ctx, cancel := context.WithCancel(context.Background())
	return &handover{conns: make(chan *accepted), done: ctx.Done(), close: cancel}
}

// serve returns when net/http has closed the connection.
func (h *handover) serve(conn transport.Conn, proved func()) {
	closed := make(chan struct{})
	handed := &accepted{Conn: conn, proved: sync.OnceFunc(proved), closed: sync.OnceFunc(func() { close(closed) })}
	select {
	case h.conns <- handed:
		<-closed
	case <-h.done:
		_ = conn.Close()
	}
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.done:
		return nil, net.ErrClosed
	}
}

func (h *handover) Close() error {
	h.close()
	return nil
}

func (*handover) Addr() net.Addr { return &net.TCPAddr{} }

// accepted is one connection.
type accepted struct {
	transport.Conn
	proved, closed func()
}

func (c *accepted) Close() error {
	defer c.closed()
	return c.Conn.Close()
}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

func connOf(r *http.Request) *accepted { return r.Context().Value(connKey{}).(*accepted) }
