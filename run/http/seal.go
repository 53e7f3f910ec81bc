package http

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/internal/hint"
	"wireproof/internal/link/session"
	"wireproof/receiver/evidence"
)

// A sealed header is the base64 of
//
//	version (1)  HMAC-SHA256 (32)  JSON  XXH64 of the bytes before (8)
//
// The checksum tells damage from a wrong token.
const sealOverhead = 1 + sha256.Size + 8

var (
	errNoHeader = hint.With(errors.New("a proxy on the way removes the "+requestHeader+" header"),
		"have it pass "+requestHeader+" on, and "+answerHeader+" back")
	errHeaderDamaged = errors.New("the " + requestHeader + " header was changed on its way")
)

// seal makes the value of the named header.
func seal[M request | answer](token session.Token, header string, message *M) string {
	body, _ := json.Marshal(message)
	raw := slices.Concat([]byte{session.Version}, token.Sign([]byte(header), body), body)
	return base64.RawURLEncoding.EncodeToString(binary.LittleEndian.AppendUint64(raw, xxhash.Sum64(raw)))
}

func unseal[M request | answer](token session.Token, header, value string) (*M, error) {
	raw, err := base64.RawURLEncoding.DecodeString(value)
	sumAt := len(raw) - 8
	switch {
	case value == "":
		return nil, errNoHeader
	case err != nil || len(raw) < sealOverhead || xxhash.Sum64(raw[:sumAt]) != binary.LittleEndian.Uint64(raw[sumAt:]):
		return nil, errHeaderDamaged
	case raw[0] != session.Version:
		return nil, session.ErrVersion
	}
	mac, body := raw[1:1+sha256.Size], raw[1+sha256.Size:sumAt]
	if !hmac.Equal(mac, token.Sign([]byte(header), body)) {
		return nil, session.ErrWrongToken
	}
	message := new(M)
	if err := json.Unmarshal(body, message); err != nil {
		return nil, err
	}
	return message, nil
}

// refusals are the values of refusalHeader.
var refusals = map[string]error{
	"missing": errNoHeader, "damaged": errHeaderDamaged, "version": session.ErrVersion, "token": session.ErrWrongToken,
}

// keyOf ties frames to one URL, so that another's body cannot pass for them.
func keyOf(token session.Token, r *request) wire.Key {
	return wire.NewKey(binary.LittleEndian.Uint64(token.Sign([]byte("frames"+r.Run), []byte(r.name(token)))))
}

// digest vouches, from a signed header, for a note or a reply. Its body is the
// JSON twice, so one good half saves it and shows what happened to the other.
type digest struct {
	Length int
	Sum    []byte
}

// maxMessage bounds the body of a note or a reply.
const maxMessage = 128 << 20

// read takes a body that may be somewhat longer than it should.
func (d *digest) read(body io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(body, min(maxMessage, 2*int64(d.Length)+maxSurplus)))
}

func encode[M note | reply](message *M) ([]byte, *digest) {
	half, _ := json.Marshal(message)
	sum := sha256.Sum256(half)
	return slices.Concat(half, half), &digest{Length: len(half), Sum: sum[:]}
}

// decode returns the message if a half is good, and a fault if the body was
// changed. A body that is only cut short is no fault, as a lost peer explains it.
func decode[M note | reply](body []byte, d *digest) (*M, *evidence.Fault) {
	if d.Length <= 0 || len(body) < d.Length {
		if begun := []byte(`{"`); bytes.HasPrefix(body, begun) || bytes.HasPrefix(begun, body) {
			return nil, nil
		}
		return nil, messageFault(nil, body)
	}
	for _, half := range [][]byte{body[:d.Length], body[len(body)-d.Length:]} {
		message := new(M)
		if sum := sha256.Sum256(half); !bytes.Equal(sum[:], d.Sum) || json.Unmarshal(half, message) != nil {
			continue
		}
		switch original := slices.Concat(half, half); {
		case bytes.Equal(original, body):
			return message, nil
		case bytes.HasPrefix(original, body):
			return nil, nil
		default:
			return message, messageFault(original, body)
		}
	}
	return nil, messageFault(nil, body)
}

// messageFault makes up no difference if the original is unknown.
func messageFault(original, changed []byte) *evidence.Fault {
	f := &evidence.Fault{}
	f.Original, f.Changed = original, changed
	f.Mismatch = event.Mismatch{Frames: 1, Layout: []event.Stretch{{Region: event.RegionControl}}}
	if original == nil {
		f.Original, f.Mismatch.Original = changed, event.BasisUnconfirmed
	}
	return f
}
