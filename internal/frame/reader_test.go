package frame

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"testing/iotest"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
)

const (
	length = 1000
	header = wire.HeaderSize
)

// sample is a stream as it was sent.
type sample struct {
	stream  Stream
	bytes   []byte
	trailer wire.Mark
}

// newSample ends in a short frame.
func newSample(frames int, mirrored bool) sample { return newGrowingSample(0, frames, mirrored) }

// newGrowingSample begins with short frames, as a stream on a slow path does.
func newGrowingSample(short uint64, frames int, mirrored bool) sample {
	format := wire.Format{Checksum: wire.XXH64, Mirror: mirrored, Length: length}
	if short > 0 {
		format.Short = length / 4
	}
	format.Key = wire.NewKey(42, uint64(format.Copies()))
	source := payload.NewGenerator(payload.Mixed, 1, length, nil)
	s := sample{stream: Stream{Format: format, Connection: 1, Source: source, Basis: event.BasisSeed}}
	for left := frames*length - 300; left > 0; {
		size := min(left, length)
		if s.trailer.Frame < short {
			size = format.Short
		}
		left -= size
		frame, _ := s.stream.Rebuild(s.trailer, size, nil)
		s.bytes, s.trailer = append(s.bytes, frame...), format.After(s.trailer, size)
	}
	s.bytes = append(s.bytes, make([]byte, header)...)
	format.PutHeader(s.bytes[s.trailer.Offset:], wire.Header{Mark: s.trailer})
	return s
}

func (s sample) confirmed() *Ending { return &Ending{Trailer: s.trailer, Normal: true} }

type outcome struct {
	verified []uint64
	evidence []*Evidence
	lost     bool
}

func (s sample) read(arriving io.Reader, ending *Ending) (o outcome) {
	reader := NewReader(arriving, s.stream.Format, wire.Mark{},
		&wire.Buffers{Size: 2 * s.stream.Format.FrameSize(length)}, 1<<20)
	for {
		frame, damage, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return o
		} else if damage == nil {
			o.verified = append(o.verified, frame.Frame)
		} else if e := s.stream.Examine(damage, ending); e == nil {
			o.lost = true
		} else {
			e.Original, e.Changed = bytes.Clone(e.Original), bytes.Clone(e.Changed)
			o.evidence = append(o.evidence, e)
		}
	}
}

func flipped(data []byte, offsets ...int) []byte {
	data = bytes.Clone(data)
	for _, at := range offsets {
		data[at] ^= 4
	}
	return data
}

func TestCleanStreamInAnyReadSize(t *testing.T) {
	for _, mirrored := range []bool{false, true} {
		s := newSample(9, mirrored)
		for _, wrap := range []func(io.Reader) io.Reader{
			iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader,
		} {
			if o := s.read(wrap(bytes.NewReader(s.bytes)), nil); len(o.verified) != 9 || o.lost || o.evidence != nil {
				t.Errorf("mirrored %v: %+v", mirrored, o)
			}
		}
	}
}

func TestWhatChangedInAMirroredFrame(t *testing.T) {
	s := newSample(3, true)
	second := s.stream.Format.FrameSize(length)
	first, copied := second+header+10, second+header+length+10
	for name, c := range map[string]struct {
		arrived []byte
		part    event.Part
		// basis is with a source to rebuild from, and blind without one.
		basis, blind event.Basis
	}{
		"first half": {
			flipped(s.bytes, first), event.PartFirstHalf, event.BasisSecondHalf, event.BasisSecondHalf,
		},
		"first half short": {
			slices.Delete(bytes.Clone(s.bytes), first, first+5),
			event.PartFirstHalf, event.BasisSecondHalf, event.BasisSecondHalf,
		},
		"second half": {
			flipped(s.bytes, copied), event.PartSecondHalf, event.BasisFirstHalf, event.BasisFirstHalf,
		},
		"both": {
			flipped(s.bytes, first, copied+1), event.PartBothHalves, event.BasisSeed, event.BasisUnconfirmed,
		},
		"both alike": {
			flipped(s.bytes, first, copied), event.PartBothHalves, event.BasisSeed, event.BasisUnconfirmed,
		},
		"checksum": {
			flipped(s.bytes, second+wire.PayloadSumAt), event.PartChecksum, event.BasisSeed, event.BasisSecondHalf,
		},
		"length field": {flipped(s.bytes, second+26), event.PartHeader, event.BasisSeed, event.BasisSecondHalf},
	} {
		blind := s
		blind.stream.Source = nil
		for i, want := range []event.Basis{c.basis, c.blind} {
			o := []sample{s, blind}[i].read(bytes.NewReader(c.arrived), nil)
			if len(o.evidence) != 1 || !slices.Equal(o.verified, []uint64{0, 2}) {
				t.Fatalf("%s: %+v", name, o)
			}
			if m := o.evidence[0].Mismatch; m.Changed != c.part || m.Original != want || m.Frame != 1 ||
				m.Frames != 1 ||
				m.Notes != nil {
				t.Errorf("%s, want %s: %+v", name, want, m)
			}
		}
	}
}

func TestAShortStreamIsDamageOnlyOnTheSendersWord(t *testing.T) {
	s := newSample(3, false)
	for cut := range len(s.bytes) {
		ended := func(err error) io.Reader {
			return io.MultiReader(bytes.NewReader(s.bytes[:cut]), iotest.ErrReader(err))
		}
		for name, o := range map[string]outcome{
			"killed peer":    s.read(ended(io.EOF), nil),
			"abnormal close": s.read(ended(io.EOF), &Ending{Trailer: s.trailer}),
			"reset":          s.read(ended(syscall.ECONNRESET), s.confirmed()),
		} {
			if o.evidence != nil || !o.lost {
				t.Fatalf("%s at %d: %+v", name, cut, o)
			}
		}
		o := s.read(ended(io.EOF), s.confirmed())
		if len(o.evidence) != 1 || !o.evidence[0].Mismatch.StreamEnded ||
			len(o.evidence[0].Original)-len(o.evidence[0].Changed) != len(s.bytes)-cut {
			t.Fatalf("lost tail at %d: %+v", cut, o)
		}
	}
}

func TestAMoveAcrossAHeaderIsOnePieceOfDamage(t *testing.T) {
	s := newSample(4, false)
	arrived := slices.Insert(slices.Delete(bytes.Clone(s.bytes), 900, 901), 1700, s.bytes[900])
	o := s.read(bytes.NewReader(arrived), nil)
	if len(o.evidence) != 1 || o.evidence[0].Mismatch.Frames != 2 || !slices.Equal(o.verified, []uint64{2, 3}) {
		t.Errorf("%+v", o)
	}
}

func TestDamageBeforeALostPeerStands(t *testing.T) {
	s := newSample(3, false)
	if o := s.read(bytes.NewReader(flipped(s.bytes, 100)[:header+length]), nil); len(o.evidence) != 1 {
		t.Errorf("%+v", o)
	}
}

func TestABadChecksumOverTheRightBytesBlamesAHost(t *testing.T) {
	s := newSample(2, false)
	arrived := bytes.Clone(s.bytes)
	s.stream.Format.PutHeader(arrived, wire.Header{Length: length, Sum: 1})
	m := s.read(bytes.NewReader(arrived), nil).evidence[0].Mismatch
	if m.Original != event.BasisUnconfirmed || len(m.Notes) != 1 {
		t.Errorf("%+v", m)
	}
}

func TestStreamsWithoutAnyGoodHeaderAreCountedByFrame(t *testing.T) {
	s := newSample(400, false)
	arrived := bytes.Clone(s.bytes)
	for at := s.stream.Format.MarkOf(5).Offset; at < s.stream.Format.MarkOf(390).Offset; at++ {
		arrived[at] ^= 0xff
	}
	o, damaged := s.read(bytes.NewReader(arrived), s.confirmed()), int64(0)
	for _, e := range o.evidence {
		damaged += e.Mismatch.Frames
	}
	if len(o.verified) != 15 || damaged != 385 {
		t.Errorf("%d frames verified and %d damaged", len(o.verified), damaged)
	}
}

func TestTheReaderRecoversFromAHugeInsertion(t *testing.T) {
	s := newSample(5, false)
	o := s.read(bytes.NewReader(slices.Insert(bytes.Clone(s.bytes), 1500, make([]byte, 400<<10)...)), s.confirmed())
	if !slices.Equal(o.verified, []uint64{0, 2, 3, 4}) || o.evidence[0].Mismatch.Frame != 1 || o.lost {
		t.Errorf("verified %v", o.verified)
	}
}

// checkEdit replaces a stretch of the stream. The evidence must then turn what
// was sent into what arrived.
func checkEdit(t *testing.T, s sample, at, lost int, gained []byte) {
	t.Helper()
	at %= len(s.bytes) + 1
	arrived := slices.Concat(s.bytes[:at], gained, s.bytes[min(len(s.bytes), at+lost):])
	o := s.read(bytes.NewReader(arrived), s.confirmed())
	if o.lost || (o.evidence == nil) != bytes.Equal(arrived, s.bytes) {
		t.Fatalf("%d lost and %d gained at %d: %+v", lost, len(gained), at, o)
	}
	patched := bytes.Clone(s.bytes)
	for _, e := range slices.Backward(o.evidence) {
		from := int(e.Mismatch.StreamOffset)
		if !bytes.HasPrefix(s.bytes[from:], e.Original) {
			t.Fatalf("%d lost and %d gained at %d: the original half was never sent", lost, len(gained), at)
		}
		patched = slices.Replace(patched, from, from+len(e.Original), e.Changed...)
	}
	if !bytes.Equal(patched, arrived) {
		t.Fatalf("%d lost and %d gained at %d: the evidence does not add up", lost, len(gained), at)
	}
}

func TestEvidenceAccountsForAnyEdit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	size := func() int { return random.IntN(1<<random.IntN(13)) * random.IntN(2) }
	for _, s := range []sample{newSample(8, false), newSample(8, true), newGrowingSample(9, 7, false)} {
		for range 5000 {
			gained := make([]byte, size())
			copy(gained, s.bytes[random.IntN(len(s.bytes)):])
			checkEdit(t, s, random.IntN(len(s.bytes)+1), size(), gained)
		}
	}
}

func FuzzReader(f *testing.F) {
	samples := map[bool]sample{false: newSample(4, false), true: newSample(4, true)}
	f.Add(false, uint16(70), uint16(1), []byte{})
	f.Add(true, uint16(2064), uint16(0), samples[true].bytes[:2200])
	f.Add(false, uint16(4020), uint16(0), []byte("after the trailer"))
	f.Fuzz(func(t *testing.T, mirrored bool, at, lost uint16, gained []byte) {
		checkEdit(t, samples[mirrored], int(at), int(lost), gained[:min(len(gained), 64<<10)])
	})
}

func TestNoAllocationPerFrame(t *testing.T) {
	s := newSample(300, true)
	reader := NewReader(bytes.NewReader(s.bytes), s.stream.Format, wire.Mark{},
		&wire.Buffers{Size: 2 * s.stream.Format.FrameSize(length)}, 1<<20)
	if allocations := testing.AllocsPerRun(200, func() {
		if _, damage, err := reader.Next(); damage != nil || err != nil {
			t.Fatal(damage, err)
		}
	}); allocations != 0 {
		t.Errorf("%v allocations a frame", allocations)
	}
}
