package packet

import (
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// Decoder takes frames apart without allocating. The zero value is ready, for one goroutine.
type Decoder struct {
	ethernet layers.Ethernet
	vlan     layers.Dot1Q
	cooked   layers.LinuxSLL
	cooked2  layers.LinuxSLL2
	loopback layers.Loopback
	vxlan    layers.VXLAN
	geneve   layers.Geneve
	gre      layers.GRE
	erspan   layers.ERSPANII
}

// wrapper is a header in front of IP.
type wrapper interface {
	DecodeFromBytes([]byte, gopacket.DecodeFeedback) error
	NextLayerType() gopacket.LayerType
	LayerPayload() []byte
}

// maxLayers is more than any real nest of tags and tunnels.
const maxLayers = 16

// The UDP ports of tunnels. Linux chose its port for VXLAN before there was a standard one.
const (
	vxlanPort      = 4789
	linuxVXLANPort = 8472
	genevePort     = 6081
)

// Reads says whether frames of a link type can be decoded.
func Reads(link layers.LinkType) bool { return firstLayer(link) != gopacket.LayerTypeZero }

func firstLayer(link layers.LinkType) gopacket.LayerType {
	const oldRaw, openBSDRaw = 12, 14
	switch link {
	case layers.LinkTypeEthernet:
		return layers.LayerTypeEthernet
	case layers.LinkTypeLinuxSLL:
		return layers.LayerTypeLinuxSLL
	case layers.LinkTypeLinuxSLL2:
		return layers.LayerTypeLinuxSLL2
	case layers.LinkTypeNull, layers.LinkTypeLoop:
		return layers.LayerTypeLoopback
	case layers.LinkTypeRaw, layers.LinkTypeIPv4, layers.LinkTypeIPv6, oldRaw, openBSDRaw:
		return layers.LayerTypeIPv4 // the version field decides
	}
	return gopacket.LayerTypeZero
}

// Decode finds the packet in a frame, of which the capture cut off some bytes.
// It reports whether there is one.
func (d *Decoder) Decode(p *Packet, link layers.LinkType, frame []byte, cut int) bool {
	*p = Packet{}
	return d.decode(p, firstLayer(link), frame, cut, maxLayers)
}

// DecodeIP decodes a whole IP packet, and looks into no tunnel.
func (p *Packet) DecodeIP(data []byte, cut int) bool {
	*p = Packet{}
	return p.decodeIP(data, cut) && p.decodeTransport()
}

func (d *Decoder) decode(p *Packet, layer gopacket.LayerType, data []byte, cut, depth int) bool {
	if depth == 0 {
		return false
	}
	if layer != layers.LayerTypeIPv4 && layer != layers.LayerTypeIPv6 {
		header, next := d.unwrap(layer, data)
		return header != nil && d.decode(p, next, header.LayerPayload(), cut, depth-1)
	}
	if !p.decodeIP(data, cut) {
		return false
	}
	carried := p.decodeTransport()
	if tunnel := p.tunnel(); tunnel != gopacket.LayerTypeZero {
		d.vxlan.VNI, d.geneve.VNI = 0, 0
		inner := Packet{OuterTTL: p.TTL}
		if d.decode(&inner, tunnel, p.Payload, p.Length-len(p.Payload), depth-1) {
			inner.VNI = max(d.vxlan.VNI, d.geneve.VNI)
			*p = inner
			return true
		}
	}
	return carried
}

// unwrap decodes a header and says what follows it. It returns nil for what it cannot read.
func (d *Decoder) unwrap(layer gopacket.LayerType, data []byte) (wrapper, gopacket.LayerType) {
	var header wrapper
	switch layer {
	case layers.LayerTypeEthernet:
		header = &d.ethernet
	case layers.LayerTypeDot1Q:
		header = &d.vlan
	case layers.LayerTypeLinuxSLL:
		header = &d.cooked
	case layers.LayerTypeLinuxSLL2:
		header = &d.cooked2
	case layers.LayerTypeLoopback:
		header = &d.loopback
	case layers.LayerTypeVXLAN:
		header = &d.vxlan
	case layers.LayerTypeGeneve:
		header = &d.geneve
	case layers.LayerTypeGRE:
		header = &d.gre
	case layers.LayerTypeERSPANII:
		header = &d.erspan
	}
	if header == nil || header.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
		return nil, gopacket.LayerTypeZero
	}
	return header, header.NextLayerType()
}

// tunnel says what p's payload begins with, if p may be a tunnel's packet.
func (p *Packet) tunnel() gopacket.LayerType {
	port := p.Destination.Port()
	switch {
	case p.Offset > 0 || p.Protocol == TCP:
	case p.Protocol == UDP && (port == vxlanPort || port == linuxVXLANPort):
		return layers.LayerTypeVXLAN
	case p.Protocol == UDP && port == genevePort:
		return layers.LayerTypeGeneve
	case p.Protocol == layers.IPProtocolGRE:
		return layers.LayerTypeGRE
	case p.Protocol == layers.IPProtocolIPv4 || p.Protocol == layers.IPProtocolIPv6:
		return layers.LayerTypeIPv4
	}
	return gopacket.LayerTypeZero
}
