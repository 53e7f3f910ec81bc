package frame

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
func (s Stream) extentOf(d *Damage, ending *Ending) (extent, bool) {
	x := extent{received: d.Received, start: d.Due}
	if header, ok := s.Format.ParseHeader(d.Received); ok && header.Mark == d.Due {
		x.header = &header
	}
	finished := ending != nil && ending.Trailer.Offset >= d.Due.Offset
	switch {
	case d.Next != nil:
		x.end = d.Next.Mark
	case x.header != nil && x.header.IsTrailer():
		x.end, x.withTrailer = x.start, true
	case finished && ending.Normal && d.EndedCleanly():
		x.end, x.withTrailer = ending.Trailer, true
	case x.header != nil:
		// A partial frame is a lost peer; a whole one has failed its checksum.
		x.end, x.open = s.Format.After(x.start, x.header.Length), true
		return x, len(x.received) >= s.Format.FrameSize(x.header.Length)
	default:
		x.end, x.open = s.Format.After(x.start, s.Format.LikelyLength(x.start)), true
		if finished && ending.Trailer.Offset < x.end.Offset {
			x.end, x.withTrailer = ending.Trailer, true
		}
		return x, len(x.received) >= wire.HeaderSize
	}
	return x, true
}

func (x extent) isOneFrame() bool { return x.end.Frame == x.start.Frame+1 && !x.withTrailer }

// lengthAt is the payload length of the extent's frame at a mark.
func (x extent) lengthAt(format wire.Format, at wire.Mark) int {
	if at == x.start && x.header != nil {
		return x.header.Length
	}
	room := (x.end.Offset - at.Offset - wire.HeaderSize) / int64(format.Copies())
	return int(max(0, min(room, int64(format.LengthAt(at.Frame, x.end)))))
}

func (x extent) payloadBytes(format wire.Format) int64 {
	headers := int64(x.end.Frame-x.start.Frame) * wire.HeaderSize
	return max(0, x.end.Offset-x.start.Offset-headers) / int64(format.Copies())
}

// maxLost is how much more than arrived an original half may hold, give or
// take a frame. It bounds the work and the dump when a long stretch is lost.
const maxLost = 1 << 20

// maxStretches bounds the layout of an extent of many small frames.
const maxStretches = 256

// rebuild returns the extent as it was sent, and fills in m's layout.
func (s Stream) rebuild(x extent, m *event.Mismatch) ([]byte, event.Basis) {
	// A lone frame's mirror is the best guess at its payload.
	var mirrored []byte
	if x.isOneFrame() && !x.open {
		mirrored = x.received
	}
	if !s.Rebuildable() && (!s.Format.Mirror || mirrored == nil) {
		return unknownOriginal(x, m)
	}
	var original []byte
	add := func(region event.Region, at int) {
		if len(m.Layout) < maxStretches {
			m.Layout = append(m.Layout, event.Stretch{Region: region, Offset: int64(at)})
		}
	}
	basis, at := s.Basis, x.start
	for at.Offset < x.end.Offset && len(original) < len(x.received)+maxLost {
		length, begin := x.lengthAt(s.Format, at), len(original)
		var sent []byte
		if sent, basis = s.Rebuild(at, length, mirrored); sent == nil {
			return unknownOriginal(x, m)
		}
		original = append(original, sent...)
		add(event.RegionHeader, begin)
		add(event.RegionPayload, begin+wire.HeaderSize)
		if s.Format.Mirror {
			add(event.RegionMirror, begin+wire.HeaderSize+length)
		}
		at = s.Format.After(at, length)
	}
	m.Omitted = max(0, x.end.Offset-at.Offset)
	if x.withTrailer && m.Omitted > 0 {
		m.Omitted += wire.HeaderSize
	} else if x.withTrailer {
		add(event.RegionHeader, len(original))
		trailer, _ := s.Rebuild(x.end, 0, nil)
		original = append(original, trailer...)
	}
	return original, basis
}

// unknownOriginal keeps what arrived, and makes up no difference.
func unknownOriginal(x extent, m *event.Mismatch) ([]byte, event.Basis) {
	m.Layout = []event.Stretch{{Region: event.RegionHeader}, {Region: event.RegionPayload, Offset: wire.HeaderSize}}
	m.Notes = append(m.Notes, "What was sent could not be rebuilt, so both halves hold the bytes that arrived.")
	return x.received, event.BasisUnconfirmed
}
