package udp

import (
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// gather is how long a reader that has run dry lets datagrams collect, before it asks to be woken.
var gather = unix.NsecToTimespec(200e3)

// unpolled is a socket outside Go's poller, which every datagram that is sent
// or received would wake. That costs more than the datagram. A reader takes a thread.
type unpolled struct {
	*net.UDPConn // closed, and kept for its addresses
	fd           int
	closed       atomic.Bool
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
	_ = conn.Close()
	return &unpolled{UDPConn: conn, fd: fd}
}

func (u *unpolled) Close() error {
	if u.closed.Swap(true) {
		return net.ErrClosed
	}
	_ = unix.Shutdown(u.fd, unix.SHUT_RDWR) // wakes a reader, even where it fails for want of a peer
	u.inUse.Lock()
	defer u.inUse.Unlock()
	return unix.Close(u.fd)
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
		case tries == 0 && ready == unix.POLLIN:
			_ = unix.Nanosleep(&gather, nil)
		default:
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(u.fd), Events: ready}}, -1)
		}
	}
	return net.ErrClosed
}
