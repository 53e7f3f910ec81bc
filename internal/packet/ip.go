package packet

import (
	"encoding/binary"
	"net/netip"

	"github.com/gopacket/gopacket/layers"
)

// IP, TCP and UDP are decoded here because gopacket's decoders refuse packets
// that matter: those cut within their options, those whose options are
// damaged, and IPv6 ones that an offload left with a length of zero.

const (
	ipv4HeaderSize = 20
	ipv6HeaderSize = 40
	tcpHeaderSize  = 20
)

// UDPHeaderSize is the size of the header before a datagram's payload.
const UDPHeaderSize = 8

// decodeIP leaves what follows the IP header in Payload.
func (p *Packet) decodeIP(data []byte, cut int) bool {
	if len(data) < ipv4HeaderSize {
		return false
	}
	be := binary.BigEndian
	var source, destination netip.Addr
	var header, length int
	switch version := data[0] >> 4; {
	case version == 4:
		header, length = 4*int(data[0]&0xf), int(be.Uint16(data[2:]))
		fragment := be.Uint16(data[6:])
		p.ID, p.TTL, p.Protocol = be.Uint16(data[4:]), data[8], layers.IPProtocol(data[9])
		p.Fragment, p.More, p.Offset = fragment&0x3fff != 0, fragment&0x2000 != 0, fragment<<3
		source, destination = netip.AddrFrom4([4]byte(data[12:])), netip.AddrFrom4([4]byte(data[16:]))
	case version == 6 && len(data) >= ipv6HeaderSize:
		header, length = ipv6HeaderSize, int(be.Uint16(data[4:]))
		if length > 0 {
			length += header
		}
		p.TTL, p.Protocol = data[7], layers.IPProtocol(data[6])
		source, destination = netip.AddrFrom16([16]byte(data[8:])), netip.AddrFrom16([16]byte(data[24:]))
	}
	// An offload leaves the length zero. So does BIG TCP, whose jumbo option is skipped with its hop-by-hop header.
	if length == 0 || length > len(data)+cut {
		length = len(data) + cut
	}
	if header < ipv4HeaderSize || header > length {
		return false
	}
	p.Source, p.Destination = netip.AddrPortFrom(source, 0), netip.AddrPortFrom(destination, 0)
	p.Payload, p.Length = data[:min(length, len(data))], length // without a short frame's padding
	p.skip(header)
	return source.Is4() || p.skipExtensions()
}

func (p *Packet) skip(n int) {
	p.Payload, p.Length = p.Payload[min(n, len(p.Payload)):], p.Length-n
}

// skipExtensions stops after a fragment header, since the fragments' offsets count from there.
func (p *Packet) skipExtensions() bool {
	const unit = 8
	for len(p.Payload) >= unit && !p.Fragment {
		extension, size := p.Payload, unit
		switch p.Protocol {
		case layers.IPProtocolIPv6HopByHop, layers.IPProtocolIPv6Destination:
			size += unit * int(extension[1])
		case layers.IPProtocolIPv6Routing:
			size += unit * int(extension[1])
			p.routeTo(extension[:min(size, len(extension))])
		case layers.IPProtocolAH:
			size += 4 * int(extension[1])
		case layers.IPProtocolIPv6Fragment:
			p.Fragment, p.More, p.Offset = true, extension[3]&1 != 0, binary.BigEndian.Uint16(extension[2:])&^7
			p.ID = binary.BigEndian.Uint16(extension[6:])
		default:
			return true
		}
		p.Protocol = layers.IPProtocol(extension[0])
		p.skip(size)
	}
	return p.Length >= 0
}

// routeTo takes the destination from a routing header. Checksums cover the final one, and it is the same at each hop.
func (p *Packet) routeTo(routing []byte) {
	const listAt, addressSize, mobile, segmentRouting = 8, 16, 2, 4
	kind, left, list := routing[2], routing[3], routing[listAt:]
	switch {
	case left == 0 || len(list) < addressSize:
	case kind == segmentRouting:
		p.Destination = netip.AddrPortFrom(netip.AddrFrom16([addressSize]byte(list)), 0)
	case kind == 0 || kind == mobile:
		p.Destination = netip.AddrPortFrom(netip.AddrFrom16([addressSize]byte(list[len(list)-addressSize:])), 0)
	}
}

// decodeTransport moves a TCP or UDP header from Payload to Header.
func (p *Packet) decodeTransport() bool {
	be, data := binary.BigEndian, p.Payload
	size := UDPHeaderSize
	switch {
	case p.Offset > 0:
		return p.Protocol == UDP
	case p.Protocol == TCP && len(data) >= tcpHeaderSize:
		size = 4 * int(data[12]>>4)
		if size < tcpHeaderSize || size > p.Length {
			return false
		}
		p.Seq, p.Ack, p.Flags = be.Uint32(data[4:]), be.Uint32(data[8:]), Flags(data[13])
	case p.Protocol != UDP || len(data) < UDPHeaderSize:
		return false
	}
	p.Source = netip.AddrPortFrom(p.Source.Addr(), be.Uint16(data))
	p.Destination = netip.AddrPortFrom(p.Destination.Addr(), be.Uint16(data[2:]))
	p.Header = data[:min(size, len(data))]
	p.skip(size)
	return true
}
