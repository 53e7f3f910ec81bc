package launch

import (
	"errors"
	"net"
	"sync"
	"syscall"

	"wireproof/internal/transport"
)

// joinedListener lets one receiver take connections from its port, and from ssh.
type joinedListener struct {
	transport.Listener
	accepted chan accepted
	closed   chan struct{}
	close    func()
}

type accepted struct {
	conn transport.Conn
	err  error
}

func newJoinedListener(port transport.Listener) *joinedListener {
	l := &joinedListener{Listener: port, accepted: make(chan accepted), closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() { close(l.closed) })
	go func() {
		for conn, err := port.Accept(); !errors.Is(err, net.ErrClosed); conn, err = port.Accept() {
			l.offer(accepted{conn, err})
		}
	}()
	return l
}

// Add has Accept return a connection that came another way.
func (l *joinedListener) Add(conn transport.Conn) { l.offer(accepted{conn: conn}) }

func (l *joinedListener) offer(a accepted) {
	select {
	case l.accepted <- a:
	case <-l.closed:
		if a.conn != nil {
			_ = a.conn.Close()
		}
	}
}

func (l *joinedListener) Accept() (transport.Conn, error) {
	select {
	case a := <-l.accepted:
		return a.conn, a.err
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

// SyscallConn gives the port's socket, beside which a trace binds its probes.
func (l *joinedListener) SyscallConn() (syscall.RawConn, error) {
	if port, ok := l.Listener.(syscall.Conn); ok {
		return port.SyscallConn()
	}
	return nil, errors.ErrUnsupported
}

func (l *joinedListener) Close() error {
	l.close()
	return l.Listener.Close()
}
