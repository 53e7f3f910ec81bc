package sender

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// zerocopier sends with MSG_ZEROCOPY. The kernel numbers those calls, and
// reports ranges of finished ones on the socket's error queue.
type zerocopier struct {
	unfinished uint32
	// largest shrinks when a call would lock more memory than the user may.
	largest int
	// copied says that the kernel copied after all, as it does over loopback.
	copied  bool
	control [128]byte
	message unix.Msghdr
}

const (
	reapEvery = 8
	reapPause = time.Millisecond
)

// leastLockable is room for a few pages, which count against the user's limit
// while the kernel holds them.
const leastLockable = 64 << 10

func canZerocopy() error {
	var lockable unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_MEMLOCK, &lockable) == nil && lockable.Cur < leastLockable && !locksPastLimit() {
		return errors.New("it needs a 'ulimit -l' of at least 64, or CAP_IPC_LOCK")
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return errors.Join(enableZerocopy(socket), unix.Close(socket))
}

// locksPastLimit tries it, since root in a container may lack the capability.
func locksPastLimit() bool {
	memory, err := unix.Mmap(-1, 0, leastLockable, unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Munmap(memory) }()
	return unix.Mlock(memory) == nil
}

func enableZerocopy(socket int) error {
	return os.NewSyscallError("SO_ZEROCOPY", unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_ZEROCOPY, 1))
}

func newZerocopier(raw syscall.RawConn) (*zerocopier, error) {
	var refused error
	err := raw.Control(func(socket uintptr) { refused = enableZerocopy(int(socket)) })
	return &zerocopier{largest: math.MaxInt}, cmp.Or(err, refused)
}

func (z *zerocopier) lend(socket int, data []byte, _ int64) (int, error) {
	if z.unfinished >= reapEvery {
		z.reap(socket)
	}
	data = data[:min(len(data), z.largest)]
	n, err := unix.SendmsgN(socket, data, nil, nil, unix.MSG_ZEROCOPY)
	if errors.Is(err, unix.ENOBUFS) {
		if z.unfinished == 0 {
			z.largest = max(os.Getpagesize(), len(data)/2)
		}
		time.Sleep(reapPause)
		z.reap(socket)
		return 0, nil
	}
	if err == nil {
		z.unfinished++
	}
	return n, err
}

// reap reads the completions that are waiting.
func (z *zerocopier) reap(socket int) {
	for z.unfinished > 0 && z.readErrorQueue(socket) {
		// A struct sock_extended_err: ee_origin at 4, ee_code at 6, then the range in
		// ee_info at 8 and ee_data at 12.
		report := z.control[unix.CmsgLen(0):]
		if report[4] == unix.SO_EE_ORIGIN_ZEROCOPY {
			z.copied = z.copied || report[6]&unix.SO_EE_CODE_ZEROCOPY_COPIED != 0
			z.unfinished -= binary.NativeEndian.Uint32(report[12:]) - binary.NativeEndian.Uint32(report[8:]) + 1
		}
	}
}

// readErrorQueue calls recvmsg itself, as unix.Recvmsg allocates.
func (z *zerocopier) readErrorQueue(socket int) bool {
	z.message = unix.Msghdr{Control: &z.control[0]}
	z.message.SetControllen(len(z.control))
	_, _, errno := unix.Syscall(unix.SYS_RECVMSG,
		uintptr(socket), uintptr(unsafe.Pointer(&z.message)), unix.MSG_ERRQUEUE)
	return errno == 0
}

// settle empties the error queue, which would otherwise make the runtime fail
// the read that waits for the peer's close.
func (z *zerocopier) settle(raw syscall.RawConn) (bool, error) {
	for {
		err := raw.Control(func(socket uintptr) { z.reap(int(socket)) })
		if err != nil || z.unfinished == 0 {
			return z.copied, err
		}
		time.Sleep(reapPause)
	}
}

func (*zerocopier) release() {}
