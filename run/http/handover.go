package http

import (
	"context"
	"net"

	"wireproof/internal/link/transport"
)

// handover is the net.Listener through which net/http gets connections that the receiver has accepted.
type handover struct {
	conns chan *accepted
	open  context.Context
	close context.CancelFunc
}

func newHandover() *handover {
	ctx, cancel := context.WithCancel(context.Background())
	return &handover{conns: make(chan *accepted), open: ctx, close: cancel}
}

// serve returns when net/http has closed the connection.
func (h *handover) serve(conn transport.Conn, proved func()) {
	handed := newAccepted(conn, proved)
	select {
	case h.conns <- handed:
		handed.finish(h.open)
	case <-h.open.Done():
		_ = conn.Close()
	}
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.open.Done():
		return nil, net.ErrClosed
	}
}

func (h *handover) Close() error {
	h.close()
	return nil
}

func (*handover) Addr() net.Addr { return &net.TCPAddr{} }
