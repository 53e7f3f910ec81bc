//go:build unix

package transport

import (
	"math"

	"golang.org/x/sys/unix"
)

const (
	errRefused      = unix.ECONNREFUSED
	errInUse        = unix.EADDRINUSE
	errNotAvailable = unix.EADDRNOTAVAIL
)

func setInt(fd uintptr, level, option, value int) error {
	return unix.SetsockoptInt(int(fd), level, option, value)
}

func getInt(fd uintptr, level, option int) (int, error) {
	return unix.GetsockoptInt(int(fd), level, option)
}

// reuseAddress lets a run take the ports that the last one left in TIME_WAIT.
func reuseAddress(fd uintptr) error { return setInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1) }

func setMSS(fd uintptr, size int) error { return setInt(fd, unix.IPPROTO_TCP, unix.TCP_MAXSEG, size) }

// setTrafficClass sets both families' options, as an IPv6 socket may carry IPv4.
func setTrafficClass(fd uintptr, class int) error {
	err := setInt(fd, unix.IPPROTO_IP, unix.IP_TOS, class)
	if setInt(fd, unix.IPPROTO_IPV6, unix.IPV6_TCLASS, class) == nil {
		return nil
	}
	return err
}

// DescriptorLimit is how many files this process may hold open.
func DescriptorLimit() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
