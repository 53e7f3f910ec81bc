package fleet

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
)

// This file carries connections to other nodes over the link to one.

var (
	openTunnel = control.Method[tunnelRequest, control.None]{Name: "node.tunnel"}
	sendPiece  = control.Message[tunnelPiece]{Name: "node.tunnel-piece"}
)

type tunnelRequest struct {
	Number  uint64
	Address string
	Timeout time.Duration
}

// tunnelPiece has the next bytes of a tunnel, or none at its end.
type tunnelPiece struct {
	Number uint64
	Data   []byte `json:",omitempty"`
}

// tunnels is either end of those on one link.
type tunnels struct {
	link   *control.Channel
	latest atomic.Uint64

	mu   sync.Mutex
	open map[uint64]tunnel
}

type tunnel struct {
	conn net.Conn
	// arrived keeps a slow connection from holding up the link. The windows of the channel inside bound it.
	arrived chan []byte
}

func newTunnels(link *control.Channel) *tunnels {
	t := &tunnels{link: link, open: map[uint64]tunnel{}}
	sendPiece.Handle(link, t.deliver)
	return t
}

// serve has a node dial for the other end, until ctx ends.
func (t *tunnels) serve(ctx context.Context) {
	openTunnel.Handle(t.link, func(request tunnelRequest) (control.None, error) {
		dialling, cancel := context.WithTimeout(ctx, request.Timeout)
		defer cancel()
		conn, err := transport.TCP(request.Address).Dial(dialling, transport.Options{SmallSegments: true})
		if err == nil {
			t.join(ctx.Done(), request.Number, conn)
		}
		return control.None{}, err
	})
}

// join copies between a connection and the link, until either end closes it or ended does.
func (t *tunnels) join(ended <-chan struct{}, number uint64, conn net.Conn) {
	arrived, closed := make(chan []byte, 256), make(chan struct{})
	t.mu.Lock()
	t.open[number] = tunnel{conn, arrived}
	t.mu.Unlock()
	go func() {
		defer conn.Close() //nolint:errcheck // the channel inside has its own acknowledgements
		for {
			select {
			case data := <-arrived:
				if _, err := conn.Write(data); err != nil || len(data) == 0 {
					return
				}
			case <-closed:
				return
			case <-ended:
				return
			}
		}
	}()
	go func() {
		defer close(closed)
		for buffer, n := make([]byte, 16<<10), 1; n > 0; {
			n, _ = conn.Read(buffer)
			_ = sendPiece.Send(t.link, tunnelPiece{number, buffer[:n]}) // bytes can always be encoded
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.open, number)
	}()
}

// deliver gives up a connection that has stopped reading.
func (t *tunnels) deliver(piece tunnelPiece) {
	t.mu.Lock()
	to, isOpen := t.open[piece.Number]
	t.mu.Unlock()
	if !isOpen {
		return
	}
	select {
	case to.arrived <- piece.Data:
	case <-time.After(2 * time.Second):
		_ = to.conn.Close()
	}
}

// through dials an address from a relay.
type through struct {
	relay   relay
	address string
	timeout time.Duration
}

func (d through) String() string { return d.address }

func (d through) Dial(ctx context.Context, _ transport.Options) (transport.Conn, error) {
	number := d.relay.tunnels.latest.Add(1)
	if _, err := ask(ctx, d.relay.remote, openTunnel, tunnelRequest{number, d.address, d.timeout}); err != nil {
		return nil, transport.Mark(err, transport.ErrUnreachable)
	}
	// The dialler speaks first, so nothing has arrived yet.
	near, far := net.Pipe()
	d.relay.tunnels.join(d.relay.remote.ended, number, far)
	return tunnelConn{near}, nil
}

// tunnelConn has neither a half-close nor a reset, which a control channel can do without.
type tunnelConn struct{ net.Conn }

func (c tunnelConn) CloseWrite() error { return c.Close() }

func (c tunnelConn) Reset() error { return c.Close() }
