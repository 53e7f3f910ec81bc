package session

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"wireproof/internal/hint"
)

// This file recognises other servers and proxies that answer in place of a receiver.

var (
	errUnknown = stranger("the peer is not wireproof", "check the port")
	errHTTP    = stranger("the peer speaks HTTP", "check the port, or test through it as http:// or https://HOST:PORT")
	errTLS     = stranger("the peer speaks TLS", "check the port; to test through it, dial tls:// or https://HOST:PORT")
	errSSH     = stranger("the peer speaks SSH, and is not wireproof", "check the port")
)

// strangerError is a peer that is not wireproof.
type strangerError string

func (e strangerError) Error() string { return string(e) }

func (strangerError) Is(target error) bool { return target == ErrStranger }

func stranger(text, advice string) error { return hint.With(strangerError(text), advice) }

// identify names the protocol that begins with raw.
func identify(raw []byte) error {
	begins := func(prefix string) bool { return bytes.HasPrefix(raw, []byte(prefix)) }
	switch {
	case begins("PROXY "), begins("\r\n\r\n\x00\r\nQUIT\n"):
		return ErrProxyHeader
	case begins("HTTP/"), bytes.HasPrefix(bytes.ToLower(raw), []byte("<html")):
		return errHTTP
	case begins("\x15\x03"), begins("\x16\x03"):
		return errTLS
	case begins("SSH-"):
		return errSSH
	default:
		return errUnknown
	}
}

// probe says hello in TLS to a server that gave no answer, as most TLS servers
// and some HTTP servers do. It returns nil if that shows nothing either.
func (d Dialer) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, min(d.Timeout, 2*time.Second))
	defer cancel()
	conn, err := d.Transport.Dial(ctx, d.Options)
	if err != nil {
		return nil
	}
	defer func() { _ = conn.Reset() }()
	// Nothing is sent over this connection, so whose certificate it is does not matter.
	err = tls.Client(conn, &tls.Config{InsecureSkipVerify: true}).HandshakeContext(ctx)
	var (
		other tls.RecordHeaderError
		alert *net.OpError
	)
	switch {
	case err == nil, errors.As(err, &alert) && alert.Op == "remote error":
		return errTLS
	case errors.As(err, &other) && errors.Is(identify(other.RecordHeader[:]), errHTTP):
		return errHTTP
	}
	return nil
}
