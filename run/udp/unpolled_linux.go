package udp

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// gather is how long a reader that has run dry lets datagrams collect, before it asks to be woken.
const gather = 200 * time.Microsecond

// unpolled is a socket outside Go's poller, which every datagram that is sent or received would
// wake. That costs more than the datagram. Only a reader that has run dry asks to be woken.
type unpolled struct {
	*net.UDPConn // closed, and kept for its addresses
	fd           int
	// waker is an epoll instance of the socket alone, and is in Go's poller. A reader that slept in a
	// system call would keep a processor from the streams, and the runtime busy with taking it back.
	waker *os.File
	// gathers says that its buffer has room for a timer that is a millisecond late.
	gathers bool
	closed  atomic.Bool
	// inUse is read-locked during each call on fd.
	inUse sync.RWMutex
}

// unpoll takes a socket over, or returns it as it is.
func unpoll(conn *net.UDPConn) udpConn {
	fd := -1
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(own uintptr) { fd, _ = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) })
	}
	if fd < 0 {
		return conn
	}
	waker, err := newWaker(fd)
	if err != nil {
		_ = unix.Close(fd)
		return conn
	}
	u := &unpolled{UDPConn: conn, fd: fd, waker: waker, gathers: receiveBuffer(conn) >= wantedBuffer}
	_ = conn.Close()
	return u
}

func newWaker(fd int) (*os.File, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	err = errors.Join(unix.SetNonblock(epoll, true),
		unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLONESHOT}))
	if err != nil {
		return nil, errors.Join(err, unix.Close(epoll))
	}
	return os.NewFile(uintptr(epoll), "epoll"), nil
}

func (u *unpolled) Close() error {
	if u.closed.Swap(true) {
		return net.ErrClosed
	}
	_ = unix.Shutdown(u.fd, unix.SHUT_RDWR) // wakes a writer, even where it fails for want of a peer
	_ = u.waker.Close()
	u.inUse.Lock()
	defer u.inUse.Unlock()
	return unix.Close(u.fd)
}

// awaitReadable also returns when the socket closes.
func (u *unpolled) awaitReadable() {
	raw, _ := u.waker.SyscallConn() // it fails only for a nil file
	armed := false
	_ = raw.Read(func(epoll uintptr) bool {
		var events [1]unix.EpollEvent
		if armed {
			n, _ := unix.EpollWait(int(epoll), events[:], 0)
			return n > 0
		}
		armed, events[0].Events = true, unix.EPOLLIN|unix.EPOLLONESHOT
		return unix.EpollCtl(int(epoll), unix.EPOLL_CTL_MOD, u.fd, &events[0]) != nil
	})
}

func (u *unpolled) SyscallConn() (syscall.RawConn, error) { return unpolledCalls{u}, nil }

type unpolledCalls struct{ socket *unpolled }

func (c unpolledCalls) Control(call func(fd uintptr)) error {
	return c.until(func(fd uintptr) bool { call(fd); return true }, 0)
}

func (c unpolledCalls) Read(call func(fd uintptr) bool) error { return c.until(call, unix.POLLIN) }

func (c unpolledCalls) Write(call func(fd uintptr) bool) error { return c.until(call, unix.POLLOUT) }

// until repeats a call that would block, each time that the socket is ready for it.
func (c unpolledCalls) until(done func(fd uintptr) bool, ready int16) error {
	u := c.socket
	u.inUse.RLock()
	defer u.inUse.RUnlock()
	for tries := 0; !u.closed.Load(); tries++ {
		switch {
		case done(uintptr(u.fd)):
			return nil
		case tries == 0 && ready == unix.POLLIN && u.gathers:
			time.Sleep(gather)
		case ready == unix.POLLIN:
			u.awaitReadable()
		default:
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(u.fd), Events: ready}}, -1)
		}
	}
	return net.ErrClosed
}
