package udp

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"wireproof/internal/frame"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
)

func sealed(format wire.Format, source payload.Source, flow uint32, number uint64) []byte {
	data, at := make([]byte, format.FrameSize(format.Length)), format.MarkOf(number)
	source.Fill(data[wire.HeaderSize:][:format.Length], payload.PlaceOf(flow, at))
	format.Seal(data, at, format.Length)
	return data
}

func TestADamagedDatagramIsTracedToItsFrame(t *testing.T) {
	format := wire.Format{Key: 1, Length: 1400}
	source, random := payload.NewGenerator(payload.Mixed, 1, Largest, nil), rand.New(rand.NewPCG(1, 1))
	for name, damage := range map[string]func(data, previous []byte) []byte{
		"header bit":   func(d, _ []byte) []byte { d[random.IntN(64)] ^= 1 << random.IntN(8); return d },
		"blank header": func(d, _ []byte) []byte { clear(d[:100]); return d },
		"stale header": func(d, previous []byte) []byte { copy(d, previous[:64]); return d },
		"stale line":   func(d, previous []byte) []byte { copy(d[36:], previous[36:100]); return d },
		"swapped sum": func(d, _ []byte) []byte {
			d[40], d[41], d[44], d[45] = d[44], d[45], d[40], d[41]
			return d
		},
		"lost first byte": func(d, _ []byte) []byte { return d[1:] },
		"cut short":       func(d, _ []byte) []byte { return d[:64+random.IntN(1000)] },
		"grown":           func(d, _ []byte) []byte { return append(d, 1, 2, 3) },
	} {
		for number := uint64(10); number < 100; number++ {
			data := damage(sealed(format, source, 3, number), sealed(format, source, 3, number-1))
			header, ours := identify(data, frame.Stream{Format: format, Source: source, Connection: 3}, number-number%3)
			if !ours || header.Frame != number || header.Length != format.Length {
				t.Fatalf("%s: frame %d was taken for %+v, %v", name, number, header, ours)
			}
		}
	}
}

func TestAMirrorTracesADamagedHeaderWithoutTheSource(t *testing.T) {
	format := wire.Format{Key: 1, Length: 600, Mirror: true}
	for at := range wire.HeaderSize {
		data := sealed(format, payload.File{Bytes: []byte("file"), Connections: 1}, 1, 9)
		data[at] ^= 4
		if header, ours := identify(
			data,
			frame.Stream{Format: format, Source: nil, Connection: 1},
			7,
		); !ours ||
			header.Frame != 9 {
			t.Errorf("with byte %d changed, got %+v, %v", at, header, ours)
		}
	}
}

func TestAStrangersDatagramIsNeverOurs(t *testing.T) {
	format, other := wire.Format{Key: 1, Length: 1400}, wire.Format{Key: 2, Length: 1400}
	source, noise := payload.NewGenerator(payload.Mixed, 1, Largest, nil), make([]byte, 1464)
	for number := range uint64(200) {
		_, _ = rand.NewChaCha8([32]byte{byte(number)}).Read(noise)
		reseeded := payload.NewGenerator(payload.Mixed, 2+number, 1400, nil)
		earlier := sealed(other, source, 3, number)
		for name, data := range map[string][]byte{
			"nothing": {}, "noise": noise, "zeros": make([]byte, 1464), "ones": bytes.Repeat([]byte{0xff}, 1464),
			"a magic and noise":      slices.Concat(earlier[:8], noise[8:]),
			"a run of the same seed": earlier,
			"another flow":           sealed(other, source, 4, number),
			"another run":            sealed(other, reseeded, 3, number),
			"a message":              key("k").seal(message{Kind: hello}, 1464),
		} {
			if _, ours := identify(data, frame.Stream{Format: format, Source: source, Connection: 3}, number); ours {
				t.Fatalf("%s was taken for frame %d", name, number)
			}
		}
	}
}
