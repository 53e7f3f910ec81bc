package session

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"wireproof/internal/hint"
)

// Version is the protocol version. It covers the handshake, the frames, the
// control messages and the generated payload. A terminal must echo it as plain ^X, so
// that it can be recognised: 3 and 4 will not do, as they interrupt and end its input.
const Version = 5

// A record is the unit of the handshake. Its layout is the same in every
// version, so that any two builds can tell each other theirs:
//
//	 0  9  "wireproof"
//	 9  1  version
//	10  1  status
//	11  4  length of the body that follows, little-endian
//	15 32  a nonce or an HMAC-SHA256
//	47  8  XXH64 of the bytes before
const (
	// Magic begins every record, and so every connection.
	Magic      = "wireproof"
	valueSize  = 32
	recordSize = 55
)

// statuses has what each status stands for, in the protocol's order.
var statuses = [...]error{nil, ErrDamaged, ErrWrongToken, ErrVersion, ErrProxyHeader, ErrTerminal}

type record struct {
	status byte
	length uint32
	value  [valueSize]byte
}

// The ways for a handshake to fail, other than through the socket.
var (
	ErrDamaged    = errors.New("the handshake was damaged on its way")
	ErrStranger   = errors.New("the peer is not wireproof")
	ErrWrongToken = hint.With(errors.New("wrong token: the two ends do not have the same one"),
		"give both the same WIREPROOF_TOKEN or --token-file")
	ErrVersion = hint.With(errors.New("the peer speaks another protocol version"),
		"run the same release at both ends")
	ErrProxyHeader = hint.With(errors.New("a proxy on the way puts a PROXY protocol header before each connection"),
		"start the receiver with --proxy-protocol, or turn that header off for this port")
)

func (r record) encode() []byte {
	out := append([]byte(Magic), Version, r.status)
	out = binary.LittleEndian.AppendUint32(out, r.length)
	out = append(out, r.value[:]...)
	return binary.LittleEndian.AppendUint64(out, xxhash.Sum64(out))
}

// decodeRecord parses a record, or says what came in its place. The bytes may have been cut short.
func decodeRecord(raw []byte) (record, error) {
	const sumAt = recordSize - 8
	if len(raw) < recordSize || xxhash.Sum64(raw[:sumAt]) != binary.LittleEndian.Uint64(raw[sumAt:]) {
		if isRewritten(raw) {
			return record{}, ErrTerminal
		} else if resemblesRecord(raw) {
			return record{}, ErrDamaged
		}
		return record{}, identify(raw)
	}
	if version := raw[9]; version != Version {
		return record{}, fmt.Errorf("%w: %d, and this wireproof speaks %d", ErrVersion, version, Version)
	}
	r := record{status: raw[10], length: binary.LittleEndian.Uint32(raw[11:])}
	copy(r.value[:], raw[15:])
	if int(r.status) >= len(statuses) {
		return r, ErrDamaged
	}
	return r, statuses[r.status]
}

// resemblesRecord looks for half of the magic, near its place.
func resemblesRecord(raw []byte) bool {
	for shift := -4; shift <= 4; shift++ {
		same := 0
		for i := range len(Magic) {
			if at := i + shift; at >= 0 && at < len(raw) && raw[at] == Magic[i] {
				same++
			}
		}
		if same > len(Magic)/2 {
			return true
		}
	}
	return false
}

// restTimeout is how long the rest of a record may trail its start. Past it,
// the path has lost bytes, and the peer should learn that while it waits.
const restTimeout = 3 * time.Second

// readRest fills buffer, and returns what arrived if the rest never does.
func (c *Conn) readRest(buffer []byte, begun bool) ([]byte, error) {
	for filled := 0; filled < len(buffer); {
		timeout := c.timeout
		if begun {
			timeout = min(timeout, restTimeout)
		}
		_ = c.SetReadDeadline(time.Now().Add(timeout))
		n, err := c.Read(buffer[filled:])
		filled, begun, c.received = filled+n, begun || n > 0, c.received || n > 0
		if begun && errors.Is(err, os.ErrDeadlineExceeded) {
			return buffer[:filled], nil
		} else if err != nil {
			return buffer[:filled], err
		}
	}
	return buffer, nil
}

func (c *Conn) readRecord() (record, error) {
	raw, err := c.readRest(make([]byte, recordSize), false)
	if c.opening == nil {
		c.opening = raw
	}
	if err != nil && (len(raw) == 0 || resemblesRecord(raw)) {
		return record{}, err
	}
	return decodeRecord(raw)
}

func (c *Conn) writeRecord(r record, body []byte) error {
	_ = c.SetWriteDeadline(time.Now().Add(c.timeout))
	n, err := c.Write(append(r.encode(), body...))
	c.Written += int64(n)
	return err
}

// refuse tells the dialler why its handshake failed.
func (c *Conn) refuse(cause error) {
	status := slices.IndexFunc(statuses[:], func(err error) bool { return errors.Is(asDamage(cause), err) })
	if status < 0 {
		return
	}
	c.timeout = time.Second
	_ = c.SetReadDeadline(time.Now().Add(c.timeout))
	_ = c.writeRecord(record{status: byte(status)}, nil)
	// Closing with unread bytes would reset the connection and lose the answer.
	_ = c.CloseWrite()
	_, _ = io.CopyN(io.Discard, c, 4<<10)
}
