package frame

import (
	"bytes"
	"encoding/binary"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
)

// Ending is the sender's word on a stream that it finished.
type Ending struct {
	Trailer wire.Mark
	// Normal says that the sender wrote everything and saw a clean close.
	Normal bool
}

// Evidence is damage that is certain.
type Evidence struct {
	Mismatch event.Mismatch
	// Original and Changed are the two halves to compare.
	Original, Changed []byte
	// End is the place of the frame that follows the damage.
	End wire.Mark
	// PayloadBytes is the payload of the frames that the damage covers.
	PayloadBytes int64
	// Healed is the frame's payload, if one half of a mirror vouches for it.
	Healed []byte
}

// Examine turns damage into two halves, or returns nil if a lost peer explains it. The ending
// may be nil, and matters only for damage with a Cause. The halves may share memory
// with d.
func (s Stream) Examine(d *Damage, ending *Ending) *Evidence {
	x, certain := s.extentOf(d, ending)
	if !certain {
		return nil
	}
	e := &Evidence{End: x.end, PayloadBytes: x.payloadBytes(s.Format)}
	e.Mismatch = event.Mismatch{
		Frame:        d.Due.Frame,
		Frames:       max(1, int64(x.end.Frame-x.start.Frame)),
		StreamOffset: d.Due.Offset,
		StreamEnded:  x.withTrailer,
		Checksum:     string(s.Format.Checksum),
	}
	s.readChecksums(&e.Mismatch, x)
	if !s.takeMirrorHalves(e, x) {
		s.takeRebuiltHalves(e, x)
	}
	return e
}

// readChecksums notes what the first frame claims, and what its payload gives.
func (s Stream) readChecksums(m *event.Mismatch, x extent) {
	if len(x.received) < wire.HeaderSize {
		return
	}
	body := x.received[wire.HeaderSize:]
	m.ChecksumRead = event.Hex64(binary.LittleEndian.Uint64(x.received[wire.PayloadSumAt:]))
	if length := x.lengthAt(s.Format, x.start); length > 0 {
		m.ChecksumCalculated = event.Hex64(s.Format.Checksum.Sum(body[:min(len(body), length)]))
	}
}

// takeMirrorHalves handles a frame of which one half still matches the checksum.
func (s Stream) takeMirrorHalves(e *Evidence, x extent) bool {
	if !s.Format.Mirror || !x.isOneFrame() || x.header == nil || len(x.received) < wire.HeaderSize+x.header.Length {
		return false
	}
	m, body, length := &e.Mismatch, x.received[wire.HeaderSize:], x.header.Length
	second, region := len(body)-length, event.RegionPayload
	switch x.header.Sum {
	case uint64(m.ChecksumCalculated):
		e.Original, e.Changed, region = body[:length], body[length:], event.RegionMirror
		m.Changed, m.Original = event.PartSecondHalf, event.BasisFirstHalf
		m.StreamOffset += int64(length)
	case s.Format.Checksum.Sum(body[second:]):
		e.Original, e.Changed = body[second:], body[:second]
		m.Changed, m.Original = event.PartFirstHalf, event.BasisSecondHalf
	default:
		return false
	}
	m.StreamOffset += wire.HeaderSize
	m.Layout = []event.Stretch{{Region: region}}
	m.ChecksumCalculated = event.Hex64(s.Format.Checksum.Sum(e.Changed))
	e.Healed = e.Original
	noteHostFault(e)
	return true
}

func (s Stream) takeRebuiltHalves(e *Evidence, x extent) {
	m := &e.Mismatch
	original, source := s.rebuild(x, m)
	basis := source
	e.Original, e.Changed = original, x.received
	if x.open {
		// Nothing is known of what came after the shorter one.
		shorter := min(len(original), len(x.received))
		e.Original, e.Changed, m.Omitted = original[:shorter], x.received[:shorter], 0
	}
	if x.header != nil && len(e.Original) >= wire.HeaderSize {
		// A good header is the truth, even if the rebuilt payload disagrees.
		if !bytes.Equal(original[:wire.HeaderSize], x.received[:wire.HeaderSize]) {
			basis = event.BasisUnconfirmed
		}
		if !x.header.IsTrailer() {
			dropHeader(e)
		}
	} else if !vouchesFor(x.received, original) {
		basis = event.BasisUnconfirmed
	}
	m.Original, m.Changed = basis, s.partChanged(e, x)
	if basis != event.BasisUnconfirmed || source == s.Basis {
		noteHostFault(e)
	}
}

func dropHeader(e *Evidence) {
	m := &e.Mismatch
	e.Original, e.Changed = e.Original[wire.HeaderSize:], e.Changed[wire.HeaderSize:]
	m.StreamOffset += wire.HeaderSize
	m.Layout = m.Layout[1:]
	for i := range m.Layout {
		m.Layout[i].Offset -= wire.HeaderSize
	}
}

// vouchesFor says whether either checksum of the rebuilt header arrived.
func vouchesFor(received, original []byte) bool {
	if len(original) < wire.HeaderSize {
		return false
	}
	payloadSum := original[wire.PayloadSumAt:][:wire.SumSize]
	return bytes.Contains(received, original[wire.HeaderSumAt:][:wire.SumSize]) ||
		len(original) > wire.HeaderSize && bytes.Contains(received, payloadSum)
}

func (s Stream) partChanged(e *Evidence, x extent) event.Part {
	if x.header != nil && x.isOneFrame() {
		if s.Format.Mirror {
			return event.PartBothHalves
		}
		return event.PartPayload
	}
	const afterSum = wire.PayloadSumAt + wire.SumSize
	original, changed := e.Original, e.Changed
	switch {
	case x.start == x.end:
		return event.PartHeader
	case x.header != nil || len(original) < wire.HeaderSize || !bytes.HasSuffix(changed, original[wire.HeaderSize:]):
		return event.PartFrames
	case len(changed) == len(original) &&
		bytes.HasPrefix(changed, original[:wire.PayloadSumAt]) && bytes.HasSuffix(changed, original[afterSum:]):
		return event.PartChecksum
	default:
		return event.PartHeader
	}
}

func noteHostFault(e *Evidence) {
	if bytes.Equal(e.Original, e.Changed) {
		e.Mismatch.Notes = append(e.Mismatch.Notes, hostFault)
	}
}

const hostFault = "The bytes that arrived equal the original, yet failed their checksum under a good header: " +
	"the fault is in a host's memory or processor, not in the path."

// OnlyCut says whether all that is wrong with a stream may be that it ended early.
func (s Stream) OnlyCut(d *Damage) bool {
	// A header's first bytes are known without its payload.
	const known = 24
	var due [wire.HeaderSize]byte
	s.Format.PutHeader(due[:], wire.Header{Mark: d.Due})
	_, certain := s.extentOf(d, nil)
	return d.Cause != nil && !certain && bytes.HasPrefix(due[:], d.Received[:min(known, len(d.Received))])
}
