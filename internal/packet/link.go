package packet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// Decode finds the innermost packet in a frame, of which the capture cut off some bytes.
// It stops at an IP fragment, which Open takes further once it is joined.
func (p *Packet) Decode(link layers.LinkType, frame []byte, cut int) {
	*p = Packet{}
	ip, plain := plainIP(link, frame)
	var decoded gopacket.Packet
	if !plain {
		ip, decoded = findIP(link, frame, cut)
	}
	if p.decodeIP(ip, cut) {
		p.Open()
		return
	}
	*p = Packet{Other: "a broken IP header", Payload: frame, Length: len(frame) + cut}
	if ip == nil {
		p.name(link, decoded)
	}
}

// DecodeIP decodes a TCP or UDP packet without allocating, and looks into no tunnel.
func (p *Packet) DecodeIP(data []byte, cut int) bool {
	*p = Packet{}
	return p.decodeIP(data, cut) && p.decodeTransport()
}

// plainIP returns the IP packet of the most common frames, without gopacket's allocations.
func plainIP(link layers.LinkType, frame []byte) (ip []byte, ok bool) {
	const typeAt, size = 12, 14
	if link != layers.LinkTypeEthernet || len(frame) < size {
		return frame, link == layers.LinkTypeRaw
	}
	kind := layers.EthernetType(binary.BigEndian.Uint16(frame[typeAt:]))
	return frame[size:], kind == layers.EthernetTypeIPv4 || kind == layers.EthernetTypeIPv6
}

// findIP has gopacket decode data as far as the first IP header, and returns data from there on, or nil.
func findIP(first gopacket.Decoder, data []byte, cut int) ([]byte, gopacket.Packet) {
	registerHeaders()
	whole := data
	if cut > 0 {
		whole = slices.Concat(data, make([]byte, min(cut, 1<<16))) // PPPoE's decoder refuses a frame that was cut
	}
	decoded := gopacket.NewPacket(whole, first, gopacket.DecodeOptions{Lazy: true, NoCopy: true})
	if ip := decoded.NetworkLayer(); ip != nil && len(ip.LayerContents()) >= ipv4HeaderSize {
		// Some decoders copy the frame, so the header is found by its bytes.
		if at := bytes.Index(data, ip.LayerContents()[:ipv4HeaderSize]); at >= 0 {
			return data[at:], decoded
		}
	}
	return nil, decoded
}

// name says what a frame without IP holds. One that gopacket understands to its end, such as ARP, has no payload.
func (p *Packet) name(link layers.LinkType, decoded gopacket.Packet) {
	p.Other = fmt.Sprintf("link type %d", link)
	unread := true
	for _, layer := range decoded.Layers() {
		switch kind := layer.LayerType(); kind {
		case gopacket.LayerTypePayload:
			unread = false
		case gopacket.LayerTypeDecodeFailure:
			unread = true
		default:
			p.Other, unread = kind.String(), len(layer.LayerPayload()) > 0 || kind == layers.LayerTypeDot11WEP
		}
		switch layer := layer.(type) {
		case *layers.Ethernet:
			p.Other = fmt.Sprintf("EtherType %#04x", uint16(layer.EthernetType))
		case *layers.Dot1Q:
			p.Other = fmt.Sprintf("EtherType %#04x", uint16(layer.Type))
		}
	}
	if unread {
		p.Other = "unknown content of " + p.Other
	} else {
		p.Payload, p.Length = nil, 0
	}
}

// Open decodes the payload of an IP packet that is no fragment, through any tunnels.
func (p *Packet) Open() {
	const maxTunnels = 8
	for depth := 0; !p.Fragment; depth++ {
		carried := p.skipExtensions() && p.decodeTransport()
		if tunnel, vni := p.tunnel(); tunnel != nil && depth < maxTunnels {
			inner, cut := Packet{OuterTTL: p.TTL, VNI: vni}, p.Length-len(p.Payload)
			if ip, _ := findIP(tunnel, p.Payload, cut); inner.decodeIP(ip, cut) {
				*p = inner
				continue
			}
		}
		if !carried {
			p.nameProtocol()
		}
		return
	}
}

func (p *Packet) nameProtocol() {
	const icmpHeaderSize = 8
	switch {
	case p.Protocol == TCP || p.Protocol == UDP:
		p.Other = "a broken " + p.Protocol.String() + " header"
	case layers.IPProtocolMetadata[p.Protocol].Name == "":
		p.Other = fmt.Sprintf("IP protocol %d", p.Protocol)
	default:
		p.Other = p.Protocol.String()
	}
	if p.Protocol == layers.IPProtocolICMPv4 || p.Protocol == layers.IPProtocolICMPv6 {
		p.skip(min(icmpHeaderSize, p.Length)) // NAT rewrites it
	}
}

// The UDP ports of tunnels. Linux chose its port for VXLAN before there was a standard one.
const (
	gtpPort        = 2152
	vxlanPort      = 4789
	genevePort     = 6081
	mplsPort       = 6635
	linuxVXLANPort = 8472
)

// tunnel returns the decoder of p's payload and its network's identifier, if p may be a tunnel's packet.
func (p *Packet) tunnel() (first gopacket.Decoder, vni uint32) {
	const vniAt, leastHeader = 4, 8
	switch p.Protocol {
	case layers.IPProtocolIPv4, layers.IPProtocolIPv6, layers.IPProtocolGRE, layers.IPProtocolEtherIP,
		layers.IPProtocolMPLSInIP:
		return p.Protocol, 0
	}
	if p.Protocol != UDP || len(p.Payload) < leastHeader {
		return nil, 0
	}
	vni = binary.BigEndian.Uint32(p.Payload[vniAt:]) >> 8
	switch p.Destination.Port() {
	case vxlanPort, linuxVXLANPort:
		return layers.LayerTypeVXLAN, vni
	case genevePort:
		return layers.LayerTypeGeneve, vni
	case gtpPort:
		return layers.LayerTypeGTPv1U, 0
	case mplsPort:
		return layers.LayerTypeMPLS, 0
	}
	return nil, 0
}
