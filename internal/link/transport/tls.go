package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/hint"
)

// TLSScheme begins the address of a TLS server.
const TLSScheme = "tls://"

// TLS is the Dialer of a TLS server at a host:port.
type TLS struct {
	Address string
	Config  *tls.Config
}

func (t TLS) String() string { return TLSScheme + t.Address }

// Dial implements Dialer.
func (t TLS) Dial(ctx context.Context, o Options) (Conn, error) {
	socket, err := TCP(t.Address).Dial(ctx, o)
	if err != nil {
		return nil, err
	}
	config := t.Config.Clone()
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(t.Address)
	}
	c := &TLSConn{socket: &tlsSocket{Conn: socket}, onBadRecord: o.OnBadRecord}
	c.Conn = tls.Client(c.socket, config)
	if err := c.HandshakeContext(ctx); err != nil {
		err = c.markBadRecord(err)
		_ = socket.Reset()
		return nil, t.explain(err)
	}
	c.established = true
	return c, nil
}

func (t TLS) explain(err error) error {
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return hint.With(fmt.Errorf("cannot trust the certificate of %s: %w", t.Address, certificate.Err),
			"dial a name that it holds and give its authority with --cacert FILE, or skip the check with --insecure")
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return hint.With(fmt.Errorf("%s does not speak TLS", t.Address),
			"dial the port of a TLS terminator; a receiver itself is HOST:PORT or http://HOST:PORT")
	}
	return Mark(fmt.Errorf("the TLS handshake with %s failed: %w", t.Address, err), ErrUnreachable)
}

// TLSConn is a connection that TLS.Dial made.
type TLSConn struct {
	*tls.Conn
	socket      *tlsSocket
	onBadRecord func(BadRecord)
	established bool
	// ended says that reading has failed for good, and closing that its bytes are being thrown away.
	ended, closing atomic.Bool
	reported       sync.Once
}

func (c *TLSConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	err = c.markBadRecord(err)
	if c.closing.Load() {
		// FindBadRecord may have taken the bytes before these.
		return 0, net.ErrClosed
	} else if n > 0 {
		// As with TCP, the last bytes come without the error, which the next call repeats.
		return n, nil
	}
	return 0, err
}

// CloseWrite implements Conn.
func (c *TLSConn) CloseWrite() error {
	c.socket.noDeadline.Store(true)
	if err := c.Conn.CloseWrite(); err != nil {
		return err
	}
	return c.socket.CloseWrite()
}

// Close implements Conn.
func (c *TLSConn) Close() error {
	c.FindBadRecord()
	return c.Conn.Close()
}

// WasNotified says, of a connection that is closed, whether the server had ended it with TLS's close_notify.
func (c *TLSConn) WasNotified() bool {
	// crypto/tls repeats its last error, which is io.EOF for a bare close too.
	_, err := io.Copy(io.Discard, c.Conn)
	return err == nil && !c.socket.drained.Load()
}

// Reset implements Conn.
func (c *TLSConn) Reset() error {
	c.FindBadRecord()
	return c.socket.Reset()
}

// tlsSocket is the TCP connection below TLS.
type tlsSocket struct {
	Conn
	// noDeadline lifts the 5 s that crypto/tls allows a half-close, as a slow reader may take longer.
	noDeadline atomic.Bool
	// drained says that reading has met the end of the connection.
	drained atomic.Bool
}

func (s *tlsSocket) Read(buffer []byte) (int, error) {
	n, err := s.Conn.Read(buffer)
	if errors.Is(err, io.EOF) {
		s.drained.Store(true)
	}
	return n, err
}

func (s *tlsSocket) SetWriteDeadline(deadline time.Time) error {
	if s.noDeadline.Load() {
		return nil
	}
	return s.Conn.SetWriteDeadline(deadline)
}

// Write delays its error. A server resets the connection just after it sends an alert,
// and the reader needs time to find that alert before the caller closes the connection.
func (s *tlsSocket) Write(data []byte) (int, error) {
	n, err := s.Conn.Write(data)
	if err != nil && !errors.Is(err, net.ErrClosed) {
		time.Sleep(4 * alertWait)
	}
	return n, err
}
