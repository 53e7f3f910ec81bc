package transport

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// pipeSize is what a pipe grows to: two frames. Past 64 MiB of pipes, Linux gives a user only tiny ones.
const pipeSize = 256 << 10

// growPipe gives a pipe a larger buffer, if file is one and the host allows it.
func growPipe(file *os.File) {
	control(file, func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, pipeSize) })
}

// copyToPipe copies a connection to out without the bytes leaving the kernel. The other way, that gains nothing.
func copyToPipe(out *os.File, conn Conn) error {
	raw, ok := Raw(conn)
	if !ok {
		return copyBulk(out, conn)
	}
	for pipe := int(out.Fd()); ; {
		// Once the pipe has room, only the socket can make a splice wait.
		_, failure := unix.Poll([]unix.PollFd{{Fd: int32(pipe), Events: unix.POLLOUT}}, -1)
		if errors.Is(failure, unix.EINTR) {
			continue
		}
		ended := false
		err := raw.Read(func(socket uintptr) bool {
			n, err := unix.Splice(int(socket), nil, pipe, nil, pipeSize, unix.SPLICE_F_NONBLOCK)
			ended, failure = n == 0 && err == nil, err
			return !errors.Is(err, unix.EAGAIN)
		})
		switch {
		case err != nil || ended:
			return err
		case errors.Is(failure, unix.EINVAL), errors.Is(failure, unix.ENOSYS), errors.Is(failure, unix.EPERM):
			// The file is no pipe, or a sandbox lacks the call.
			return copyBulk(out, conn)
		case failure != nil && !errors.Is(failure, unix.EINTR):
			return os.NewSyscallError("splice", failure)
		}
	}
}
