// Package transport is how two wireproofs are joined: a byte stream each way,
// with a half-close and a reset. Everything above it works on a Conn, and uses
// the socket beneath only where there is one.
package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"wireproof/internal/event"
)

// Conn is one connection.
type Conn interface {
	net.Conn
	// CloseWrite ends this end's bytes. The peer reads them, and then io.EOF.
	CloseWrite() error
	// Reset closes so that the peer cannot take it for a normal close.
	Reset() error
}

// Dialer opens connections to one receiver.
type Dialer interface {
	// Dial makes one attempt, which ctx bounds.
	Dial(ctx context.Context, options Options) (Conn, error)
	// String is the receiver's address, as the user gave it.
	String() string
}

// Listener accepts connections. After Close, Accept returns net.ErrClosed.
type Listener interface {
	Accept() (Conn, error)
	Close() error
	Addr() net.Addr
}

// The kinds of failure that callers tell apart.
var (
	// ErrUnreachable is a failure of the path or the peer, and not of this host or the settings.
	ErrUnreachable = errors.New("unreachable")
	// ErrRefused is a port on which nothing listens yet. It is also ErrUnreachable.
	ErrRefused = errors.New("refused")
	// ErrPortTaken is a source port that another connection holds.
	ErrPortTaken = errors.New("source port taken")
)

type marked struct {
	error
	kinds []error
}

func (m marked) Unwrap() []error { return append([]error{m.error}, m.kinds...) }

// Mark makes errors.Is find kinds in err, and leaves its text alone.
func Mark(err error, kinds ...error) error { return marked{err, kinds} }

// Raw returns the socket of a connection whose bytes go straight to one.
func Raw(conn io.Closer) (syscall.RawConn, bool) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return nil, false
	}
	raw, err := socket.SyscallConn()
	return raw, err == nil
}

// control calls use with the descriptor of a connection, a listener or a file, if it has one that is open.
func control(owner io.Closer, use func(fd uintptr)) {
	if secured, ok := owner.(*TLSConn); ok {
		owner = secured.socket.Conn
	}
	if raw, ok := Raw(owner); ok {
		_ = raw.Control(use)
	}
}

// Describe gives this end's view of a connection that is not closed yet.
func Describe(conn Conn) event.Socket {
	socket := event.Socket{Local: conn.LocalAddr().String(), Remote: conn.RemoteAddr().String()}
	control(conn, func(fd uintptr) { socket.MSS, socket.Retransmissions = tcpInfo(fd) })
	return socket
}

// CloseLast closes a connection on which the peer has half-closed, and nothing
// is left to say. Without TCP timestamps a normal close would keep the peer's
// source port from being used again for a minute, so it then resets.
func CloseLast(conn Conn) error {
	reset := false
	control(conn, func(fd uintptr) { reset = lacksTimestamps(fd) })
	if reset {
		return conn.Reset()
	}
	return conn.Close()
}

// Ending words what an error means for its connection, as in "it was closed early".
func Ending(err error) string {
	var call *os.SyscallError
	switch {
	case errors.Is(err, io.EOF):
		return "was closed early"
	case errors.Is(err, net.ErrClosed):
		return "was given up"
	case errors.As(err, &call):
		return "failed: " + call.Err.Error()
	default:
		return "failed: " + err.Error()
	}
}

// Segments counts what one TCP socket has sent and thrown away.
type Segments struct {
	Sent, Retransmitted int64
	// Dropped counts those that arrived and were of no use, for any reason. Empty counts all
	// that arrived without data, such as window probes, and so covers those of Dropped.
	Dropped, Empty int64
}

// SegmentsOf is false where the host does not tell. It waits for the socket's lock.
func SegmentsOf(conn Conn) (s Segments, known bool) {
	control(conn, func(fd uintptr) { s, known = segments(fd) })
	return s, known
}

// Dropped is Segments.Dropped alone, and takes no lock.
func Dropped(conn Conn) (count int64) {
	control(conn, func(fd uintptr) { count = dropped(fd) })
	return count
}
