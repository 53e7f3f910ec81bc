package session

import (
	"bytes"
	"errors"
	"fmt"

	"wireproof/internal/hint"
	"wireproof/internal/transport"
)

// This file names the healthy commands whose streams do not carry bytes as they are.

// lineEnds begins every nonce, so that a path which rewrites line ends fails the
// handshake each time, and is never taken for one that damages data.
const lineEnds = "\n.\r."

// ErrTerminal is a path that treats the bytes as text.
var ErrTerminal = hint.With(errors.New("something on the way turns LF into CRLF or echoes its input, as a terminal does"),
	"run the command without one: no -t for kubectl exec and docker exec, and -T for ssh")

// isRewritten says whether a nonce's record has passed a terminal.
func isRewritten(raw []byte) bool {
	start := record{}.encode()[:recordSize-valueSize-8]
	if bytes.HasPrefix(raw, fmt.Appendf(nil, "%s^%c^@", Magic, '@'+Version)) {
		return true
	}
	rest, ok := bytes.CutPrefix(raw, start)
	return ok && (bytes.HasPrefix(rest, []byte("\r\n.")) || bytes.HasPrefix(rest, []byte("\n.\n.")))
}

// banner is the error for a command that printed text before the receiver's first bytes, or nil.
func banner(c *Conn, err error) error {
	_, isCommand := c.Conn.(*transport.Process)
	text, _, _ := bytes.Cut(c.opening, append([]byte(Magic), Version))
	// Bytes that a fault has changed are no text, as the record's second half is not.
	isText := !bytes.ContainsFunc(text, func(r rune) bool { return r == 0 || r == Version })
	if !isCommand || len(text) == 0 || !isText || !errors.Is(err, errUnknown) && !errors.Is(err, ErrDamaged) {
		return nil
	}
	return stranger(fmt.Sprintf("the command prints a banner or other text before the receiver's answer: %q", text),
		"have it keep its own output off standard output; a shell's start-up file is a common cause")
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
