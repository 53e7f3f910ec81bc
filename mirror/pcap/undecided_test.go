package pcap_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket/layers"

	"wireproof/internal/packet"
	"wireproof/internal/packet/packettest"
	"wireproof/mirror/pcap"
)

// outcome returns "same", "undecided", or for each changed packet "original's number > its own, sizes".
func outcome(t *testing.T, a, b []byte) string {
	t.Helper()
	var found []string
	result, err := pcap.Compare([]pcap.Input{{Content: bytes.NewReader(a)}, {Content: bytes.NewReader(b)}},
		func(d *pcap.Damage) error {
			found = append(found,
				fmt.Sprintf("%d>%d:%d>%d", d.Sent.Number, d.Received.Number, len(d.Original), len(d.Changed)))
			return nil
		})
	switch {
	case err != nil:
		return err.Error()
	case len(found) > 0:
		return strings.Join(found, " ")
	case result.IsUndecided():
		return "undecided"
	}
	return "same"
}

func expectOutcome(t *testing.T, want string, a, b frames) {
	t.Helper()
	if got := outcome(t, file{}.Bytes(t, a), file{Clock: time.Hour}.Bytes(t, b)); got != want {
		t.Errorf("got %.99q, want %q", got, want)
	}
}

func without(packets frames, i int) frames { return slices.Delete(slices.Clone(packets), i, i+1) }

// with gives a packet another payload, and the checksum for it.
func with(packets frames, i int, payload []byte) frames {
	packets = slices.Clone(packets)
	packets[i].Payload = payload
	return packets
}

// counted returns datagrams that differ only in a counter.
func counted(n int, spacing time.Duration, withIDs bool) (sent frames) {
	for i := range n {
		p := packettest.Packet{Flow: udp, At: time.Duration(i) * spacing}
		p.Payload = append(binary.BigEndian.AppendUint32(nil, uint32(i)), "the same in each one"...)
		if withIDs {
			p.ID = uint16(i + 1)
		}
		sent = append(sent, p)
	}
	return sent
}

func TestDatagramsThatAreNearlyAlike(t *testing.T) {
	for name, c := range map[string]struct {
		sent frames
		// certain says that something other than a checksum tells neighbours apart.
		certain bool
	}{
		"IP IDs":  {counted(40, 0, true), true},
		"paced":   {counted(40, 10*time.Millisecond, false), true},
		"a burst": {counted(40, 0, false), false},
	} {
		t.Run(name, func(t *testing.T) {
			ifCertain := func(want string) string {
				if c.certain {
					return want
				}
				return "undecided"
			}
			sent, received := c.sent, afterHop(c.sent)
			expectOutcome(t, "same", without(sent, 18), without(received, 10))
			expectOutcome(t, "same", sent[:30], received[10:])
			expectOutcome(t, ifCertain("same"), without(sent, 10), without(received, 11))

			expectOutcome(t, ifCertain("21>21:24>24"), sent, with(received, 20, make([]byte, 24)))
			expectOutcome(t, ifCertain("21>21:24>0"), sent, with(received, 20, nil))
			expectOutcome(t, ifCertain("21>21:24>2"), sent, with(received, 20, sent[20].Payload[:2]))
			received[20] = received[20].Flipped(3) // it now equals an earlier one
			expectOutcome(t, "21>21:24>24", sent, received)
		})
	}
}

func TestIdenticalDatagrams(t *testing.T) {
	sent := counted(40, time.Second, false)
	for i := range sent {
		sent[i].Payload = []byte("still here")
	}
	received := afterHop(sent)
	expectOutcome(t, "same", without(sent, 10), without(received, 11))
	expectOutcome(t, "undecided", sent, with(received, 20, make([]byte, 10)))
}

func TestCapturesStartedInTurnAfterTheIDWrapped(t *testing.T) {
	const wrap, spacing = 1 << 16, 2 * time.Microsecond
	all := counted(wrap+600, spacing, true)
	// The first 600 IDs come back at the end, where only the second capture runs.
	shared := all[30_000:30_100]
	expectOutcome(t, "same", slices.Concat(all[:600], shared), afterHop(slices.Concat(shared, all[wrap:])))
	if got := outcome(t, file{}.Bytes(t, all[:600]), file{}.Bytes(t, afterHop(all[wrap:]))); got != "undecided" {
		t.Errorf("captures that share no datagram: %.99s", got)
	}
}

// Both captures miss datagrams, and the path delays, reorders and repeats them.
func TestHealthyDatagramsAreNeverChangedAndDamagedOnesNeverTheSame(t *testing.T) {
	for seed := range uint64(250) {
		r := rand.New(rand.NewPCG(seed, 0))
		jitter := time.Duration(1) << r.IntN(22)
		all, period, ids := counted(150, 0, true), []int{1, 7, 150, 150}[r.IntN(4)], r.IntN(4)
		var sent, received frames
		var now time.Duration
		for i, p := range all {
			now += time.Duration(r.ExpFloat64() * float64(100*time.Microsecond))
			p.At, p.Payload = now, all[i%period].Payload
			p.ID = []uint16{0, p.ID, p.ID, uint16(r.Uint32())}[ids]
			const marked = 75
			if i == marked || r.IntN(10) > 0 {
				sent = append(sent, p)
			}
			if p.TTL = 60; i == marked {
				p.TTL--
			}
			if ids == 2 {
				p.ID = uint16(r.Uint32())
			}
			for range []int{1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 2}[r.IntN(11)*min(1, max(i-marked, marked-i))] {
				p.At = now + time.Duration(r.Int64N(int64(jitter)))
				received = append(received, p)
			}
		}
		slices.SortStableFunc(received, func(a, b packettest.Packet) int { return int(a.At - b.At) })
		up, down := file{}.Bytes(t, sent), file{Clock: time.Duration(r.IntN(3)) * time.Millisecond}
		if got := outcome(t, up, down.Bytes(t, received)); got != "same" && got != "undecided" {
			t.Errorf("seed %d: healthy datagrams gave %.99s", seed, got)
		}
		i := slices.IndexFunc(received, func(p packettest.Packet) bool { return p.TTL == 59 })
		received[i] = received[i].Flipped(4 + r.IntN(20))
		if r.IntN(2) == 0 {
			received[i].Summed = nil
		}
		got := outcome(t, up, down.Bytes(t, received))
		if got != "undecided" && (strings.Contains(got, " ") || !strings.Contains(got, fmt.Sprintf(">%d:", i+1))) {
			t.Errorf("seed %d: damage to packet %d gave %.99s", seed, i+1, got)
		}
	}
}

func TestALoneDatagram(t *testing.T) {
	sent := frames{{Flow: udp, Payload: random(1, 100)}}
	expectOutcome(t, "1>1:100>100", sent, frames{sent[0].Flipped(5)})
	expectOutcome(t, "undecided", sent, with(sent, 0, make([]byte, 100)))
}

func TestWholeAndCutDatagramsInOneFlow(t *testing.T) {
	sent := frames{{Flow: udp, ID: 1, Payload: random(1, 50)}, {Flow: udp, ID: 2, Payload: random(2, 300)}}
	// Joined files have packets of two snap lengths.
	mixed := func(packets frames) []byte {
		const fileHeader = 24
		cut := file{Snap: 62}.Bytes(t, frames{{Flow: udp, ID: 3, Payload: random(3, 99)}})
		return append(file{}.Bytes(t, packets), cut[fileHeader:]...)
	}
	if got := outcome(t, mixed(sent), mixed(frames{sent[0], sent[1].Flipped(200)})); got != "2>2:300>300" {
		t.Error(got)
	}
}

// withoutFirst takes the first frame out of a pcap file.
func withoutFirst(capture []byte) []byte {
	const fileHeader, frameHeader = 24, 16
	size := binary.LittleEndian.Uint32(capture[fileHeader+8:])
	return slices.Delete(capture, fileHeader, fileHeader+frameHeader+int(size))
}

func TestALoneSegment(t *testing.T) {
	sent := packettest.Segments(inside, 1, random(1, 100), 100)
	expectOutcome(t, "1>1:100>100", sent, with(sent, 0, make([]byte, 100)))
}

func TestFragments(t *testing.T) {
	const fragments = 3
	udp6 := packettest.Flow(packet.UDP, "[2001:db8::1]:40000", "[2001:db8::2]:53")
	for _, flow := range []packet.Flow{inside, inside6, udp, udp6} {
		sent := packettest.Segments(flow, 1, random(1, 9000), 3000)
		for i := range sent {
			sent[i].ID = uint16(i + 1)
		}
		late, early := afterHop(sent), afterHop(sent)
		late[1], early[1] = late[1].Flipped(2900), early[1].Flipped(9)
		split, first := file{FragmentSize: 1200}, file{FragmentSize: 1200, FirstFragments: true}
		for _, c := range []struct {
			up, down []byte
			want     string
		}{
			{file{}.Bytes(t, sent), split.Bytes(t, sent), "same"},
			{split.Bytes(t, sent), file{FragmentSize: 800, Snap: 500}.Bytes(t, sent), "same"},
			{first.Bytes(t, sent), split.Bytes(t, late), "same"},
			{file{}.Bytes(t, sent), split.Bytes(t, late), fmt.Sprintf("2>%d:3000>3000", 2*fragments)},
			{split.Bytes(t, sent), withoutFirst(split.Bytes(t, sent)), "undecided"},
			{withoutFirst(split.Bytes(t, sent)), withoutFirst(split.Bytes(t, sent)), "same"},
			{first.Bytes(t, sent), first.Bytes(t, early), "2>2:"},
		} {
			if got := outcome(t, c.up, c.down); !strings.HasPrefix(got, c.want) {
				t.Errorf("%v: got %q, want %q", flow, got, c.want)
			}
		}
	}
}

func TestWhatIsNotDecodedMustBeEqual(t *testing.T) {
	const esp = layers.IPProtocolESP
	shared := packettest.Segments(inside, 1, random(1, 2000), 1000)
	for name, other := range map[string]packettest.Packet{
		"IPsec":   {Flow: packettest.Flow(esp, "10.0.0.1:0", "10.0.0.2:0"), Payload: random(2, 100)},
		"a reset": {Flow: inside, Seq: 2001, Flags: packet.RST, Payload: []byte("go away")},
	} {
		t.Run(name, func(t *testing.T) {
			sent := append(slices.Clone(shared), other)
			expectOutcome(t, "same", sent, sent)
			expectOutcome(t, "same", sent, shared)
			expectOutcome(t, "undecided", sent, append(slices.Clone(shared), other.Flipped(3)))
		})
	}
}

func TestFlowsThatMayBeTheSame(t *testing.T) {
	query := func(source string, at time.Duration, payload []byte) packettest.Packet {
		return packettest.Packet{Flow: packettest.Flow(packet.UDP, source, "192.0.2.2:53"), At: at, Payload: payload}
	}
	sent := frames{query("10.0.0.1:1", 0, random(1, 50)), query("10.0.0.1:2", time.Second, random(2, 50))}
	translated, zeros := query("203.0.113.9:7", 0, random(1, 50)), make([]byte, 50)
	expectOutcome(t, "undecided", sent, frames{translated, query("203.0.113.9:8", time.Second, zeros)})
	expectOutcome(t, "same", sent, frames{translated, query("203.0.113.9:8", time.Minute, zeros)})
	expectOutcome(t, "same", sent, frames{translated, query("198.51.100.1:8", time.Second, zeros)})
}

func TestAnUpstreamCopyThatNeverArrived(t *testing.T) {
	received := packettest.Segments(inside, 1, random(1, 3000), 1000)
	sent := append(slices.Clone(received), received[1].Flipped(1))
	expectOutcome(t, "undecided", sent, afterHop(received))
	expectOutcome(t, "same", sent, afterHop(sent))
}

// connection returns one direction of a whole connection.
func connection(flow packet.Flow, isn, clock uint32, data []byte, size int) frames {
	packets := slices.Concat(frames{{Flow: flow, Seq: isn, Flags: packet.SYN}},
		packettest.Segments(flow, isn+1, data, size),
		frames{{Flow: flow, Seq: isn + 1 + uint32(len(data)), Flags: packet.FIN}})
	for i := range packets {
		packets[i].Timestamp = clock
	}
	return packets
}

func TestBytesThatAProxyLostOrGained(t *testing.T) {
	data := random(1, 200_000)
	cut := func(from, to int) []byte { return slices.Concat(data[:from], data[to:]) }
	stale := slices.Concat(data[:50_000], data[40_000:42_000], data[52_000:])
	sent := connection(inside, 1, 100, data, 10_000)
	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"nothing":           {data, "same"},
		"a byte, early":     {cut(10, 11), "2>2:1001>1000"},
		"a byte, late":      {cut(150_990, 150_991), "17>152:1001>1000"},
		"between segments":  {cut(50_000, 50_001), "7>52:1001>1000"},
		"the last but some": {cut(199_900, 199_901), "21>201:1000>999"},
		"a buffer":          {cut(50_500, 66_884), "7>52:17384>1000"},
		"twice":             {slices.Delete(cut(90_500, 90_501), 500, 501), "2>2:1001>1000 11>92:1001>1000"},
		"a gain":            {slices.Insert(slices.Clone(data), 50_500, 1, 2, 3), "7>52:997>1000"},
		"stale, in place":   {stale, "7>52:1000>1000 7>53:1000>1000"},
		"the last byte":     {data[:len(data)-1], "undecided"},
	} {
		received := connection(outside, 7e8, 9e6, c.data, 1000)
		if got := outcome(t, file{}.Bytes(t, sent), file{}.Bytes(t, received)); got != c.want {
			t.Errorf("%s: got %.99q, want %q", name, got, c.want)
		}
	}
	// Without the handshake, only the content shows where the streams begin.
	received := connection(outside, 7e8, 9e6, cut(20_500, 20_501), 1000)
	if got := outcome(t, file{}.Bytes(t, sent[1:]), file{}.Bytes(t, received[1:])); got != "3>21:1001>1000" {
		t.Errorf("got %.99q", got)
	}
}

func TestALostByteInDataThatIsMostlyZeros(t *testing.T) {
	data := make([]byte, 100_000)
	for at := 300; at < len(data); at += 1000 {
		copy(data[at:], random(byte(at/1000), 100))
	}
	sent := file{}.Bytes(t, connection(inside, 1, 100, data, 1000))
	lost := slices.Delete(slices.Clone(data), 50_350, 50_351)
	// Here a zero is gained soon after, so the rest of the stream stays in place.
	displaced := slices.Insert(slices.Clone(lost), 50_900, 0)
	for want, data := range map[string][]byte{"52>52:1001>1000": lost, "52>52:1000>1000": displaced} {
		if got := outcome(t, sent, file{}.Bytes(t, connection(outside, 7e8, 9e6, data, 1000))); got != want {
			t.Errorf("got %.99q, want %q", got, want)
		}
	}
}
