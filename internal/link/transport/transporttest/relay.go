package transporttest

import (
	"io"
	"sync"

	"wireproof/internal/link/transport"
)

// Copier carries one direction of a connection, faithfully or not.
type Copier func(to io.Writer, from io.Reader) error

// Faithfully copies every byte.
func Faithfully(to io.Writer, from io.Reader) error {
	_, err := io.Copy(to, from)
	return err
}

// Relay joins two connections as a proxy does: it forwards an EOF as a
// half-close, and an error as a reset.
func Relay(dialler, listener transport.Conn, forward, reverse Copier) {
	one := func(way Copier, to, from transport.Conn) {
		if way(to, from) != nil {
			_, _ = to.Reset(), from.Reset()
		}
		_ = to.CloseWrite()
	}
	var both sync.WaitGroup
	both.Go(func() { one(forward, listener, dialler) })
	one(reverse, dialler, listener)
	both.Wait()
	_, _ = dialler.Close(), listener.Close()
}

// Packets is a Copier that cuts each read into packets of at most size bytes,
// and sends what change makes of each.
func Packets(size int, change func(packet []byte) []byte) Copier {
	return func(to io.Writer, from io.Reader) error {
		for packet := make([]byte, size); ; {
			n, err := from.Read(packet)
			if err == nil {
				_, err = to.Write(change(packet[:n]))
			}
			if err == io.EOF { //nolint:errorlint // a reader returns it bare
				return nil
			} else if err != nil {
				return err
			}
		}
	}
}
