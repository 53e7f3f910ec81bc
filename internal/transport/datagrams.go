package transport

import (
	"cmp"
	"syscall"
)

// ApplyToDatagrams sets what of t a UDP socket has.
func (t Tuning) ApplyToDatagrams(raw syscall.RawConn) error {
	t.MSS, t.Congestion = 0, ""
	var failure error
	err := raw.Control(func(fd uintptr) { failure = t.apply(fd) })
	return cmp.Or(failure, err)
}
