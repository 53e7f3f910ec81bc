package inject

import (
	"errors"
	"io"
	"os"
	"sync/atomic"
	"time"

	"wireproof/internal/link/transport"
)

const (
	// resetGrace is how long a peer's last bytes get to arrive before the connection is reset.
	resetGrace = time.Second
	// A buffer grows only while reads fill it, so idle connections cost little.
	minBuffer, maxBuffer = 4 << 10, 256 << 10
)

// relayed is the two sockets of one proxied connection.
type relayed struct {
	client, server transport.Conn
	broken         atomic.Bool
}

// forward copies one direction through s. It passes on a close as a close, and a reset as a reset.
func (l *relayed) forward(from, to transport.Conn, s *Writer) {
	err := copyUntilError(from, s)
	// A failed write uses up a socket's error, after which reads see only EOF.
	if s.err == nil && (!errors.Is(err, io.EOF) || l.broken.Load()) {
		l.reset()
		return
	}
	if s.Close() != nil || to.CloseWrite() != nil {
		// The other direction may still have bytes to read from the dead socket.
		l.broken.Store(true)
		time.AfterFunc(resetGrace, l.reset)
	}
}

// copyUntilError copies from a socket to s until either fails.
func copyUntilError(from transport.Conn, s *Writer) error {
	buffer := make([]byte, minBuffer)
	for {
		_ = from.SetReadDeadline(s.flushBy) // fails only where Read does
		n, err := from.Read(buffer)
		switch {
		case err == nil:
			_, err = s.Write(buffer[:n])
		case errors.Is(err, os.ErrDeadlineExceeded):
			err = s.Flush()
		}
		if err != nil {
			return err
		}
		if n == len(buffer) && n < maxBuffer {
			buffer = make([]byte, 4*n)
		}
	}
}

func (l *relayed) close() {
	if l.broken.Load() {
		l.reset()
		return
	}
	_, _ = l.client.Close(), l.server.Close()
}

func (l *relayed) reset() { _, _ = l.client.Reset(), l.server.Reset() }
