package sender

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// ErrStrayBytes means that bytes arrived on a connection that only sends.
var ErrStrayBytes = errors.New("bytes came back that the receiver never sent")

// AwaitClose waits for the peer's normal close, on a connection that only sends.
func AwaitClose(conn io.Reader) error {
	var (
		stray [1]byte
		errno syscall.Errno
	)
	for tries := 0; ; tries++ {
		n, err := conn.Read(stray[:])
		switch {
		case n > 0:
			return ErrStrayBytes
		case errors.Is(err, io.EOF):
			return nil
		case errors.As(err, &errno), errors.Is(err, net.ErrClosed), errors.Is(err, os.ErrDeadlineExceeded),
			tries == 1000:
			return err
		}
		// After a MSG_ZEROCOPY completion, the runtime calls the socket "not
		// pollable" until it has seen the next event.
		time.Sleep(time.Millisecond)
	}
}
