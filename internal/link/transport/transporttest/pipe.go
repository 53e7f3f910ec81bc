package transporttest

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"wireproof/internal/link/transport"
)

// bufferSize stands for the socket buffers of one direction.
const bufferSize = 256 << 10

// pipeEnd is one end of a connection in memory. Both ends share one lock.
type pipeEnd struct {
	changed       *sync.Cond
	peer          *pipeEnd
	local, remote net.Addr

	unread                    bytes.Buffer
	closed, halfClosed, reset bool
	readBy, writeBy           time.Time
}

// Pipe returns the two ends of a connection in memory.
func Pipe() (near, far transport.Conn) { return newPipe(address("near"), address("far")) }

func newPipe(from, to net.Addr) (near, far *pipeEnd) {
	changed := sync.NewCond(new(sync.Mutex))
	near = &pipeEnd{changed: changed, local: from, remote: to}
	near.peer = &pipeEnd{changed: changed, local: to, remote: from, peer: near}
	return near, near.peer
}

// change makes a change that the other calls may be waiting for.
func (p *pipeEnd) change(apply func()) error {
	p.changed.L.Lock()
	defer p.changed.L.Unlock()
	apply()
	p.changed.Broadcast()
	return nil
}

// await holds the lock when it returns.
func (p *pipeEnd) await(deadline *time.Time, ready func() bool) error {
	for p.changed.L.Lock(); ; {
		switch {
		case p.closed:
			return net.ErrClosed
		case p.peer.reset:
			return os.NewSyscallError("memory", syscall.ECONNRESET)
		case !deadline.IsZero() && !time.Now().Before(*deadline):
			return os.ErrDeadlineExceeded
		case ready():
			return nil
		case deadline.IsZero():
			p.changed.Wait()
		default:
			timer := time.AfterFunc(time.Until(*deadline), func() { _ = p.change(func() {}) })
			p.changed.Wait()
			timer.Stop()
		}
	}
}

func (p *pipeEnd) Read(buffer []byte) (int, error) {
	err := p.await(&p.readBy, func() bool { return p.unread.Len() > 0 || p.peer.halfClosed })
	defer p.changed.L.Unlock()
	if err != nil {
		return 0, err
	}
	p.changed.Broadcast()
	return p.unread.Read(buffer)
}

func (p *pipeEnd) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		err = p.await(&p.writeBy, func() bool { return p.peer.unread.Len() < bufferSize || p.peer.closed })
		if err == nil && (p.halfClosed || p.peer.closed) {
			err = io.ErrClosedPipe
		} else if err == nil {
			n, _ := p.peer.unread.Write(data[written:min(len(data), written+bufferSize-p.peer.unread.Len())])
			written += n
			p.changed.Broadcast()
		}
		p.changed.L.Unlock()
	}
	return written, err
}

func (p *pipeEnd) CloseWrite() error { return p.change(func() { p.halfClosed = true }) }

func (p *pipeEnd) Close() error { return p.change(func() { p.closed, p.halfClosed = true, true }) }

func (p *pipeEnd) Reset() error {
	return p.change(func() { p.reset, p.closed = p.reset || !p.closed, true })
}

func (p *pipeEnd) LocalAddr() net.Addr { return p.local }

func (p *pipeEnd) RemoteAddr() net.Addr { return p.remote }

func (p *pipeEnd) SetDeadline(t time.Time) error {
	return p.change(func() { p.readBy, p.writeBy = t, t })
}

func (p *pipeEnd) SetReadDeadline(t time.Time) error { return p.change(func() { p.readBy = t }) }

func (p *pipeEnd) SetWriteDeadline(t time.Time) error { return p.change(func() { p.writeBy = t }) }
