package transport

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// Streams is a connection made of a stream each way, such as two pipes.
type Streams struct {
	in, out pipeFile
	peer    streamsAddress
	closed  chan struct{}
	close   func()
	// flushed, if set, is closed when what was written has left this process.
	flushed <-chan struct{}
}

type pipeFile interface {
	io.ReadWriteCloser
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
}

type streamsAddress string

func (streamsAddress) Network() string { return "streams" }

func (a streamsAddress) String() string { return string(a) }

// NewStreams owns both files. The peer's name stands for an address.
func NewStreams(in, out *os.File, peer string) *Streams {
	s := &Streams{in: in, out: out, peer: streamsAddress(peer), closed: make(chan struct{})}
	s.close = sync.OnceFunc(func() { close(s.closed) })
	Widen(in)
	Widen(out)
	if in.SetReadDeadline(time.Time{}) != nil {
		s.in, _ = withDeadlines(in, func(pipe net.Conn) { _ = pump(pipe, in) })
	}
	if out.SetWriteDeadline(time.Time{}) != nil {
		s.out, s.flushed = withDeadlines(out, func(pipe net.Conn) { _ = pump(out, pipe) })
	}
	return s
}

// withDeadlines adds deadlines to a file that has none: a pipe on Windows, or one that was inherited.
func withDeadlines(file *os.File, carry func(pipe net.Conn)) (pipeFile, <-chan struct{}) {
	near, far := net.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		carry(far)
		_, _ = far.Close(), file.Close()
	}()
	return near, done
}

func (s *Streams) Read(buffer []byte) (int, error) {
	n, err := s.in.Read(buffer)
	return n, s.explain(err)
}

func (s *Streams) Write(data []byte) (int, error) {
	n, err := s.out.Write(data)
	return n, s.explain(err)
}

// explain converts a file's error to the one that a socket would give.
func (s *Streams) explain(err error) error {
	if err == nil {
		return nil
	}
	var path *os.PathError
	select {
	case <-s.closed:
		return net.ErrClosed
	default:
		if errors.As(err, &path) {
			return os.NewSyscallError(path.Op, path.Err)
		}
		return err
	}
}

// CloseWrite implements Conn.
func (s *Streams) CloseWrite() error {
	_ = s.out.Close()
	if s.flushed != nil {
		select {
		case <-s.flushed:
		case <-time.After(exitTime):
		}
	}
	return nil
}

// Close implements Conn.
func (s *Streams) Close() error {
	s.close()
	_ = s.in.Close()
	return s.CloseWrite()
}

// Closed is closed when the connection is.
func (s *Streams) Closed() <-chan struct{} { return s.closed }

// Reset only closes: a pipe has no reset.
func (s *Streams) Reset() error { return s.Close() }

// LocalAddr implements Conn.
func (*Streams) LocalAddr() net.Addr { return streamsAddress("pipe") }

// RemoteAddr implements Conn.
func (s *Streams) RemoteAddr() net.Addr { return s.peer }

// SetDeadline implements Conn.
func (s *Streams) SetDeadline(t time.Time) error {
	return errors.Join(s.SetReadDeadline(t), s.SetWriteDeadline(t))
}

// SetReadDeadline implements Conn.
func (s *Streams) SetReadDeadline(t time.Time) error { return s.in.SetReadDeadline(t) }

// SetWriteDeadline implements Conn.
func (s *Streams) SetWriteDeadline(t time.Time) error { return s.out.SetWriteDeadline(t) }
