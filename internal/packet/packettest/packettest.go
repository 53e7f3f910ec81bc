// Package packettest builds packets and capture files for tests.
package packettest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"wireproof/internal/packet"
)

// Packet describes a TCP segment, a UDP datagram, or the payload of another IP protocol.
type Packet struct {
	packet.Flow
	At       time.Duration
	TTL      uint8
	ID       uint16
	Seq, Ack uint32
	Flags    packet.Flags
	// Timestamp is left out if it is zero.
	Timestamp uint32
	Payload   []byte
	// Summed, if set, is the payload that the checksum was made for.
	Summed []byte
}

// Flow makes a flow between two addresses with ports.
func Flow(protocol layers.IPProtocol, source, destination string) packet.Flow {
	return packet.Flow{
		Protocol: protocol, Source: netip.MustParseAddrPort(source), Destination: netip.MustParseAddrPort(destination),
	}
}

// Segments cuts data that begins at a sequence number into segments, 10 µs apart.
func Segments(flow packet.Flow, seq uint32, data []byte, size int) (packets []Packet) {
	for i, piece := range slices.Collect(slices.Chunk(data, size)) {
		packets = append(packets, Packet{
			Flow: flow, At: time.Duration(i) * 10 * time.Microsecond, Seq: seq + uint32(i*size), Ack: 7,
			Flags: packet.ACK | packet.PSH, Payload: piece,
		})
	}
	return packets
}

// Flipped returns p with one bit of its payload flipped, and its checksum as it was.
func (p Packet) Flipped(at int) Packet {
	p.Summed, p.Payload = p.Payload, slices.Clone(p.Payload)
	p.Payload[at] ^= 0x10
	return p
}

type network interface {
	gopacket.NetworkLayer
	gopacket.SerializableLayer
}

type transport interface {
	gopacket.SerializableLayer
	SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
}

// IP returns p as an IP packet.
func (p Packet) IP(t testing.TB) []byte {
	t.Helper()
	source, destination := net.IP(p.Source.Addr().AsSlice()), net.IP(p.Destination.Addr().AsSlice())
	ttl := cmp.Or(p.TTL, 64)
	var ip network = &layers.IPv6{Version: 6, HopLimit: ttl, NextHeader: p.Protocol, SrcIP: source, DstIP: destination}
	if p.Source.Addr().Is4() {
		ip = &layers.IPv4{Version: 4, TTL: ttl, Id: p.ID, Protocol: p.Protocol, SrcIP: source, DstIP: destination}
	}
	from, to := p.Source.Port(), p.Destination.Port()
	var header transport = &layers.UDP{SrcPort: layers.UDPPort(from), DstPort: layers.UDPPort(to)}
	if p.Protocol == packet.TCP {
		var options []layers.TCPOption
		if p.Timestamp != 0 {
			value := binary.BigEndian.AppendUint64(nil, uint64(p.Timestamp)<<32)
			options = []layers.TCPOption{{OptionType: layers.TCPOptionKindTimestamps, OptionData: value}}
		}
		header = &layers.TCP{
			Options: options,
			SrcPort: layers.TCPPort(from), DstPort: layers.TCPPort(to), Seq: p.Seq, Ack: p.Ack, Window: 1000,
			SYN: p.Flags.Has(packet.SYN), FIN: p.Flags.Has(packet.FIN), RST: p.Flags.Has(packet.RST),
			ACK: p.Flags.Has(packet.ACK), PSH: p.Flags.Has(packet.PSH),
		}
	}
	summed := p.Payload
	if p.Summed != nil {
		summed = p.Summed
	}
	buffer := gopacket.NewSerializeBuffer()
	options := gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
	must(t, header.SetNetworkLayerForChecksum(ip))
	stack := []gopacket.SerializableLayer{ip, header, gopacket.Payload(summed)}
	if p.Protocol != packet.TCP && p.Protocol != packet.UDP {
		stack = slices.Delete(stack, 1, 2)
	}
	must(t, gopacket.SerializeLayers(buffer, options, stack...))
	data := buffer.Bytes()
	copy(data[len(data)-len(p.Payload):], p.Payload)
	return data
}

// File says how packets were captured. The zero value is a pcap file of Ethernet frames.
type File struct {
	Link        layers.LinkType
	VLAN, VXLAN bool
	Pcapng      bool
	Snap        int
	// FragmentSize, a multiple of 8, splits each IP payload. FirstFragments leaves out the rest, as a port filter does.
	FragmentSize   int
	FirstFragments bool
	// Clock is how far the capture's clock is ahead.
	Clock time.Duration
}

// fragments returns the IP packets that carry p.
func (f File) fragments(t testing.TB, p Packet) (packets [][]byte) {
	t.Helper()
	ip, be := p.IP(t), binary.BigEndian
	if f.FragmentSize == 0 {
		return [][]byte{ip}
	}
	header := ip[:40]
	if p.Source.Addr().Is4() {
		header = ip[:20]
	}
	for at, rest := 0, ip[len(header):]; at < len(rest) && (at == 0 || !f.FirstFragments); at += f.FragmentSize {
		piece, more := rest[at:min(at+f.FragmentSize, len(rest))], 0
		if at+len(piece) < len(rest) {
			more = 1
		}
		data := slices.Clone(header)
		if p.Source.Addr().Is4() {
			be.PutUint16(data[2:], uint16(len(header)+len(piece)))
			be.PutUint16(data[6:], uint16(more<<13|at/8))
		} else {
			be.PutUint16(data[4:], uint16(8+len(piece)))
			data[6] = byte(layers.IPProtocolIPv6Fragment)
			data = be.AppendUint32(be.AppendUint16(append(data, byte(p.Protocol), 0), uint16(at|more)), uint32(p.ID))
		}
		packets = append(packets, append(data, piece...))
	}
	return packets
}

func (f File) frame(t testing.TB, p Packet, data []byte) []byte {
	t.Helper()
	kind := []byte{0x86, 0xdd}
	if p.Source.Addr().Is4() {
		kind = []byte{0x08, 0x00}
	}
	addresses := make([]byte, 12)
	if f.VXLAN {
		tunnel := Packet{Flow: Flow(packet.UDP, "198.51.100.1:50000", "198.51.100.2:4789")}
		tunnel.Payload = slices.Concat([]byte{8, 0, 0, 0, 0, 0, 42, 0}, addresses, kind, data)
		data, kind = tunnel.IP(t), []byte{0x08, 0x00}
	}
	switch f.Link {
	case layers.LinkTypeRaw:
		return data
	case layers.LinkTypeLinuxSLL:
		return slices.Concat([]byte{0, 0, 0, 1, 0, 6}, make([]byte, 8), kind, data)
	case layers.LinkTypeLinuxSLL2:
		return slices.Concat(kind, binary.BigEndian.AppendUint64(nil, 1), []byte{0, 6}, make([]byte, 8), data)
	}
	if f.VLAN {
		kind = append([]byte{0x81, 0x00, 0, 5}, kind...)
	}
	frame := slices.Concat(addresses, kind, data)
	return append(frame, bytes.Repeat([]byte{0xee}, max(60-len(frame), 0))...)
}

// Bytes returns a capture of the packets. In pcapng, every third has a comment.
func (f File) Bytes(t testing.TB, packets []Packet) []byte {
	t.Helper()
	var out bytes.Buffer
	link, snap := cmp.Or(f.Link, layers.LinkTypeEthernet), cmp.Or(f.Snap, 262144)
	old := pcapgo.NewWriterNanos(&out)
	var next *pcapgo.NgWriter
	var err error
	if f.Pcapng {
		next, err = pcapgo.NewNgWriter(&out, link)
	} else {
		err = old.WriteFileHeader(uint32(snap), link)
	}
	must(t, err)
	var frames [][]byte
	var times []time.Duration
	for _, p := range packets {
		for _, ip := range f.fragments(t, p) {
			frames, times = append(frames, f.frame(t, p, ip)), append(times, p.At+f.Clock)
		}
	}
	for i, frame := range frames {
		info := gopacket.CaptureInfo{
			Timestamp: time.Unix(1e9, 0).Add(times[i]), Length: len(frame), CaptureLength: min(len(frame), snap),
		}
		if !f.Pcapng {
			must(t, old.WritePacket(info, frame[:info.CaptureLength]))
			continue
		}
		var options pcapgo.NgPacketOptions
		if i%3 == 0 {
			options.Comments = []string{"a comment"}
		}
		must(t, next.WritePacketWithOptions(info, frame[:info.CaptureLength], options))
	}
	if f.Pcapng {
		must(t, next.Flush())
	}
	return out.Bytes()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
