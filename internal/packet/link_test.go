package packet_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/layers"

	"wireproof/internal/packet"
	"wireproof/internal/packet/packettest"
)

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

const (
	macs = "020000000001 020000000002"
	// outerIP has no length, as after an offload, and its protocol is left to fill in.
	outerIP = macs + "0800 45000000 00000000 40PP0000 c6336401 c6336402"
)

func within(protocol string) string { return strings.Replace(outerIP, "PP", protocol, 1) }

var segment = packettest.Packet{
	Flow: packettest.Flow(packet.TCP, "10.0.0.1:1", "10.0.0.2:2"), Payload: bytes.Repeat([]byte("payload "), 10),
}

func TestEncapsulations(t *testing.T) {
	const ethernet = layers.LinkTypeEthernet
	pktap := "6c000000 01000000 01000000" + strings.Repeat("00", 96) + macs + "0800"
	for name, c := range map[string]struct {
		link    layers.LinkType
		headers string
	}{
		"MPLS in a VLAN":      {ethernet, macs + "8100 0005 8847 00010040 00020140"},
		"PPPoE":               {ethernet, macs + "8864 11000001007a 0021"},
		"ERSPAN II":           {ethernet, within("2f") + "100088be 00000001 1000000100000000" + macs + "0800"},
		"ERSPAN III":          {ethernet, within("2f") + "000022eb 200000010000000000000000" + macs + "0800"},
		"ERSPAN III and more": {ethernet, within("2f") + "000022eb 200000010000000000000801 0000000000000000"},
		"IP in IP":            {ethernet, within("04")},
		"Geneve":              {ethernet, within("11") + "c35017c1 00000000 0000655800002a00" + macs + "0800"},
		"GTP":                 {ethernet, within("11") + "08680868 00000000 30ff007800000001"},
		"NFLOG":               {packet.LinkTypeNFLOG, "02000000 05000a00 00000000 7c000900"},
		"big-endian NFLOG":    {packet.LinkTypeNFLOG, "02000000 0005000a 00000000 007c0009"},
		"PKTAP":               {packet.LinkTypePKTAP, pktap},
		"PKTAP as on macOS":   {layers.LinkTypeApplePKTAP, pktap},
		"loopback":            {layers.LinkTypeNull, "02000000"},
		"IPv4":                {layers.LinkTypeIPv4, ""},
		"Wi-Fi": {
			layers.LinkTypeIEEE80211Radio, "00000800 00000000 08010000" + macs + "020000000003 0000 aaaa03000000 0800",
		},
	} {
		frame := append(unhex(t, c.headers), segment.IP(t)...)
		for _, cut := range []int{0, 30} {
			var p packet.Packet
			p.Decode(c.link, frame[:len(frame)-cut], cut)
			inPlace := len(p.Payload) > 0 && &p.Payload[0] == &frame[len(frame)-len(segment.Payload)]
			if p.Flow != segment.Flow || p.Other != "" || !inPlace || len(p.Payload)+cut != len(segment.Payload) {
				t.Errorf("%s, less %d bytes: %+v", name, cut, p)
			}
		}
		for n := range frame {
			new(packet.Packet).Decode(c.link, frame[:n:n], 0) // no frame is too short
		}
	}
}

func TestWhatIsLeftIsNamed(t *testing.T) {
	for _, c := range []struct {
		link        layers.LinkType
		frame, want string
		hasPayload  bool
	}{
		{1, macs + "0806 0001080006040001" + strings.Repeat("00", 38), "ARP", false},
		{1, within("32") + "0000000100000001 aabbccdd", "IPSecESP", true},
		{1, within("fd") + "aabbccdd", "IP protocol 253", true},
		{1, within("06") + "aabbccdd", "a broken TCP header", true},
		{1, macs + "8100 0005 88b5 aabbccdd", "unknown content of EtherType 0x88b5", true},
		{1, macs + "8847 00020140 00000000", "unknown content of MPLS", true},
		{147, "aabbccdd", "unknown content of link type 147", true},
	} {
		var p packet.Packet
		if p.Decode(c.link, unhex(t, c.frame), 0); p.Other != c.want || len(p.Payload) > 0 != c.hasPayload {
			t.Errorf("got %q with %d bytes, want %q", p.Other, len(p.Payload), c.want)
		}
	}
}

var flow6 = packettest.Flow(packet.TCP, "[2001:db8::1]:1", "[2001:db8::2]:2")

// extended puts an extension header into an IPv6 packet, and leaves its length zero.
func extended(ip []byte, kind layers.IPProtocol, extension []byte) []byte {
	data := slices.Concat(ip[:40], extension, ip[40:])
	data[4], data[5], data[6] = 0, 0, byte(kind)
	return data
}

func TestBigTCP(t *testing.T) {
	const size = 150_000
	ip := append(packettest.Packet{Flow: flow6, Seq: 9}.IP(t), make([]byte, size)...)
	jumbo := binary.BigEndian.AppendUint32(unhex(t, "0600 c204"), 8+20+size)
	data := extended(ip, layers.IPProtocolIPv6HopByHop, jumbo)
	for _, cut := range []int{0, size - 100} {
		var live, filed packet.Packet
		ok := live.DecodeIP(data[:len(data)-cut], cut)
		cooked := unhex(t, "000000010006 0000000000000000 86dd")
		filed.Decode(layers.LinkTypeLinuxSLL, append(cooked, data[:len(data)-cut]...), cut)
		for _, p := range []packet.Packet{live, filed} {
			if !ok || p.Flow != flow6 || p.Seq != 9 || p.Length != size || len(p.Payload) != size-cut {
				t.Errorf("less %d bytes: flow %v, %d of %d bytes", cut, p.Flow, len(p.Payload), p.Length)
			}
		}
	}
}

func TestARoutingHeaderHoldsTheDestination(t *testing.T) {
	ip := packettest.Packet{Flow: flow6, Payload: []byte("hello")}.IP(t)
	data := extended(ip, layers.IPProtocolIPv6Routing, slices.Concat(unhex(t, "06020401 00000000"), ip[24:40]))
	data[39] = 0x77 // the next hop
	var p packet.Packet
	if !p.DecodeIP(data, 0) || p.Flow != flow6 || p.Checksum() != packet.Right {
		t.Errorf("flow %v, checksum %v", p.Flow, p.Checksum())
	}
}

func TestPlainPacketsNeedNoAllocation(t *testing.T) {
	ip := segment.IP(t)
	frame := append(unhex(t, macs+"0800"), ip...)
	var p packet.Packet
	allocations := testing.AllocsPerRun(10, func() {
		p.DecodeIP(ip, 0)
		p.Decode(layers.LinkTypeEthernet, frame, 0)
	})
	if allocations > 0 || p.Flow != segment.Flow {
		t.Errorf("%v allocations for %+v", allocations, p)
	}
}

func BenchmarkDecodeIP(b *testing.B) {
	ip := segment.IP(b)
	var p packet.Packet
	for b.Loop() {
		p.DecodeIP(ip, 0)
	}
}
