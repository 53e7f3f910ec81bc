package packet_test

import (
	"encoding/binary"
	"testing"

	"wireproof/internal/packet"
	"wireproof/internal/packet/packettest"
)

func TestChecksum(t *testing.T) {
	const fieldAt, pseudoHeaderSum = 36, 0x0a00 + 1 + 0x0a00 + 2 + 6 + 25
	sent := packettest.Packet{Flow: packettest.Flow(packet.TCP, "10.0.0.1:1", "10.0.0.2:2"), Payload: []byte("hello")}
	withField := func(value uint16) []byte {
		data := sent.IP(t)
		binary.BigEndian.PutUint16(data[fieldAt:], value)
		return data
	}
	noLength := sent.IP(t)
	clear(noLength[2:4])
	for name, c := range map[string]struct {
		data []byte
		cut  int
		want packet.Checksum
	}{
		"as sent":              {sent.IP(t), 0, packet.Right},
		"an offload's length":  {noLength, 0, packet.Right},
		"a flipped bit":        {sent.Flipped(2).IP(t), 0, packet.Wrong},
		"zero":                 {withField(0), 0, packet.Unfinished},
		"left for the NIC":     {withField(pseudoHeaderSum), 0, packet.Unfinished},
		"cut by a snap length": {sent.IP(t)[:42], 3, packet.Unfinished},
	} {
		var p packet.Packet
		if !p.DecodeIP(c.data, c.cut) || p.Length != len(sent.Payload) || p.Checksum() != c.want {
			t.Errorf("%s: length %d and checksum %v, want %v", name, p.Length, p.Checksum(), c.want)
		}
	}
}
