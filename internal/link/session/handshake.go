// Package session opens connections between two wireproofs that hold the same
// token. Every connection begins alike:
//
//	dialler                          listener
//	nonce                 ->
//	                      <-         nonce
//	proof of the token    ->
//	                      <-         proof of the token
//	request               ->
//	                      <-         reply
//
// The dialler proves first, so one without the token gets nothing to guess it from.
package session

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"wireproof/internal/link/transport"
)

// maxBody bounds a request or a reply. They are far smaller, so that they get
// through a path that damages every large packet.
const maxBody = 4 << 10

// Conn is a connection on which both ends have proved the token.
type Conn struct {
	transport.Conn
	// Written counts the bytes of the handshake that this end sent.
	Written int64
	// RoundTrip is the time that the first answer took, at the dialling end, and
	// the second at the other.
	RoundTrip time.Duration

	key []byte
	// timeout bounds each step.
	timeout time.Duration
	// received says that the peer has sent something.
	received bool
	// opening is the first record that came, or what came in its place.
	opening []byte
	// ahead holds the first bytes, once they have been read to tell the protocol.
	ahead []byte
}

func sign(key []byte, parts ...[]byte) [valueSize]byte {
	mac := hmac.New(sha256.New, key)
	for _, part := range parts {
		mac.Write(part)
	}
	return [valueSize]byte(mac.Sum(nil))
}

func newNonce() (r record) {
	for {
		_, _ = rand.Read(r.value[:])
		copy(r.value[:], lineEnds)
		if !bytes.ContainsAny(r.encode(), terminalKeys) {
			return r
		}
	}
}

func (c *Conn) prove(role string) error {
	return c.writeRecord(record{value: sign(c.key, []byte(role))}, nil)
}

func (c *Conn) checkProof(role string) error {
	proof, err := c.readRecord()
	if want := sign(c.key, []byte(role)); err == nil && !hmac.Equal(proof.value[:], want[:]) {
		return ErrWrongToken
	}
	return err
}

// proveFirst is the dialler's half of the proof of the token.
func (c *Conn) proveFirst(token Token) error {
	ours := newNonce()
	if err := c.writeRecord(ours, nil); err != nil {
		return err
	}
	asked := time.Now()
	theirs, err := c.readRecord()
	if err != nil {
		return err
	}
	if theirs == ours {
		return errEcho
	}
	c.RoundTrip = time.Since(asked)
	c.key = token.Sign(ours.value[:], theirs.value[:])
	if err := c.prove("dialler"); err != nil {
		return err
	}
	return asDamage(c.checkProof("listener"))
}

// proveSecond is the listener's half.
func (c *Conn) proveSecond(token Token) error {
	theirs, err := c.readRecord()
	if err != nil {
		return err
	}
	ours := newNonce()
	if err := c.writeRecord(ours, nil); err != nil {
		return err
	}
	c.key = token.Sign(theirs.value[:], ours.value[:])
	asked := time.Now()
	if err := c.checkProof("dialler"); err != nil {
		return asDamage(err)
	}
	c.RoundTrip = time.Since(asked)
	return c.prove("listener")
}

// asDamage turns ErrStranger into ErrDamaged, for a peer that has already sent one good record.
func asDamage(err error) error {
	if errors.Is(err, ErrStranger) {
		return ErrDamaged
	}
	return err
}

// send writes a request or a reply, which is JSON under an HMAC.
func send[M any](c *Conn, purpose string, message *M) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return c.writeRecord(record{length: uint32(len(body)), value: sign(c.key, []byte(purpose), body)}, body)
}

func receive[M any](c *Conn, purpose string, message *M) error {
	head, err := c.readRecord()
	if err != nil {
		return asDamage(err)
	}
	if head.length > maxBody {
		return fmt.Errorf("the peer's %s has %d bytes, past the limit of %d", purpose, head.length, maxBody)
	}
	body, err := c.readRest(make([]byte, head.length), true)
	if err != nil {
		return err
	}
	if want := sign(c.key, []byte(purpose), body); !hmac.Equal(head.value[:], want[:]) {
		return ErrDamaged
	}
	return json.Unmarshal(body, message)
}

// Reply answers the request that c came with, and ends the handshake.
func Reply[M any](c *Conn, reply *M) error {
	err := send(c, "reply", reply)
	_ = c.SetDeadline(time.Time{})
	return err
}
