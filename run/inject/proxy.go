package inject

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
)

const (
	dialTimeout = 5 * time.Second
	acceptPause = 100 * time.Millisecond
)

// Proxy forwards TCP connections and damages what they carry.
type Proxy struct {
	// OnError, if set, is called for each connection that could not be forwarded.
	// Any goroutine may call it.
	OnError func(error)

	target string
	path   path
}

// NewProxy returns a proxy to target, a host:port.
func NewProxy(plan Plan, target string) *Proxy {
	return &Proxy{target: target, path: path{plan: plan.withDefaults()}}
}

// Faults counts the faults so far that changed a byte.
func (p *Proxy) Faults() int64 { return p.path.injected() }

// Serve forwards the connections of a TCP listener until ctx ends. It then
// closes the listener, resets what is still open and returns nil.
func (p *Proxy) Serve(ctx context.Context, listener transport.Listener) error {
	var relays sync.WaitGroup
	defer relays.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		client, err := listener.Accept()
		switch {
		case err == nil:
			c := p.path.connect(int(transport.AddrPort(client.RemoteAddr()).Port()))
			relays.Go(func() { p.relay(ctx, c, client) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			p.report(err)
			time.Sleep(acceptPause)
		}
	}
}

func (p *Proxy) report(err error) {
	if p.OnError != nil {
		p.OnError(err)
	}
}

func (p *Proxy) relay(ctx context.Context, c *connection, client transport.Conn) {
	defer p.path.disconnect(c)
	dialling, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	server, err := transport.TCP(p.target).Dial(dialling, transport.Options{})
	if err != nil {
		if ctx.Err() == nil {
			p.report(fmt.Errorf("cannot reach the target: %w", err))
		}
		_ = client.Reset()
		return
	}
	l := &relayed{client: client, server: server}
	defer context.AfterFunc(ctx, l.reset)()
	var reverse sync.WaitGroup
	reverse.Go(func() { l.forward(l.server, l.client, p.path.writer(c, event.Reverse, l.client)) })
	l.forward(l.client, l.server, p.path.writer(c, event.Forward, l.server))
	reverse.Wait()
	l.close()
}
