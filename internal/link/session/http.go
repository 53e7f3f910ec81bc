package session

import (
	"bytes"
	"slices"
	"time"

	"wireproof/internal/link/transport"
)

// HTTPHandler serves a connection that speaks HTTP, and returns when that is closed.
// Until it calls proved, the connection may be evicted, like any that has not proved the token.
type HTTPHandler func(conn transport.Conn, proved func())

// requestStarts begin an HTTP connection; the last is HTTP/2's preface.
var requestStarts = [][]byte{
	[]byte("GET "), []byte("HEAD "), []byte("POST "), []byte("PUT "), []byte("OPTIONS "), []byte("PRI * "),
}

// speaksHTTP reads ahead until it knows. A record's first byte tells, and that
// is the read which the handshake would begin with anyway.
func (c *Conn) speaksHTTP() (bool, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.timeout))
	for buffer := make([]byte, recordSize); ; {
		n, err := c.Conn.Read(buffer[len(c.ahead):])
		c.ahead = buffer[:len(c.ahead)+n]
		switch {
		case slices.ContainsFunc(requestStarts, func(start []byte) bool { return bytes.HasPrefix(c.ahead, start) }):
			return true, nil
		case !slices.ContainsFunc(requestStarts, func(start []byte) bool { return bytes.HasPrefix(start, c.ahead) }):
			return false, nil
		case err != nil:
			return false, err
		}
	}
}

// Read begins with the bytes that were read ahead.
func (c *Conn) Read(buffer []byte) (int, error) {
	if len(c.ahead) == 0 {
		return c.Conn.Read(buffer)
	}
	n := copy(buffer, c.ahead)
	c.ahead = c.ahead[n:]
	return n, nil
}
