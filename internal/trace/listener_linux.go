package trace

import (
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// sharingPort is held from a probe's bind until it is connected. Otherwise two probes could
// clear SO_REUSEPORT under each other, or take each other's answers.
var sharingPort sync.Mutex

// bindBeside binds a socket to the port of a listener. Linux allows that only if
// both have SO_REUSEPORT, which the listener has just for that moment: kept, it
// would let a second receiver open the same port. The caller holds sharingPort.
func bindBeside(listener syscall.Conn, fd int, address unix.Sockaddr) error {
	raw, err := listener.SyscallConn()
	if err != nil {
		return err
	}
	if err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1); err != nil {
		return err
	}
	var failure error
	err = raw.Control(func(listening uintptr) {
		// If this fails, so does the bind.
		_ = unix.SetsockoptInt(int(listening), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)
		failure = unix.Bind(fd, address)
		_ = unix.SetsockoptInt(int(listening), unix.SOL_SOCKET, unix.SO_REUSEPORT, 0)
	})
	if err != nil {
		return err
	}
	return failure
}
