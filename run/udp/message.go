package udp

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"time"

	"wireproof/internal/event"
)

type kind uint8

const (
	// hello comes from the dialler, on each flow, at the start and then every
	// second for NATs. The listener answers no other datagram of a new address.
	hello kind = iota + 1
	// welcome answers a hello. Frames flow only once a hello has brought its
	// Cookie back, which shows that the dialler really is at that address.
	welcome
	// report tells the end that sends frames how many have arrived.
	report
	// last follows the frames that a flow has sent so far, and asks for a report.
	last
)

// message is every datagram that is no frame. It is little-endian, and an HMAC follows it.
type message struct {
	Magic   [8]byte
	Session sessionID
	Kind    kind
	// Flow is an index in the session's flows.
	Flow uint32

	// Serial rises with each hello of a flow, so that a copy gets no answer. A welcome repeats it.
	Serial uint64
	Cookie [8]byte
	// Proved says in a welcome that the hello had the right Cookie.
	Proved bool
	// Probe is the size that a hello was padded to. A welcome repeats it.
	Probe uint32
	// Length is the payload of a frame, once the dialler has settled it. A welcome repeats it.
	Length uint32
	RTT    time.Duration
	// Buffer is the size of the writer's receive buffer.
	Buffer uint32
	// Local and Remote are the writer's view of the flow.
	Local, Remote packedAddress

	// In a report, Due counts the session's frames that have arrived or been
	// overtaken by later ones, and Arrived only the former. In last, Due counts all that the flow sent.
	Due, Arrived int64
	// Verified is the payload of the intact ones.
	Verified int64
}

type sessionID [8]byte

const (
	messageMagic = "\xd7WPdg\x63\x01\x5a"
	macSize      = 16
)

var messageSize = binary.Size(message{}) + macSize

// key authenticates one session's messages.
type key []byte

func newKey(c *SessionConfig) key {
	numbers := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, c.Secret), c.First)
	return key(c.Token).sum("datagrams", numbers)
}

func (k key) sum(purpose string, data []byte) []byte {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(purpose))
	mac.Write(data)
	return mac.Sum(nil)[:macSize]
}

func (k key) session() sessionID { return sessionID(k.sum("session", nil)) }

func (k key) cookie(address netip.AddrPort) [8]byte {
	return [8]byte(k.sum("cookie", address.AppendTo(nil)))
}

// seal encodes m in at least size bytes. One that is not padded has a spare byte, which
// the socket's filter takes off if the datagram has gained a checksum. A padded message stands at both ends,
// so that a path which damages large datagrams does not pass for a small MTU.
func (k key) seal(m message, size int) []byte {
	m.Magic = [8]byte([]byte(messageMagic))
	data, _ := binary.Append(nil, binary.LittleEndian, m)
	data = append(data, k.sum("message", data)...)
	if size < 2*messageSize {
		return append(data, 0)
	}
	padded := make([]byte, size)
	copy(padded, data)
	copy(padded[size-messageSize:], data)
	return padded
}

// openMessage decodes a datagram if it is a message of a session that find knows.
func openMessage(data []byte, find func(sessionID) *Session) (message, *Session) {
	if len(data) < messageSize {
		return message{}, nil
	}
	for _, sealed := range [][]byte{data[:messageSize], data[len(data)-messageSize:]} {
		if !bytes.HasPrefix(sealed, []byte(messageMagic)) {
			continue
		}
		var m message
		body, mac := sealed[:messageSize-macSize], sealed[messageSize-macSize:]
		_, _ = binary.Decode(body, binary.LittleEndian, &m)
		s := find(m.Session)
		if s != nil && hmac.Equal(mac, s.key.sum("message", body)) && int64(m.Flow) < int64(len(s.flows)) {
			if len(data) == messageSize {
				s.flows[m.Flow].rechecksummed.Store(true)
			}
			return m, s
		}
	}
	return message{}, nil
}

type packedAddress struct {
	IP   [16]byte
	Port uint16
}

func pack(a netip.AddrPort) packedAddress { return packedAddress{a.Addr().As16(), a.Port()} }

func (p packedAddress) String() string {
	return netip.AddrPortFrom(netip.AddrFrom16(p.IP).Unmap(), p.Port).String()
}

func view(local, remote packedAddress) event.Socket {
	return event.Socket{Local: local.String(), Remote: remote.String()}
}
