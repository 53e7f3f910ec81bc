package transport

import (
	"io"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// BulkReader reads a connection from one goroutine, in large pieces. On a plain TCP
// socket it does not tell Go's scheduler of each call. The call never blocks, but copies
// for long enough that the scheduler would wake another thread to take its place.
func BulkReader(conn Conn) io.Reader {
	_, plain := conn.(tcpConn)
	raw, ok := Raw(conn)
	if !plain || !ok {
		return conn
	}
	r := &bulkReader{raw: raw}
	r.attempt = r.tryRead
	return r
}

type bulkReader struct {
	raw syscall.RawConn
	// attempt is the method value of tryRead, made once.
	attempt func(uintptr) bool
	buffer  []byte
	read    uintptr
	errno   syscall.Errno
}

func (r *bulkReader) Read(buffer []byte) (int, error) {
	if len(buffer) == 0 {
		return 0, nil
	}
	r.buffer = buffer
	err := r.raw.Read(r.attempt)
	r.buffer = nil
	switch {
	case err != nil:
		return 0, err
	case r.errno != 0:
		return 0, os.NewSyscallError("read", r.errno)
	case r.read == 0:
		return 0, io.EOF
	}
	return int(r.read), nil
}

// tryRead returns false to wait for bytes.
func (r *bulkReader) tryRead(socket uintptr) bool {
	for r.errno = unix.EINTR; r.errno == unix.EINTR; {
		r.read, _, r.errno = unix.RawSyscall(unix.SYS_READ,
			socket, uintptr(unsafe.Pointer(&r.buffer[0])), uintptr(len(r.buffer)))
	}
	return r.errno != unix.EAGAIN
}
