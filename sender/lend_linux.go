package sender

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
)

// lending is one way to hand the pool's pages to a socket.
type lending interface {
	// lend sends some of data, which lies at offset in the pool.
	lend(socket int, data []byte, offset int64) (int, error)
	settle(syscall.RawConn) (copied bool, err error)
	release()
}

// lender sends what lies in the pool by lending it, and all else by copying.
type lender struct {
	lending
	mode settings.WriteMode
	raw  syscall.RawConn
	pool *Pool
	// attempt is the method value of tryWrite, made once.
	attempt func(uintptr) bool
	rest    []byte
	failure error
}

func newLender(mode settings.WriteMode, conn io.Writer, pool *Pool) (w writer, err error) {
	socket, _ := conn.(transport.Conn)
	raw, ok := transport.Raw(socket)
	if !ok {
		return nil, fmt.Errorf("--write %s needs a plain socket", mode)
	}
	l := &lender{mode: mode, raw: raw, pool: pool}
	l.attempt = l.tryWrite
	switch mode {
	case settings.Splice:
		l.lending, err = newSplicer(pool.replay.Length)
	case settings.Zerocopy:
		l.lending, err = newZerocopier(raw)
	default:
		l.lending = &fileSender{file: int(pool.file.Fd())}
	}
	return l, err
}

// canLend tries the mode's system calls, which a container's seccomp filter may deny.
func canLend(mode settings.WriteMode) error {
	if mode == settings.Zerocopy {
		return canZerocopy()
	}
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socketpair", err)
	}
	defer func() { _, _ = unix.Close(sockets[0]), unix.Close(sockets[1]) }()
	var trial pages
	if err := trial.mapReadOnly(mode, 1, func() {}); err != nil {
		return err
	}
	defer func() { _ = trial.Close() }()
	var way lending = &fileSender{file: int(trial.file.Fd())}
	if mode == settings.Splice {
		way, err = newSplicer(1)
		if err != nil {
			return err
		}
	}
	defer way.release()
	_, err = way.lend(sockets[0], trial.memory[:1], 0)
	return err
}

func (l *lender) Write(data []byte) (int, error) {
	l.rest, l.failure = data, nil
	for len(l.rest) > 0 {
		if err := cmp.Or(l.raw.Write(l.attempt), l.failure); err != nil {
			return len(data) - len(l.rest), err
		}
	}
	return len(data), nil
}

// tryWrite makes one system call, and returns false to wait for room.
func (l *lender) tryWrite(socket uintptr) bool {
	var (
		n   int
		err error
	)
	if offset := l.pool.offsetOf(l.rest); offset >= 0 {
		n, err = l.lend(int(socket), l.rest, offset)
	} else {
		// A header, which should share a segment with the payload after it.
		n, err = unix.SendmsgN(int(socket), l.rest, nil, nil, unix.MSG_MORE)
	}
	switch {
	case err == nil:
		l.rest = l.rest[n:]
	case errors.Is(err, unix.EAGAIN):
		return false
	case !errors.Is(err, unix.EINTR):
		l.failure = os.NewSyscallError(string(l.mode), err)
	}
	return true
}

func (l *lender) settle() (bool, error) { return l.lending.settle(l.raw) }

type fileSender struct {
	file   int
	offset int64
}

func (s *fileSender) lend(socket int, data []byte, offset int64) (int, error) {
	s.offset = offset
	return unix.Sendfile(socket, s.file, &s.offset, len(data))
}

func (*fileSender) settle(syscall.RawConn) (bool, error) { return false, nil }

func (*fileSender) release() {}

// splicer puts pages into a pipe with vmsplice, and splices them on.
type splicer struct {
	pipe [2]int
	// piped counts the bytes at the start of the next data that are in the pipe.
	piped  int
	vector [1]unix.Iovec
}

func newSplicer(length int) (*splicer, error) {
	s := &splicer{}
	if err := unix.Pipe2(s.pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, os.NewSyscallError("pipe2", err)
	}
	// A pipe that stays small only costs more calls.
	_, _ = unix.FcntlInt(uintptr(s.pipe[1]), unix.F_SETPIPE_SZ, min(length, 1<<20))
	return s, nil
}

func (s *splicer) lend(socket int, data []byte, _ int64) (int, error) {
	if s.piped == 0 {
		s.vector[0].Base = &data[0]
		s.vector[0].SetLen(len(data))
		n, err := unix.Vmsplice(s.pipe[1], s.vector[:], unix.SPLICE_F_NONBLOCK)
		if err != nil {
			return 0, os.NewSyscallError("vmsplice", err)
		}
		s.piped = n
	}
	n, err := unix.Splice(s.pipe[0], nil, socket, nil, s.piped, unix.SPLICE_F_NONBLOCK)
	if err != nil {
		return 0, err
	}
	s.piped -= int(n)
	return int(n), nil
}

func (*splicer) settle(syscall.RawConn) (bool, error) { return false, nil }

func (s *splicer) release() {
	_ = unix.Close(s.pipe[0])
	_ = unix.Close(s.pipe[1])
}
