package transport

import (
	"io"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"wireproof/internal/hint"
)

// bufferOverhead is the factor by which Linux enlarges a socket's buffer, for its own records.
const bufferOverhead = 2

func setCongestion(fd uintptr, name string) error {
	err := unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, name)
	return hint.With(err, "'sysctl net.ipv4.tcp_allowed_congestion_control' lists what the host allows")
}

func bindDevice(fd uintptr, name string) error { return unix.BindToDevice(int(fd), name) }

// Device is the interface or VRF that a connection or a listener is bound to, if any.
func Device(socket io.Closer) (name string) {
	control(socket, func(fd uintptr) {
		name, _ = unix.GetsockoptString(int(fd), unix.SOL_SOCKET, unix.SO_BINDTODEVICE)
	})
	return name
}

func tcpInfo(fd uintptr) (mss int, retransmissions *int64) {
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return 0, nil
	}
	return int(info.Snd_mss), new(int64(info.Total_retrans))
}

func lacksTimestamps(fd uintptr) bool {
	const timestamps = 1 // TCPI_OPT_TIMESTAMPS
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	return err == nil && info.Options&timestamps == 0
}

func limitUnsent(fd uintptr, bytes int) {
	_ = setInt(fd, unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, bytes)
}

// limitBackOff bounds the wait between retransmissions. Linux before 6.15 honours only the first option.
func limitBackOff(fd uintptr, longest, giveUp time.Duration) {
	_ = setInt(fd, unix.IPPROTO_TCP, unix.TCP_THIN_LINEAR_TIMEOUTS, 1)
	if setInt(fd, unix.IPPROTO_TCP, unix.TCP_RTO_MAX_MS, int(longest.Milliseconds())) == nil {
		// The kernel counts retransmissions, and would now give up far sooner.
		_ = setInt(fd, unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(giveUp.Milliseconds()))
	}
}

func segments(fd uintptr) (Segments, bool) {
	drops := dropped(fd) // first, so that Empty covers it
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return Segments{}, false
	}
	return Segments{
		Sent: int64(info.Data_segs_out), Retransmitted: int64(info.Total_retrans),
		Dropped: drops, Empty: int64(info.Segs_in - info.Data_segs_in),
	}, true
}

func dropped(fd uintptr) int64 {
	var memory [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(memory))
	_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&memory)), uintptr(unsafe.Pointer(&size)), 0)
	return int64(memory[unix.SK_MEMINFO_DROPS])
}
