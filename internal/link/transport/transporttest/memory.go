// Package transporttest has a transport in memory, which works under
// testing/synctest, and the suite that every transport must pass.
package transporttest

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"wireproof/internal/link/transport"
)

// Memory is a listener, and the dialer that reaches it.
type Memory struct {
	// Path, if set, stands between the ends of each connection, which it numbers
	// from 0. It runs in a goroutine of its own, and must close both.
	Path func(number int, dialler, listener transport.Conn)

	dialled  atomic.Int64
	accepted chan transport.Conn
	closed   chan struct{}
	close    func()
}

// NewMemory returns a Memory that listens.
func NewMemory() *Memory {
	closed := make(chan struct{})
	return &Memory{accepted: make(chan transport.Conn), closed: closed, close: sync.OnceFunc(func() { close(closed) })}
}

type address string

func (address) Network() string { return "memory" }

func (a address) String() string { return string(a) }

func (*Memory) String() string { return "memory" }

// Addr implements transport.Listener.
func (m *Memory) Addr() net.Addr { return address(m.String()) }

// Dial implements transport.Dialer.
func (m *Memory) Dial(ctx context.Context, _ transport.Options) (transport.Conn, error) {
	number := int(m.dialled.Add(1)) - 1
	from := address(fmt.Sprint("dialler-", number))
	near, far := newPipe(from, m.Addr())
	if m.Path != nil {
		inner, outer := newPipe(from, m.Addr())
		go m.Path(number, far, inner)
		far = outer
	}
	select {
	case m.accepted <- far:
		return near, nil
	case <-m.closed:
	case <-ctx.Done():
	}
	_, _ = near.Reset(), far.Reset()
	err := fmt.Errorf("%s refused the connection", m)
	return nil, transport.Mark(err, transport.ErrUnreachable, transport.ErrRefused)
}

// Accept implements transport.Listener.
func (m *Memory) Accept() (transport.Conn, error) {
	select {
	case conn := <-m.accepted:
		return conn, nil
	case <-m.closed:
		return nil, net.ErrClosed
	}
}

// Close implements transport.Listener.
func (m *Memory) Close() error {
	m.close()
	return nil
}
