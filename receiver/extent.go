package receiver

import (
	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
)

// extent pairs received bytes with the frames that should have been there.
type extent struct {
	received   []byte
	start, end wire.Mark
	// header is the first frame's, if it arrived whole and in its place.
	header *wire.Header
	// withTrailer says that the trailer follows end, and ends the stream.
	withTrailer bool
	// open says that nothing tells where the received bytes should have ended.
	open bool
}

// extentOf decides what was due, and whether the damage is certain.
func (j Judge) extentOf(d *Damage, ending *Ending) (extent, bool) {
	s := extent{received: d.Received, start: d.Due}
	if header, ok := j.Format.ParseHeader(d.Received); ok && header.Mark == d.Due {
		s.header = &header
	}
	finished := ending != nil && ending.Trailer.Offset >= d.Due.Offset
	switch {
	case d.Next != nil:
		s.end = d.Next.Mark
	case s.header != nil && s.header.IsTrailer():
		s.end, s.withTrailer = s.start, true
	case finished && ending.Normal && d.EndedCleanly():
		s.end, s.withTrailer = ending.Trailer, true
	case s.header != nil:
		// A partial frame is a lost peer; a whole one has failed its checksum.
		s.end, s.open = j.Format.After(s.start, s.header.Length), true
		return s, len(s.received) >= j.Format.FrameSize(s.header.Length)
	default:
		s.end, s.open = j.Format.After(s.start, j.Format.LikelyLength(s.start)), true
		if finished && ending.Trailer.Offset < s.end.Offset {
			s.end, s.withTrailer = ending.Trailer, true
		}
		return s, len(s.received) >= wire.HeaderSize
	}
	return s, true
}

func (s extent) isOneFrame() bool { return s.end.Frame == s.start.Frame+1 && !s.withTrailer }

// lengthAt is the payload length of the extent's frame at a mark.
func (s extent) lengthAt(format wire.Format, at wire.Mark) int {
	if at == s.start && s.header != nil {
		return s.header.Length
	}
	room := (s.end.Offset - at.Offset - wire.HeaderSize) / int64(format.Copies())
	return int(max(0, min(room, int64(format.LengthAt(at.Frame, s.end)))))
}

func (s extent) payloadBytes(format wire.Format) int64 {
	headers := int64(s.end.Frame-s.start.Frame) * wire.HeaderSize
	return max(0, s.end.Offset-s.start.Offset-headers) / int64(format.Copies())
}

// maxLost is how much more than arrived an original half may hold, give or
// take a frame. It bounds the work and the dump when a long stretch is lost.
const maxLost = 1 << 20

// maxStretches bounds the layout of a extent of many small frames.
const maxStretches = 256

// rebuild returns the extent as it was sent, and fills in m's layout.
func (j Judge) rebuild(s extent, m *event.Mismatch) ([]byte, event.Basis) {
	if j.Rebuild == nil && !s.holdsSecondHalf(j.Format) {
		return unknownOriginal(s, m)
	}
	var original []byte
	add := func(region event.Region, at int) {
		if len(m.Layout) < maxStretches {
			m.Layout = append(m.Layout, event.Stretch{Region: region, Offset: int64(at)})
		}
	}
	basis, at := j.Basis, s.start
	for at.Offset < s.end.Offset && len(original) < len(s.received)+maxLost {
		length, begin := s.lengthAt(j.Format, at), len(original)
		original = append(original, make([]byte, j.Format.FrameSize(length))...)
		payload := original[begin+wire.HeaderSize:][:length]
		if j.Rebuild == nil || !j.Rebuild(payload, at) {
			if !s.holdsSecondHalf(j.Format) {
				return unknownOriginal(s, m)
			}
			copy(payload, s.received[len(s.received)-length:])
			basis = event.BasisSecondHalf
		}
		j.Format.Seal(original[begin:], at, length)
		add(event.RegionHeader, begin)
		add(event.RegionPayload, begin+wire.HeaderSize)
		if j.Format.Mirror {
			add(event.RegionMirror, begin+wire.HeaderSize+length)
		}
		at = j.Format.After(at, length)
	}
	m.Omitted = max(0, s.end.Offset-at.Offset)
	if s.withTrailer && m.Omitted > 0 {
		m.Omitted += wire.HeaderSize
	} else if s.withTrailer {
		add(event.RegionHeader, len(original))
		original = append(original, make([]byte, wire.HeaderSize)...)
		j.Format.PutHeader(original[len(original)-wire.HeaderSize:], wire.Header{Mark: s.end})
	}
	return original, basis
}

// holdsSecondHalf says whether the received bytes end in a lone frame's mirror,
// which is then the best guess at its payload.
func (s extent) holdsSecondHalf(format wire.Format) bool {
	return format.Mirror && s.isOneFrame() && !s.open && len(s.received) >= s.lengthAt(format, s.start)
}

// unknownOriginal keeps what arrived, and makes up no difference.
func unknownOriginal(s extent, m *event.Mismatch) ([]byte, event.Basis) {
	m.Layout = []event.Stretch{{Region: event.RegionHeader}, {Region: event.RegionPayload, Offset: wire.HeaderSize}}
	m.Notes = append(m.Notes, notRebuilt)
	return s.received, event.BasisUnconfirmed
}

const notRebuilt = "What was sent could not be rebuilt, so both halves hold the bytes that arrived."
