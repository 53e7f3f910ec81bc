package transport

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// Pipes is a connection made of a pipe, or other file, each way.
type Pipes struct {
	in, out pipeFile
	peer    pipesAddress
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

type pipesAddress string

func (pipesAddress) Network() string { return "streams" }

func (a pipesAddress) String() string { return string(a) }

// NewPipes owns both files. The peer's name stands for an address.
func NewPipes(in, out *os.File, peer string) *Pipes {
	p := &Pipes{in: in, out: out, peer: pipesAddress(peer), closed: make(chan struct{})}
	p.close = sync.OnceFunc(func() { close(p.closed) })
	growPipe(in)
	growPipe(out)
	if in.SetReadDeadline(time.Time{}) != nil {
		p.in, _ = withDeadlines(in, func(pipe net.Conn) { _ = copyBulk(pipe, in) })
	}
	if out.SetWriteDeadline(time.Time{}) != nil {
		p.out, p.flushed = withDeadlines(out, func(pipe net.Conn) { _ = copyBulk(out, pipe) })
	}
	return p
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

func (p *Pipes) Read(buffer []byte) (int, error) {
	n, err := p.in.Read(buffer)
	return n, p.explain(err)
}

func (p *Pipes) Write(data []byte) (int, error) {
	n, err := p.out.Write(data)
	return n, p.explain(err)
}

// explain converts a file's error to the one that a socket would give.
func (p *Pipes) explain(err error) error {
	if err == nil {
		return nil
	}
	var path *os.PathError
	select {
	case <-p.closed:
		return net.ErrClosed
	default:
		if errors.As(err, &path) {
			return os.NewSyscallError(path.Op, path.Err)
		}
		return err
	}
}

// CloseWrite implements Conn.
func (p *Pipes) CloseWrite() error {
	_ = p.out.Close()
	if p.flushed != nil {
		select {
		case <-p.flushed:
		case <-time.After(exitTime):
		}
	}
	return nil
}

// Close implements Conn.
func (p *Pipes) Close() error {
	p.close()
	_ = p.in.Close()
	return p.CloseWrite()
}

// Reset only closes: a pipe has no reset.
func (p *Pipes) Reset() error { return p.Close() }

// LocalAddr implements Conn.
func (*Pipes) LocalAddr() net.Addr { return pipesAddress("pipe") }

// RemoteAddr implements Conn.
func (p *Pipes) RemoteAddr() net.Addr { return p.peer }

// SetDeadline implements Conn.
func (p *Pipes) SetDeadline(t time.Time) error {
	return errors.Join(p.SetReadDeadline(t), p.SetWriteDeadline(t))
}

// SetReadDeadline implements Conn.
func (p *Pipes) SetReadDeadline(t time.Time) error { return p.in.SetReadDeadline(t) }

// SetWriteDeadline implements Conn.
func (p *Pipes) SetWriteDeadline(t time.Time) error { return p.out.SetWriteDeadline(t) }
