// Package packet decodes captured TCP and UDP packets, down to their payload.
// It does no I/O.
package packet

import (
	"encoding/binary"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// The protocols that are decoded.
const (
	TCP = layers.IPProtocolTCP
	UDP = layers.IPProtocolUDP
)

// Flow is one direction of a conversation.
type Flow struct {
	Source, Destination netip.AddrPort
	Protocol            layers.IPProtocol
}

// Reverse returns the other direction.
func (f Flow) Reverse() Flow {
	return Flow{Source: f.Destination, Destination: f.Source, Protocol: f.Protocol}
}

// Flags are TCP's.
type Flags uint8

// The flags.
const (
	FIN Flags = 1 << iota
	SYN
	RST
	PSH
	ACK
)

// Has says whether any of some flags is set.
func (f Flags) Has(some Flags) bool { return f&some != 0 }

// Packet is the innermost TCP segment or UDP datagram of a frame. It points
// into the frame.
type Packet struct {
	Flow
	// VNI is that of the tunnel around the packet, and OuterTTL the tunnel's TTL.
	VNI           uint32
	TTL, OuterTTL uint8
	// ID is the IP header's identification.
	ID uint16
	// Fragment says that the packet is one of several. All but the first have
	// an Offset, and no ports. All but the last have More.
	Fragment, More bool
	Offset         uint16

	Seq, Ack uint32
	Flags    Flags

	// Header is TCP's or UDP's. Payload is what was captured of Length bytes.
	Header, Payload []byte
	Length          int
	// Other names what a frame holds instead of TCP or UDP. Payload is then the part that was not decoded.
	Other string
}

// Timestamp returns the sender's clock from TCP's timestamp option.
func (p *Packet) Timestamp() (uint32, bool) {
	options := p.Header[min(tcpHeaderSize, len(p.Header)):]
	for len(options) >= 6 {
		switch kind, size := options[0], int(options[1]); {
		case kind == layers.TCPOptionKindNop:
			options = options[1:]
		case kind == layers.TCPOptionKindTimestamps:
			return binary.BigEndian.Uint32(options[2:]), true
		case kind == layers.TCPOptionKindEndList || size < 2:
			return 0, false
		default:
			options = options[min(size, len(options)):]
		}
	}
	return 0, false
}

// Checksum is what a packet's checksum field says about the packet.
type Checksum uint8

// The states, from the least to the most trusted.
const (
	Wrong Checksum = iota
	// Unfinished is a field that is zero or left for a NIC to fill in, or whose
	// packet was not captured whole.
	Unfinished
	Right
)

// Checksum checks the packet's TCP or UDP checksum.
func (p *Packet) Checksum() Checksum { return p.ChecksumWith(p.Payload) }

// ChecksumWith checks it as if the packet had another payload.
func (p *Packet) ChecksumWith(payload []byte) Checksum {
	if p.Fragment || len(payload) < p.Length || len(p.Header) < UDPHeaderSize {
		return Unfinished
	}
	field := binary.BigEndian.Uint16(p.Header[6:])
	if p.Protocol == TCP {
		field = binary.BigEndian.Uint16(p.Header[16:])
	}
	addresses := gopacket.ComputeChecksum(p.Source.Addr().AsSlice(), uint32(p.Protocol))
	addresses = gopacket.ComputeChecksum(p.Destination.Addr().AsSlice(), addresses)
	pseudo := addresses + uint32(len(p.Header)+p.Length)
	switch {
	case field == 0 && p.Protocol == UDP:
		return Unfinished
	case gopacket.FoldChecksum(gopacket.ComputeChecksum(p.Header, pseudo)+uint32(Sum(payload))) == 0:
		return Right
	case field == 0 || field == ^gopacket.FoldChecksum(pseudo) || field == ^gopacket.FoldChecksum(addresses):
		// Linux leaves the pseudo-header's sum there; Windows and the BSDs leave out its length.
		return Unfinished
	}
	return Wrong
}

// Sum adds up data as the Internet checksum does.
func Sum(data []byte) uint16 {
	const piece = 32 << 10 // so that the library's 32-bit sum cannot overflow
	var sum uint16
	for ; len(data) > 0; data = data[min(piece, len(data)):] {
		sum = ^gopacket.FoldChecksum(gopacket.ComputeChecksum(data[:min(piece, len(data))], uint32(sum)))
	}
	return sum
}
