package transport

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/pires/go-proxyproto"
)

// AcceptProxyHeaders lets each connection of a TCP listener begin with a PROXY
// protocol header, of version 1 or 2, whose source becomes its remote address.
// One without a header is served too, as health checks often have none.
func AcceptProxyHeaders(listener Listener) (Listener, error) {
	port, ok := listener.(tcpListener)
	if !ok {
		_ = listener.Close()
		return nil, errors.New("--proxy-protocol works only on a TCP port")
	}
	return proxiedListener{port}, nil
}

type proxiedListener struct{ tcpListener }

func (l proxiedListener) Accept() (Conn, error) {
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return &proxiedConn{tcpConn: tcpConn{conn}}, nil
}

// proxiedConn takes the header in its first Read, so under its reader's deadline.
// After that it is the bare socket, which every write mode can use.
type proxiedConn struct {
	tcpConn
	begun bool
	// ahead holds what was read with the header.
	ahead  *bufio.Reader
	source atomic.Pointer[net.Addr]
}

func (c *proxiedConn) Read(buffer []byte) (int, error) {
	if !c.begun {
		c.begun, c.ahead = true, bufio.NewReaderSize(c.tcpConn, 256)
		if err := c.readHeader(); err != nil {
			return 0, err
		}
	}
	if c.ahead != nil && c.ahead.Buffered() > 0 {
		return c.ahead.Read(buffer)
	}
	c.ahead = nil
	return c.tcpConn.Read(buffer)
}

func (c *proxiedConn) readHeader() error {
	header, err := proxyproto.Read(c.ahead)
	switch {
	case errors.Is(err, proxyproto.ErrNoProxyProtocol):
	case err != nil:
		return fmt.Errorf("bad PROXY header: %w", err)
	case header.Command.IsProxy() && header.SourceAddr != nil:
		c.source.Store(&header.SourceAddr)
	}
	return nil
}

func (c *proxiedConn) RemoteAddr() net.Addr {
	if source := c.source.Load(); source != nil {
		return *source
	}
	return c.tcpConn.RemoteAddr()
}

// Proxied says whether a connection's remote address is only what a PROXY header claims.
func Proxied(conn Conn) bool {
	proxied, ok := conn.(*proxiedConn)
	return ok && proxied.source.Load() != nil
}
