package http

import (
	"io"
	"net"
	"sync/atomic"

	"wireproof/internal/settings"
	"wireproof/sender"
)

// joiner writes to the socket of an HTTP/1 connection. net/http sends headers, the lines around each chunk and the
// first 4 KiB after those in writes of their own, and each costs almost as much as a whole frame's.
type joiner struct {
	socket io.Writer
	// holding has small writes wait for the next large one. The writer of a body must clear it before its last write.
	holding atomic.Bool
	held    []byte
}

// smallWrite is the size of net/http's buffers.
const smallWrite = 4 << 10

func (j *joiner) Write(data []byte) (int, error) {
	if j.holding.Load() && len(data) <= smallWrite && len(j.held) <= 4*smallWrite {
		j.held = append(j.held, data...)
		return len(data), nil
	} else if len(j.held) == 0 {
		return j.socket.Write(data)
	}
	n, err := (&net.Buffers{j.held, data}).WriteTo(j.socket)
	n, j.held = max(0, n-int64(len(j.held))), j.held[:0]
	return int(n), err
}

// joins says whether a body is sent for speed alone, so that the sizes and times of its writes are no part of the test.
func joins(f *frames, stream sender.Config) bool {
	return f.Shape == settings.Saturate && stream.WriteSize == 0 && stream.Pacer == nil && !f.Pause && !f.inMemory()
}

// until holds small writes until the last of a body of some size.
func (j *joiner) until(size int64, write writerFunc) writerFunc {
	j.holding.Store(true)
	return func(data []byte) (int, error) {
		size -= int64(len(data))
		j.holding.Store(size > 0)
		return write(data)
	}
}

// joinedConn is the dialler's end of a connection without TLS.
type joinedConn struct {
	net.Conn
	*joiner
}

func (c joinedConn) Write(data []byte) (int, error) { return c.joiner.Write(data) }

// ReadFrom sends a body of fixed length from where its frames are made, where io.Copy would copy 32 KiB at a time.
func (c joinedConn) ReadFrom(body io.Reader) (int64, error) {
	if limited, ok := body.(*io.LimitedReader); ok {
		if frames, ok := limited.R.(*upload); ok {
			body = frames
		}
	}
	return io.Copy(c.joiner, body)
}
