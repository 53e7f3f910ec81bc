package packet

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// The link types and the EtherType that gopacket lacks.
const (
	LinkTypeNFLOG layers.LinkType = 239
	LinkTypePKTAP layers.LinkType = 258

	oldRaw, openBSDRaw layers.LinkType     = 12, 14
	etherTypeERSPANIII layers.EthernetType = 0x22eb
)

// registerHeaders adds them to gopacket's tables. Its own PKTAP decoder exists only on macOS, and for one version.
var registerHeaders = sync.OnceFunc(func() {
	links := &layers.LinkTypeMetadata
	for _, raw := range []layers.LinkType{layers.LinkTypeIPv4, layers.LinkTypeIPv6, oldRaw, openBSDRaw} {
		links[raw] = links[layers.LinkTypeRaw]
	}
	links[layers.LinkTypePPP_HDLC] = links[layers.LinkTypePPP]
	links[layers.LinkTypePPPEthernet] = layers.EthernetTypeMetadata[layers.EthernetTypePPPoESession]
	links[LinkTypeNFLOG].DecodeWith = header(nflog)
	links[LinkTypePKTAP].DecodeWith = header(pktap)
	links[layers.LinkTypeApplePKTAP].DecodeWith = header(pktap)

	const firstUnreserved = 2000
	erspan := gopacket.RegisterLayerType(firstUnreserved,
		gopacket.LayerTypeMetadata{Name: "ERSPAN III", Decoder: header(erspanIII)})
	layers.EthernetTypeMetadata[etherTypeERSPANIII] = layers.EnumMetadata{DecodeWith: erspan, LayerType: erspan}
})

// header returns the size of a header, and the decoder of what follows. It gets at least minHeader bytes.
type header func(data []byte) (size int, next gopacket.Decoder)

const minHeader = 12

// Decode implements gopacket.Decoder.
func (h header) Decode(data []byte, builder gopacket.PacketBuilder) error {
	if len(data) >= minHeader {
		if size, next := h(data); size > 0 && size < len(data) {
			return next.Decode(data[size:], builder)
		}
	}
	return errors.New("the header is cut short")
}

// nflog passes over Linux's attributes, up to the one that holds the packet.
func nflog(data []byte) (int, gopacket.Decoder) {
	const attributeHeader, payloadAttribute = 4, 9
	for at := 4; at+attributeHeader <= len(data); {
		var order binary.ByteOrder = binary.LittleEndian
		if data[at+2] == 0 { // the type is a small number, in the byte order of the capturing host
			order = binary.BigEndian
		}
		if order.Uint16(data[at+2:]) == payloadAttribute {
			return at + attributeHeader, layers.LinkTypeRaw
		}
		at += max(int(order.Uint16(data[at:])+3)&^3, attributeHeader)
	}
	return 0, nil
}

func pktap(data []byte) (int, gopacket.Decoder) {
	return int(binary.LittleEndian.Uint32(data)), layers.LinkType(binary.LittleEndian.Uint32(data[8:]))
}

func erspanIII(data []byte) (int, gopacket.Decoder) {
	const subheaderSize, ipFrame = 8, 2
	size := minHeader + subheaderSize*int(data[11]&1)
	if data[10]>>2&0x1f == ipFrame {
		return size, layers.LinkTypeRaw
	}
	return size, layers.LinkTypeEthernet
}
