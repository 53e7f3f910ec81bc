package transport

import (
	"errors"
	"math"

	"golang.org/x/sys/windows"
)

const (
	errRefused      = windows.WSAECONNREFUSED
	errInUse        = windows.WSAEADDRINUSE
	errNotAvailable = windows.WSAEADDRNOTAVAIL
)

func setInt(fd uintptr, level, option, value int) error {
	return windows.SetsockoptInt(windows.Handle(fd), level, option, value)
}

func getInt(fd uintptr, level, option int) (int, error) {
	return windows.GetsockoptInt(windows.Handle(fd), level, option)
}

// reuseAddress does nothing: here SO_REUSEADDR would take a port in use.
func reuseAddress(uintptr) error { return nil }

func setMSS(uintptr, int) error { return errors.New("it is not available on Windows") }

func setTrafficClass(uintptr, int) error {
	return errors.New("only a QoS policy can do that on Windows")
}

// DescriptorLimit is how many files this process may hold open.
func DescriptorLimit() int { return math.MaxInt32 }
