package capture

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"
	"golang.org/x/net/bpf"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/packet"
	"wireproof/internal/packet/packettest"
	"wireproof/receiver/evidence"
)

// memoryRing has a block for each frame, and wipes those that are released.
type memoryRing struct {
	frames         []captured
	read, released int
	drops          int64
}

func (*memoryRing) follow(func())       {}
func (*memoryRing) filling() bool       { return false }
func (*memoryRing) filter([]ends) error { return nil }
func (*memoryRing) close()              {}
func (m *memoryRing) missed() int64     { return m.drops }

func (m *memoryRing) next(visit func(captured)) bool {
	if m.read == len(m.frames) {
		return false
	}
	visit(m.frames[m.read])
	m.read++
	return true
}

func (m *memoryRing) release() {
	clear(m.frames[m.released].data)
	m.released++
}

const (
	segmentSize = 1000
	firstSeq    = 1<<32 - 50_000
)

var (
	forward = packettest.Flow(packet.TCP, "192.0.2.1:40000", "192.0.2.2:20165")
	format  = wire.Format{Key: 7, Checksum: wire.XXH64, Length: 9000, Short: 1936}
	content = payload.NewGenerator(payload.Mixed, 1, format.Length, nil)
)

func rebuild(into []byte, at wire.Mark) bool {
	content.Fill(into, payload.PlaceOf(1, at))
	return true
}

// sentBytes has short frames, full ones, a last one and the trailer. Some segments begin with a header.
func sentBytes() (stream []byte) {
	var at wire.Mark
	for _, length := range slices.Concat([]int{1936, 1936, 1936}, slices.Repeat([]int{9000}, 20), []int{700}) {
		frame := make([]byte, format.FrameSize(length))
		rebuild(frame[wire.HeaderSize:], at)
		format.Seal(frame, at, length)
		stream, at = append(stream, frame...), format.After(at, length)
	}
	trailer := make([]byte, wire.HeaderSize)
	format.PutHeader(trailer, wire.Header{Mark: at})
	return append(stream, trailer...)
}

func segments() []packettest.Packet {
	return packettest.Segments(forward, firstSeq, sentBytes(), segmentSize)
}

type end struct {
	*Flow
	ring   *memoryRing
	mu     sync.Mutex
	faults []*evidence.Fault
}

// recorded is an end that has seen some packets, each on some devices.
func recorded(t *testing.T, sending bool, packets []packettest.Packet, devices int32) *end {
	t.Helper()
	e := &end{ring: &memoryRing{}}
	recorder := start(e.ring)
	t.Cleanup(recorder.Close)
	stream := FlowSpec{
		Local: forward.Destination.String(), Remote: forward.Source.String(), Protocol: packet.TCP,
		Stream: frame.Stream{Format: format, Fetch: rebuild},
		OnDiscard: func(f *evidence.Fault, _ wire.Mark) {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.faults = append(e.faults, f)
		},
	}
	if sending {
		stream.Local, stream.Remote = stream.Remote, stream.Local
	}
	e.Flow, _ = recorder.Watch(stream)
	for _, p := range packets {
		for device := range devices {
			data := p.IP(t)
			in := captured{data: data, length: len(data), time: time.Now(), outgoing: sending, device: device}
			e.ring.frames = append(e.ring.frames, in)
		}
		recorder.drain()
	}
	recorder.Finish()
	return e
}

func TestDiscardedSegments(t *testing.T) {
	sent, packets := sentBytes(), segments()
	last := len(packets) - 1
	// In a short frame's header, at the switch to full frames, in payload, and in the last frame.
	damaged := map[int]int{2: 9, 6: 20, 50: 500, last: 3}
	for i, at := range damaged {
		packets[i] = packets[i].Flipped(at)
	}
	// An offload's wrong checksum over good payload, and another connection's damage.
	packets[70].Summed = make([]byte, segmentSize)
	stranger := packets[50]
	stranger.Flow = packettest.Flow(packet.TCP, "192.0.2.9:40000", "192.0.2.2:20165")
	e := recorded(t, false, append(packets, stranger), 2)

	if stats := e.recorder.Stats(); len(e.faults) != len(damaged) || stats.Unexplained != 1 {
		t.Fatalf("%d faults, and %+v", len(e.faults), stats)
	}
	for _, f := range e.faults {
		m := f.Mismatch
		i := int(m.StreamOffset / segmentSize)
		if !m.Discarded || *m.TCPSequence != packets[i].Seq || !bytes.Equal(f.Changed, packets[i].Payload) ||
			!bytes.Equal(f.Original, sent[m.StreamOffset:][:len(f.Changed)]) ||
			(m.Changed == event.PartHeader) != (i < 50) {
			t.Errorf("segment %d: %+v", i, m)
		}
	}
}

func TestCaptureFromMidStream(t *testing.T) {
	packets := segments()[31:]
	packets[0] = packets[0].Flipped(1)
	if e := recorded(t, false, packets, 1); len(e.faults) != 1 || e.faults[0].Mismatch.StreamOffset != 31*segmentSize {
		t.Errorf("faults: %+v", e.faults)
	}
}

// The ring is long past the first segment, which is rebuilt from its hash, and still holds the second.
func TestPlace(t *testing.T) {
	for _, i := range []int{20, 180} {
		clean, damaged := segments(), segments()
		damaged[i] = damaged[i].Flipped(300)
		damaged[i].Summed = nil
		missing := slices.Delete(segments(), i, i+1)
		for name, c := range map[string]struct {
			sent, arrived []packettest.Packet
			missed        int64
			want          event.DamagePlace
		}{
			"sender":             {damaged, damaged, 0, event.InSender},
			"path":               {clean, damaged, 1, event.OnPath},
			"receiver":           {clean, clean, 0, event.InReceiver},
			"sender missed it":   {missing, damaged, 1, ""},
			"receiver missed it": {clean, missing, 1, ""},
			"only a later copy":  {append(slices.Clone(missing), clean[i]), damaged, 1, ""},
		} {
			t.Run(fmt.Sprint(name, i), func(t *testing.T) {
				f := &evidence.Fault{}
				f.Original, f.Changed = clean[i].Payload, damaged[i].Payload
				f.Mismatch.StreamOffset = int64(i * segmentSize)
				sender, receiver := recorded(t, true, c.sent, 1), recorded(t, false, c.arrived, 1)
				sender.ring.drops, receiver.ring.drops = c.missed, c.missed
				Attach(f, receiver.FlowSpec, sender.Look(SpotOf(f), nil), receiver.Look(SpotOf(f), f))
				if f.Mismatch.Place != c.want || *f.Mismatch.TCPSequence != clean[i].Seq {
					t.Errorf("placed in %q at %d", f.Mismatch.Place, *f.Mismatch.TCPSequence)
				}
				if c.want == event.OnPath {
					expectMarked(t, f.Pcapngs.Sender, f.Mismatch.Packets.Sender, clean[i])
					expectMarked(t, f.Pcapngs.Receiver, f.Mismatch.Packets.Receiver, damaged[i])
				}
			})
		}
	}
}

func expectMarked(t *testing.T, file []byte, number int, want packettest.Packet) {
	t.Helper()
	reader, err := pcapgo.NewNgReader(bytes.NewReader(file), pcapgo.NgReaderOptions{})
	if err != nil || reader.LinkType() != layers.LinkTypeRaw {
		t.Fatal(err)
	}
	for n := 1; n <= number; n++ {
		data, _, options, err := reader.ReadPacketDataWithOptions()
		if err != nil || (len(options.Comments) > 0) != (n == number) ||
			bytes.Equal(data, want.IP(t)) != (n == number) {
			t.Fatalf("packet %d of %d: error %v, comments %q", n, number, err, options.Comments)
		}
	}
}

func TestFilterTakesOnlyTheFlows(t *testing.T) {
	for _, hosts := range [][2]string{{"192.0.2.1", "192.0.2.2"}, {"[2001:db8::1]", "[2001:db8::2]"}} {
		flow := func(from, to int) packet.Flow {
			return packettest.Flow(packet.TCP, fmt.Sprint(hosts[0], ":", from), fmt.Sprint(hosts[1], ":", to))
		}
		for _, count := range []int{1, maxListed + 1} {
			var flows []ends
			for i := range count {
				flows = append(flows, ends{local: flow(1, 20165).Destination, remote: flow(40000+i, 1).Source})
			}
			// The machine has no packet types, so all count as incoming.
			code := program(flows)
			code[slices.Index(code, bpf.Instruction(bpf.LoadExtension{Num: bpf.ExtType}))] = bpf.LoadConstant{}
			machine, err := bpf.NewVM(code)
			if err != nil {
				t.Fatal(err)
			}
			for tried, want := range map[packet.Flow]bool{
				flow(40000, 20165): true, flow(40000, 22): false,
				flow(20165, 40000): false, flow(50000, 20165): count > 1,
			} {
				if kept, _ := machine.Run(packettest.Packet{Flow: tried}.IP(t)); (kept > 0) != want {
					t.Errorf("of %d flows, %v is kept: %v", count, tried, !want)
				}
			}
		}
	}
}
