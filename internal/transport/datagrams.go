package transport

import (
	"cmp"
	"syscall"
)

// ApplyToDatagrams sets what of o a UDP socket has.
func (o Options) ApplyToDatagrams(raw syscall.RawConn) error {
	o.MSS, o.Congestion, o.Nagle = 0, "", false
	var failure error
	err := raw.Control(func(fd uintptr) { failure = o.Apply(fd) })
	return cmp.Or(failure, err)
}
