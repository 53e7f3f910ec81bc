package pcap_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket/layers"

	"wireproof/internal/packet"
	"wireproof/internal/packet/packettest"
	"wireproof/mirror/align"
	"wireproof/mirror/pcap"
)

type (
	file   = packettest.File
	frames = []packettest.Packet
)

var (
	inside  = packettest.Flow(packet.TCP, "10.0.0.1:40000", "192.0.2.2:80")
	outside = packettest.Flow(packet.TCP, "203.0.113.9:61000", "10.9.9.9:8080")
	inside6 = packettest.Flow(packet.TCP, "[2001:db8::1]:40000", "[2001:db8::2]:80")
	udp     = packettest.Flow(packet.UDP, "10.0.0.1:40000", "192.0.2.2:53")
)

func random(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// compare returns a line for each damaged packet: "original's file and number > its own, first changed byte".
func compare(captures ...[]byte) (found []string, bases []pcap.Basis, err error) {
	var inputs []pcap.Input
	for i, content := range captures {
		inputs = append(inputs, pcap.Input{Name: string(rune('a' + i)), Content: bytes.NewReader(content)})
	}
	_, err = pcap.Compare(inputs, func(d *pcap.Damage) error {
		at := align.CommonPrefix(d.Original, d.Changed)
		found = append(found,
			fmt.Sprintf("%s%d>%s%d@%d", d.Sent.File, d.Sent.Number, d.Received.File, d.Received.Number, at))
		bases = append(bases, d.Basis)
		return nil
	})
	return found, bases, err
}

func expect(t *testing.T, want string, basis pcap.Basis, captures ...[]byte) {
	t.Helper()
	found, bases, err := compare(captures...)
	if got := strings.Join(found, " "); err != nil || got != want || len(bases) > 0 && bases[0] != basis {
		t.Errorf("found %.99q by %v (error %v), want %q by %v", got, bases[:min(len(bases), 1)], err, want, basis)
	}
}

func afterHop(packets frames) frames {
	packets = slices.Clone(packets)
	for i := range packets {
		packets[i].TTL = 60
	}
	return packets
}

func TestTwoCaptures(t *testing.T) {
	const start = 1<<32 - 30_000 // the sequence numbers wrap
	data := random(1, 100_000)
	for name, c := range map[string]struct {
		from, to packet.Flow
		shift    uint32
		up, down file
	}{
		"plain":         {from: inside, to: inside},
		"IPv6 and VLAN": {from: inside6, to: inside6, up: file{VLAN: true}, down: file{Link: layers.LinkTypeRaw}},
		"NAT": {
			from: inside, to: outside, up: file{Link: layers.LinkTypeLinuxSLL}, down: file{Pcapng: true},
		},
		"a small shift":  {from: inside, to: inside, shift: 777, down: file{Link: layers.LinkTypeLinuxSLL2}},
		"NAT and shift":  {from: inside, to: outside, shift: 3e9, down: file{Clock: -400 * time.Hour}},
		"VXLAN and snap": {from: inside, to: outside, up: file{Pcapng: true}, down: file{VXLAN: true, Snap: 700}},
	} {
		t.Run(name, func(t *testing.T) {
			sent := packettest.Segments(c.from, start, data, 14_001)
			sent = slices.Delete(sent, 5, 6)
			// The second capture starts late, and has other segments.
			received := afterHop(packettest.Segments(c.to, start+c.shift, data, 1000))[9:]
			up := c.up.Bytes(t, sent)
			expect(t, "", 0, up, c.down.Bytes(t, received))
			received[20] = received[20].Flipped(100)
			received[63] = received[63].Flipped(5) // this one has no original
			expect(t, "a3>b21@100", pcap.ByTTL, up, c.down.Bytes(t, received))
			expect(t, "b3>a21@100", pcap.ByTTL, c.down.Bytes(t, received), up)
		})
	}
}

func TestEveryPacketDamaged(t *testing.T) {
	data := random(2, 50_000)
	received := afterHop(packettest.Segments(outside, 9e8, data, 500))
	for i := range received {
		received[i] = received[i].Flipped(40)
	}
	found, _, err := compare(file{}.Bytes(t, packettest.Segments(inside, 5, data, 1448)), file{}.Bytes(t, received))
	if len(found) != len(received) || err != nil {
		t.Errorf("found %d of %d, error %v", len(found), len(received), err)
	}
}

// exchange is a connection as seen by a capture that is some way from the client, of a round trip of 10 ms.
func exchange(flow packet.Flow, isn uint32, begun, way time.Duration, request, reply []byte) frames {
	const trip = 10 * time.Millisecond
	back, data, answered := flow.Reverse(), packet.ACK|packet.PSH, isn+1+uint32(len(request))
	return frames{
		{Flow: flow, At: begun + way, Seq: isn, Flags: packet.SYN},
		{Flow: back, At: begun + trip - way, Seq: ^isn, Ack: isn + 1, Flags: packet.SYN | packet.ACK},
		{Flow: flow, At: begun + trip + way, Seq: isn + 1, Ack: ^isn + 1, Flags: data, Payload: request},
		{Flow: back, At: begun + 2*trip - way, Seq: ^isn + 1, Ack: answered, Flags: data, Payload: reply},
	}
}

func TestDirectionByTiming(t *testing.T) {
	client := exchange(inside, 100, 0, 0, random(3, 300), random(4, 900))
	server := exchange(inside, 100, 0, 4*time.Millisecond, random(3, 300), random(4, 900))
	beside := slices.Clone(client)
	server[2], client[3], beside[2] = server[2].Flipped(1), client[3].Flipped(2), beside[2].Flipped(1)
	expect(t, "a4>b4@2 b3>a3@1", pcap.ByTiming, file{Clock: -time.Hour}.Bytes(t, server), file{}.Bytes(t, client))
	expect(t, "a3>b3@1", pcap.ByFileOrder, file{}.Bytes(t, client[:3]), file{}.Bytes(t, beside[:3]))
}

// Each capture holds one connection that the other lacks, and all differ in a few bytes only.
func TestLookAlikeConnections(t *testing.T) {
	for name, shift := range map[string]uint32{"NAT": 0, "NAT and shift": 12345678} {
		t.Run(name, func(t *testing.T) {
			var up, down frames
			for i := range 100 {
				from := packettest.Flow(packet.TCP, fmt.Sprint("10.0.0.1:", 40000+i), "192.0.2.2:80")
				to := packettest.Flow(packet.TCP, fmt.Sprint("203.0.113.9:", 61000-i), "192.0.2.2:80")
				request := fmt.Appendf(nil, "GET /item/%04d HTTP/1.1\r\nHost: shop.example\r\nAccept: */*\r\n\r\n", i)
				reply := slices.Concat(request, random(5, 1200))
				isn, begun := uint32(i+1)*2654435761, time.Duration(i)*time.Millisecond
				if i < 99 {
					up = append(up, exchange(from, isn, begun, 0, request, reply)...)
				}
				if i > 0 {
					down = append(down, exchange(to, isn+shift, begun, time.Millisecond, request, reply)...)
				}
			}
			expect(t, "", 0, file{}.Bytes(t, up), file{}.Bytes(t, down))
			down[4*49+2] = down[4*49+2].Flipped(30)
			expect(t, "a203>b199@30", pcap.ByTiming, file{}.Bytes(t, up), file{}.Bytes(t, down))
		})
	}
}

func TestTheHandshakeMatchesAFlowThatChangedThroughout(t *testing.T) {
	reply := random(4, 900)
	up := file{}.Bytes(t, exchange(inside, 100, 0, 0, random(3, 300), reply))
	down := exchange(outside, 100, 0, 4*time.Millisecond, random(5, 300), reply)
	expect(t, "a3>b3@0", pcap.ByTiming, up, file{}.Bytes(t, down))
	other := exchange(outside, 200, 0, 4*time.Millisecond, random(5, 300), reply)
	expect(t, "", 0, up, file{}.Bytes(t, other))
}

// Timestamps show these to be two connections, which only a proxy could make one transfer.
func TestSameContentOnAnotherConnection(t *testing.T) {
	data := random(13, 9000)
	first, second := packettest.Segments(inside, 1, data, 1000), packettest.Segments(outside, 7e8, data, 1000)
	for i := range first {
		first[i].Timestamp, second[i].Timestamp = 100, 9e6
	}
	second[3] = second[3].Flipped(3)
	expect(t, "a4>b4@3", pcap.ByFileOrder, file{}.Bytes(t, first), file{}.Bytes(t, second))
	if found, _, err := compare(file{}.Bytes(t, first), file{Clock: time.Minute}.Bytes(t, second)); err == nil {
		t.Errorf("a later transfer was matched: %v", found)
	}
	shared := packettest.Segments(inside6, 1, random(14, 2000), 1000)
	expect(t, "", 0, file{}.Bytes(t, append(first, shared...)), file{}.Bytes(t, append(second, shared...)))
}

func TestOneCapture(t *testing.T) {
	data := random(6, 10_000)
	clean := packettest.Segments(inside, 1000, data, 1000)
	again := packettest.Segments(inside, 3500, data[2500:4500], 700)
	keepAlive := packettest.Packet{Flow: inside, Seq: 10_999, Flags: packet.ACK, Payload: []byte{^data[9999]}}
	reset := packettest.Packet{Flow: inside, Seq: 2000, Flags: packet.RST, Payload: []byte("go away")}
	reused := exchange(inside, 1500, time.Second, 0, random(7, 500), random(8, 500))
	expect(t, "", 0, file{}.Bytes(t, slices.Concat(clean, again, frames{keepAlive, reset}, reused)))

	expect(t, "a4>a11@9", pcap.ByChecksum, file{}.Bytes(t, append(slices.Clone(clean), clean[3].Flipped(9))))
	damaged := slices.Clone(clean)
	damaged[3] = damaged[3].Flipped(600)
	expect(t, "a12>a4@600", pcap.ByChecksum, file{}.Bytes(t, slices.Concat(damaged, again)))
	damaged[3].Summed = nil
	expect(t, "a11>a4@600", pcap.ByRetransmission, file{}.Bytes(t, append(damaged, clean[3])))
}

func TestDatagrams(t *testing.T) {
	for name, payload := range map[string]func(i int) []byte{
		"random":    func(i int) []byte { return random(byte(i), 200) },
		"a counter": func(i int) []byte { return append([]byte{0, byte(i)}, random(1, 198)...) },
	} {
		for _, withIDs := range []uint16{0, 1} {
			t.Run(fmt.Sprint(name, withIDs), func(t *testing.T) {
				var sent frames
				for i := range 50 {
					sent = append(sent, packettest.Packet{Flow: udp, ID: withIDs * uint16(i+1), Payload: payload(i)})
				}
				received := afterHop(sent)
				for i := range received {
					received[i].Flow = packettest.Flow(packet.UDP, "203.0.113.9:61000", "10.9.9.9:5353")
				}
				// The first capture misses a datagram, and the next is lost.
				sent, received = slices.Delete(sent, 40, 41), slices.Delete(received, 41, 42)
				received[3], received[4] = received[4], received[3]
				expect(t, "", 0, file{}.Bytes(t, sent), file{Snap: 150}.Bytes(t, received))
				received[10], received[11] = received[10].Flipped(0), received[11].Flipped(70)
				received[20] = received[20].Flipped(99)
				received[20].Summed = nil
				expect(t, "a11>b11@0 a12>b12@70 a21>b21@99", pcap.ByTTL, file{}.Bytes(t, sent),
					file{}.Bytes(t, received))
			})
		}
	}
}

func TestSplitDatagrams(t *testing.T) {
	data := random(9, 12_000)
	received := afterHop(packettest.Segments(udp, 0, data, 1200))
	received[4] = received[4].Flipped(8)
	expect(t, "a1>b5@8", pcap.ByTTL, file{}.Bytes(t, frames{{Flow: udp, Payload: data}}), file{}.Bytes(t, received))
}

func TestGzippedAndCutOff(t *testing.T) {
	sent := packettest.Segments(inside, 1, random(10, 9000), 1000)
	received := afterHop(sent)
	received[1] = received[1].Flipped(0)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write(file{Pcapng: true}.Bytes(t, received))
	_ = w.Close()
	expect(t, "a2>b2@0", pcap.ByTTL, file{}.Bytes(t, sent)[:5000], zipped.Bytes()[:7000])
}

func TestNothingToCompare(t *testing.T) {
	packets := packettest.Segments(inside, 1, random(11, 9000), 1000)
	whole := file{}.Bytes(t, packets)
	for want, captures := range map[string][][]byte{
		"snap length left no payload": {whole, file{Snap: 54}.Bytes(t, packets)},
		"no flow in common": {
			whole, file{}.Bytes(t, packettest.Segments(outside, 1, random(12, 9000), 1000)),
		},
		"holds no packets": {file{}.Bytes(t, nil)},
		"only UDP":         {file{}.Bytes(t, frames{{Flow: udp, Payload: []byte("x")}})},
		"link type 147":    {file{Link: 147}.Bytes(t, packets)},
		"format is snoop":  {whole, []byte("snoop\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x04")},
	} {
		if _, _, err := compare(captures...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzCompare(f *testing.F) {
	packets := append(exchange(inside6, 5, 0, 0, random(1, 40), random(2, 40)),
		packettest.Packet{Flow: udp, Payload: random(3, 40)})
	f.Add(file{VXLAN: true}.Bytes(f, packets), file{Pcapng: true}.Bytes(f, packets))
	f.Add(file{FragmentSize: 24}.Bytes(f, packets), file{Link: layers.LinkTypeLinuxSLL, Snap: 90}.Bytes(f, packets))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		_, _, _ = compare(a)
		_, _, _ = compare(a, b)
		if found, _, _ := compare(b, b); len(found) > 0 {
			t.Errorf("a capture differs from itself: %v", found)
		}
	})
}
