package transport

import (
	"os"

	"golang.org/x/sys/unix"
)

// pipeSize holds two frames. Past 64 MiB of pipes, Linux gives a user only tiny ones.
const pipeSize = 256 << 10

// Widen gives a pipe a larger buffer, if file is one and the host allows it.
func Widen(file *os.File) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, pipeSize) })
	}
}
