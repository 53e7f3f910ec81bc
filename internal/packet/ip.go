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
	udpHeaderSize  = 8
)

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
		p.Fragment, p.Offset = fragment&0x3fff != 0, fragment<<3
		source, destination = netip.AddrFrom4([4]byte(data[12:])), netip.AddrFrom4([4]byte(data[16:]))
	case version == 6 && len(data) >= ipv6HeaderSize:
		header, length = ipv6HeaderSize, int(be.Uint16(data[4:]))
		if length > 0 {
			length += header
		}
		p.TTL, p.Protocol = data[7], layers.IPProtocol(data[6])
		source, destination = netip.AddrFrom16([16]byte(data[8:])), netip.AddrFrom16([16]byte(data[24:]))
	}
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

func (p *Packet) skipExtensions() bool {
	const unit = 8
	for len(p.Payload) >= unit && p.Offset == 0 {
		extension, size := p.Payload, unit
		switch p.Protocol {
		case layers.IPProtocolIPv6HopByHop, layers.IPProtocolIPv6Routing, layers.IPProtocolIPv6Destination:
			size += unit * int(extension[1])
		case layers.IPProtocolIPv6Fragment:
			p.Fragment, p.Offset = true, binary.BigEndian.Uint16(extension[2:])&^7
			p.ID = binary.BigEndian.Uint16(extension[6:])
		default:
			return true
		}
		p.Protocol = layers.IPProtocol(extension[0])
		p.skip(size)
	}
	return p.Length >= 0
}

// decodeTransport moves a TCP or UDP header from Payload to Header.
func (p *Packet) decodeTransport() bool {
	be, data := binary.BigEndian, p.Payload
	size := udpHeaderSize
	switch {
	case p.Offset > 0:
		return p.Protocol == UDP
	case p.Protocol == TCP && len(data) >= tcpHeaderSize:
		size = 4 * int(data[12]>>4)
		if size < tcpHeaderSize || size > p.Length {
			return false
		}
		p.Seq, p.Ack, p.Flags = be.Uint32(data[4:]), be.Uint32(data[8:]), Flags(data[13])
	case p.Protocol != UDP || len(data) < udpHeaderSize:
		return false
	}
	p.Source = netip.AddrPortFrom(p.Source.Addr(), be.Uint16(data))
	p.Destination = netip.AddrPortFrom(p.Destination.Addr(), be.Uint16(data[2:]))
	p.Header = data[:min(size, len(data))]
	p.skip(size)
	return true
}
