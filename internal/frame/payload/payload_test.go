package payload

import (
	"bytes"
	"net/netip"
	"testing"

	"wireproof/internal/frame/wire"
)

const length = 8 << 10

var (
	format    = wire.Format{Length: length}
	addresses = []netip.AddrPort{
		netip.MustParseAddrPort("192.0.2.1:20165"),
		netip.MustParseAddrPort("[2001:db8::1]:4000"),
	}
)

func fill(source Source, connection uint32, frame uint64) []byte {
	payload := make([]byte, length)
	source.Fill(payload, PlaceOf(connection, format.MarkOf(frame)))
	return payload
}

func TestFramesDifferAndCanBeRebuilt(t *testing.T) {
	for _, pattern := range Patterns() {
		sent, rebuilt := NewGenerator(pattern, 7, length, addresses), NewGenerator(pattern, 7, length, addresses)
		seen := map[string]bool{string(fill(NewGenerator(pattern, 8, length, addresses), 1, 0)): true}
		for place := range 200 {
			connection, frame := uint32(1+place%4), uint64(place/4)
			payload := fill(sent, connection, frame)
			if seen[string(payload)] || !bytes.Equal(payload, fill(rebuilt, connection, frame)) {
				t.Fatalf("%s: frame %d of connection %d repeats or cannot be rebuilt", pattern, frame, connection)
			}
			seen[string(payload)] = true
		}
	}
}

func TestAnyLongPieceCanBeTraced(t *testing.T) {
	for _, pattern := range Patterns() {
		payload := fill(NewGenerator(pattern, 7, length, addresses), 5, 9)
		for start := 0; start < 2000; start += 37 {
			piece := payload[start : start+StampInterval+StampSize]
			want := Origin{Connection: 5, Offset: format.MarkOf(9).Offset + wire.HeaderSize + int64(start)}
			if got, ok := Trace(piece, 7); !ok || got != want {
				t.Fatalf("%s: traced to %v, want %v", pattern, got, want)
			}
			if got, ok := Trace(piece, 8); ok {
				t.Fatalf("%s: another run's bytes traced to %v", pattern, got)
			}
		}
	}
}

func TestBalancedLinesAddUpToZero(t *testing.T) {
	for pattern, want := range map[Pattern]bool{"balanced": true, "sparse": true, "random": false} {
		payload, balanced := fill(NewGenerator(pattern, 7, length, nil), 1, 2), true
		for start := 0; start+lineSize <= length; start += 8 {
			sum := 0
			for i, b := range payload[start : start+lineSize] {
				sum += int(b) << (i % 2 * 8)
			}
			balanced = balanced && sum%0xffff == 0
		}
		if balanced != want {
			t.Errorf("%s: balanced is %v", pattern, balanced)
		}
	}
}

func TestAddressesAreSpelledBothWays(t *testing.T) {
	payload := fill(NewGenerator("addresses", 7, length, addresses), 1, 0)
	for _, want := range []string{
		"192.0.2.1:20165", "\xc0\x00\x02\x01", "2001:db8::1", string(addresses[1].Addr().AsSlice()),
	} {
		if !bytes.Contains(payload, []byte(want)) {
			t.Errorf("no %q", want)
		}
	}
}

func TestAFileGoesRoundUnchanged(t *testing.T) {
	for _, size := range []int{1, 7, length, 3*length + 1} {
		file := File{Bytes: fill(NewGenerator("random", 1, length, nil), 1, 0), Connections: 4}
		file.Bytes = bytes.Repeat(file.Bytes, 4)[:size]
		var sent []byte
		for frame := range uint64(5) {
			payload := make([]byte, length)
			file.Fill(payload, PlaceOf(1, wire.Format{Mirror: true, Length: length}.MarkOf(frame)))
			sent = append(sent, payload...)
		}
		if !bytes.HasPrefix(bytes.Repeat(file.Bytes, 5*length/size+1), sent) {
			t.Errorf("a file of %d bytes was changed", size)
		}
	}
}

func TestReplayGivesAShortFrameTheStartOfItsSlot(t *testing.T) {
	replay := NewReplay(NewGenerator(Mixed, 7, length, nil), length, 0)
	short := make([]byte, 260)
	replay.Fill(short, PlaceOf(3, format.MarkOf(4)))
	if !bytes.HasPrefix(fill(replay, 3, 4+uint64(replay.Slots)), short) {
		t.Error("the slot does not come round again")
	}
}

func BenchmarkFill(b *testing.B) {
	payload := make([]byte, 256<<10)
	generator := NewGenerator(Mixed, 1, len(payload), addresses)
	b.SetBytes(int64(len(payload)))
	for frame := uint64(0); b.Loop(); frame++ {
		generator.Fill(payload, Place{Frame: frame})
	}
}

func TestALentFrameIsWhatFillWrites(t *testing.T) {
	const full = 127 << 10
	g := NewGenerator(Mixed, 7, full, addresses)
	for frame := range uint64(400) {
		size, at := full>>(frame%2), PlaceOf(3, wire.Format{Length: full}.MarkOf(frame))
		want, lent := make([]byte, size), g.Lend(size, at)
		g.Fill(want, at)
		if !g.Lends(size) || !bytes.Equal(lent.Bytes[wire.HeaderSize:], want) {
			t.Fatalf("frame %d differs", frame)
		}
		copy(lent.Bytes, bytes.Repeat([]byte{0xee}, wire.HeaderSize))
		lent.Return()
	}
}
