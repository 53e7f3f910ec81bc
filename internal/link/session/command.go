package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"
	"unicode/utf8"

	"wireproof/internal/hint"
	"wireproof/internal/link/transport"
)

// This file recognises commands that change their streams by design: terminals, filters and banners.

// lineEnds begins every nonce, so that a path which rewrites line ends fails the
// handshake each time, and is never taken for one that damages data.
const lineEnds = "\n.\r."

// terminalKeys are kept out of a nonce's record. A terminal is recognised by its echo,
// which ^C, ^S, ^Y, ^Z and ^\ would drop or hold.
const terminalKeys = "\x03\x13\x19\x1a\x1c"

// ErrTerminal is a path that treats the bytes as text.
var ErrTerminal = hint.With(
	errors.New("something on the way turns LF into CRLF or echoes its input, as a terminal does"),
	"run the command without one: no -t for kubectl exec and docker exec, and -T for ssh")

var errEcho = stranger("the peer echoes what it is sent, and is not wireproof", "check that a receiver is behind it")

// isRewritten says whether a nonce's record has passed a terminal.
func isRewritten(raw []byte) bool {
	start := record{}.encode()[:recordSize-valueSize-8]
	if bytes.HasPrefix(raw, fmt.Appendf(nil, "%s^%c^@", Magic, '@'+Version)) {
		return true
	}
	rest, ok := bytes.CutPrefix(raw, start)
	return ok && (bytes.HasPrefix(rest, []byte("\r\n.")) || bytes.HasPrefix(rest, []byte("\n.\n")))
}

// identifyCommand names what a command did to a handshake that failed, or returns nil.
func (d Dialer) identifyCommand(ctx context.Context, c *Conn, err error) error {
	if d.First && !c.received && errors.Is(err, os.ErrDeadlineExceeded) {
		return d.probeFilter(ctx)
	}
	return banner(c, err)
}

// probeFilter ends the command's input after the nonce, so that a filter such as sed flushes its output.
func (d Dialer) probeFilter(ctx context.Context) error {
	conn, err := d.Transport.Dial(ctx, d.Options)
	if err != nil {
		return nil
	}
	defer func() { _ = conn.Reset() }()
	c := &Conn{Conn: conn, timeout: min(d.Timeout, 2*time.Second)}
	_, _ = c.writeRecord(newNonce(), nil), c.CloseWrite()
	if _, err := c.readRecord(); errors.Is(err, ErrTerminal) {
		return err
	}
	return nil
}

// banner is the error for a command that printed text before the receiver's first bytes, or nil.
func banner(c *Conn, err error) error {
	text, _, _ := bytes.Cut(c.opening, append([]byte(Magic), Version))
	// The record's length may have cut the last character in two.
	isText := !bytes.Contains(text, []byte{0}) && len(text)-len(bytes.ToValidUTF8(text, nil)) < utf8.UTFMax
	if len(text) == 0 || !isText || !errors.Is(err, errUnknown) && !errors.Is(err, ErrDamaged) {
		return nil
	}
	if process, isCommand := c.Conn.(*transport.Process); isCommand {
		text = []byte(process.Mask(string(text)))
	}
	return stranger(fmt.Sprintf("the command prints a banner or other text before the receiver's answer: %q", text),
		"have it keep its own output off standard output; a shell's start-up file is a common cause")
}

// letUsageFinish gives a command that printed text a moment to exit. The text may be
// its usage, and killing it at once would lose the error that it prints next.
func letUsageFinish(c *Conn, err error) {
	if process, isCommand := c.Conn.(*transport.Process); isCommand && banner(c, err) != nil {
		process.Linger(2 * time.Second)
	}
}

// withStderr adds a command's own words, unless err has them.
func withStderr(c *Conn, err error) error {
	process, isCommand := c.Conn.(*transport.Process)
	if !isCommand {
		return err
	}
	process.Finish()
	return process.Quote(err)
}

// slowCommand is the advice for a command that gave no answer, and is empty for any other connection.
func slowCommand(c *Conn) string {
	if _, isCommand := c.Conn.(*transport.Process); !isCommand {
		return ""
	}
	return "check that the command passes its input on (-i for docker exec) and holds no output back; " +
		"if it is slow to start, raise --connect-timeout"
}
