package receiver

import (
	"bytes"
	"encoding/binary"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/receiver/evidence"
)

// Judge turns one stream's damage into the two halves to compare.
type Judge struct {
	Format wire.Format
	// Rebuild writes the payload that was sent at a mark, and says whether it
	// could. It is nil for a stream that cannot be rebuilt.
	Rebuild func(payload []byte, at wire.Mark) bool
	// Basis is what Rebuild works from.
	Basis event.Basis
}

// Ending is the sender's word on a stream that it finished.
type Ending struct {
	Trailer wire.Mark
	// Normal says that the sender wrote everything and saw a clean close.
	Normal bool
}

// Evidence is damage that is certain.
type Evidence struct {
	evidence.Fault
	// End is the place of the frame that follows the damage.
	End wire.Mark
	// PayloadBytes is the payload of the frames that the damage covers.
	PayloadBytes int64
	// Healed is the frame's payload, if one half of a mirror vouches for it.
	Healed []byte
}

// Examine returns nil if a lost peer explains the damage. The ending may be
// nil, and matters only for damage with a Cause. The halves may share memory
// with d.
func (j Judge) Examine(d *Damage, ending *Ending) *Evidence {
	s, certain := j.extentOf(d, ending)
	if !certain {
		return nil
	}
	e := &Evidence{End: s.end, PayloadBytes: s.payloadBytes(j.Format)}
	e.Mismatch = event.Mismatch{
		Frame:        d.Due.Frame,
		Frames:       max(1, int64(s.end.Frame-s.start.Frame)),
		StreamOffset: d.Due.Offset,
		StreamEnded:  s.withTrailer,
		Checksum:     string(j.Format.Checksum),
	}
	j.readChecksums(&e.Mismatch, s)
	if !j.takeMirrorHalves(e, s) {
		j.takeRebuiltHalves(e, s)
	}
	return e
}

// readChecksums notes what the first frame claims, and what its payload gives.
func (j Judge) readChecksums(m *event.Mismatch, s extent) {
	if len(s.received) < wire.HeaderSize {
		return
	}
	body := s.received[wire.HeaderSize:]
	m.ChecksumRead = event.Hex64(binary.LittleEndian.Uint64(s.received[wire.PayloadSumAt:]))
	if length := s.lengthAt(j.Format, s.start); length > 0 {
		m.ChecksumCalculated = event.Hex64(j.Format.Checksum.Sum(body[:min(len(body), length)]))
	}
}

// takeMirrorHalves handles a frame of which one half still matches the checksum.
func (j Judge) takeMirrorHalves(e *Evidence, s extent) bool {
	if !j.Format.Mirror || !s.isOneFrame() || s.header == nil || len(s.received) < wire.HeaderSize+s.header.Length {
		return false
	}
	m, body, length := &e.Mismatch, s.received[wire.HeaderSize:], s.header.Length
	second, region := len(body)-length, event.RegionPayload
	switch s.header.Sum {
	case uint64(m.ChecksumCalculated):
		e.Original, e.Changed, region = body[:length], body[length:], event.RegionMirror
		m.Changed, m.Original = event.PartSecondHalf, event.BasisFirstHalf
		m.StreamOffset += int64(length)
	case j.Format.Checksum.Sum(body[second:]):
		e.Original, e.Changed = body[second:], body[:second]
		m.Changed, m.Original = event.PartFirstHalf, event.BasisSecondHalf
	default:
		return false
	}
	m.StreamOffset += wire.HeaderSize
	m.Layout = []event.Stretch{{Region: region}}
	m.ChecksumCalculated = event.Hex64(j.Format.Checksum.Sum(e.Changed))
	e.Healed = e.Original
	noteHostFault(e)
	return true
}

func (j Judge) takeRebuiltHalves(e *Evidence, s extent) {
	m := &e.Mismatch
	original, source := j.rebuild(s, m)
	basis := source
	e.Original, e.Changed = original, s.received
	if s.open {
		// Nothing is known of what came after the shorter one.
		shorter := min(len(original), len(s.received))
		e.Original, e.Changed, m.Omitted = original[:shorter], s.received[:shorter], 0
	}
	if s.header != nil && len(e.Original) >= wire.HeaderSize {
		// A good header is the truth, even if the rebuilt payload disagrees.
		if !bytes.Equal(original[:wire.HeaderSize], s.received[:wire.HeaderSize]) {
			basis = event.BasisUnconfirmed
		}
		if !s.header.IsTrailer() {
			dropHeader(e)
		}
	} else if !vouchesFor(s.received, original) {
		basis = event.BasisUnconfirmed
	}
	m.Original, m.Changed = basis, j.partChanged(e, s)
	if basis != event.BasisUnconfirmed || source == j.Basis {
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

func (j Judge) partChanged(e *Evidence, s extent) event.Part {
	if s.header != nil && s.isOneFrame() {
		if j.Format.Mirror {
			return event.PartBothHalves
		}
		return event.PartPayload
	}
	const afterSum = wire.PayloadSumAt + wire.SumSize
	original, changed := e.Original, e.Changed
	switch {
	case s.start == s.end:
		return event.PartHeader
	case s.header != nil || len(original) < wire.HeaderSize || !bytes.HasSuffix(changed, original[wire.HeaderSize:]):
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
