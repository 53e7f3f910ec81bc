package transport

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"wireproof/internal/event"
)

// ErrBadRecord is a TLS connection that ended because its bytes were changed.
var ErrBadRecord = errors.New("bad TLS record")

// BadRecord is a TLS record that did not arrive as it was sent.
type BadRecord struct {
	// Direction is Forward if the server found it, and said so in an alert.
	Direction event.Direction
	// Cause is TLS's own name for it.
	Cause  string
	Socket event.Socket
}

// alertWait is how long a connection that is closing looks for an alert that has already arrived.
const alertWait = 25 * time.Millisecond

// FindBadRecord looks for a bad record among what is unread, as an end that only
// writes would never meet the server's alert. Nothing can be read after it.
func (c *TLSConn) FindBadRecord() {
	if c.closing.Swap(true) || c.ended.Load() {
		return
	}
	_ = c.socket.SetReadDeadline(time.Now().Add(alertWait))
	_, err := io.Copy(io.Discard, c.Conn)
	_ = c.markBadRecord(err)
}

// markBadRecord reports an error of reading that shows a bad record, and marks it so.
func (c *TLSConn) markBadRecord(err error) error {
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	bad, ok := c.badRecord(err)
	if ok && c.onBadRecord != nil {
		c.reported.Do(func() { c.onBadRecord(bad) })
	}
	c.ended.Store(true)
	if !ok {
		return err
	}
	return Mark(err, ErrBadRecord)
}

// badRecord recognises the errors that show damage. It leaves out the
// alerts that a lost peer can cause, such as "decode error".
func (c *TLSConn) badRecord(err error) (BadRecord, bool) {
	bad := BadRecord{Direction: event.Reverse, Socket: Describe(c)}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		// Before the handshake, this is a server that does not speak TLS.
		bad.Cause = "bad record header"
		return bad, c.established
	}
	alert, ok := errors.AsType[*net.OpError](err)
	if !ok {
		return bad, false
	}
	if alert.Op == "remote error" {
		bad.Direction = event.Forward
	}
	// crypto/tls exports no type for the alerts of a TCP connection.
	switch alert.Err.Error() {
	case "tls: bad record MAC", "tls: decryption failed":
		bad.Cause = "bad record MAC"
	case "tls: record overflow":
		bad.Cause = "record overflow"
	}
	return bad, bad.Cause != ""
}
