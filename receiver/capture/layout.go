package capture

import (
	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/internal/packet"
)

// layout is where a stream's frames lie, up to the end of the latest whose header was seen.
type layout struct {
	known bool
	// lastFrame is the latest header that was not the trailer.
	latest, lastFrame wire.Header
}

func (l layout) end(format wire.Format) int64 {
	return l.latest.Offset + int64(format.FrameSize(l.latest.Length))
}

// original rebuilds what was sent on a stream.
type original struct {
	*FlowSpec
	layout
	// frame is the latest one rebuilt, and header its header.
	frame  []byte
	header wire.Header
}

// frameAt returns the header of the frame that holds an offset. Only the latest has its checksum.
func (o *original) frameAt(offset int64) (wire.Header, bool) {
	format := o.Format
	switch {
	case !o.known || o.Rebuild == nil || offset < 0 || offset >= o.end(format):
		return wire.Header{}, false
	case offset >= o.latest.Offset:
		return o.latest, true
	case o.Lone:
		at := offset - o.lastFrame.Offset
		return o.lastFrame, at >= 0 && at < int64(format.FrameSize(o.lastFrame.Length))
	}
	if o.Protocol == packet.UDP && o.latest.Frame > 0 {
		// The path's MTU decides the length of a datagram.
		length := (int(o.latest.Offset/int64(o.latest.Frame)) - wire.HeaderSize) / format.Copies()
		format.Length = min(max(length, 1), format.Length)
	}
	shorts, shortSize := int64(o.latest.Short), int64(format.FrameSize(format.Short))
	h := wire.Header{Length: format.Length}
	if n := offset / shortSize; n < shorts {
		h.Mark, h.Length = wire.Mark{Frame: uint64(n), Offset: n * shortSize, Short: uint32(n)}, format.Short
	} else {
		size := int64(format.FrameSize(format.Length))
		n = (offset - shorts*shortSize) / size
		h.Mark = wire.Mark{Frame: uint64(shorts + n), Offset: shorts*shortSize + n*size, Short: uint32(shorts)}
	}
	// The stream's last frame may be shorter.
	h.Length = min(h.Length, int(o.latest.Offset-h.Offset-wire.HeaderSize)/format.Copies())
	return h, h.Length >= 0 && offset < h.Offset+int64(format.FrameSize(h.Length))
}

// read returns up to n bytes of the stream from an offset: as many as are known.
func (o *original) read(offset int64, n int) []byte {
	data := make([]byte, 0, n)
	for len(data) < n {
		at := offset + int64(len(data))
		h, ok := o.frameAt(at)
		if !ok || !o.build(h) {
			break
		}
		rest := o.frame[at-h.Offset:]
		data = append(data, rest[:min(len(rest), n-len(data))]...)
	}
	return data
}

func (o *original) build(h wire.Header) bool {
	if o.frame != nil && o.header.Mark == h.Mark && o.header.Length == h.Length {
		return true
	}
	o.frame, o.header = make([]byte, o.Format.FrameSize(h.Length)), h
	if h.IsTrailer() {
		o.Format.PutHeader(o.frame, h)
		return true
	}
	if !o.Rebuild(o.frame[wire.HeaderSize:][:h.Length], h.Mark) {
		o.frame = nil
		return false
	}
	o.Format.Seal(o.frame, h.Mark, h.Length)
	if sealed, _ := o.Format.ParseHeader(o.frame); h.Sum != 0 && sealed != h {
		o.frame = nil // the header that passed says otherwise
	}
	return o.frame != nil
}

// regions says what the stretches of n known bytes from an offset are.
func (o *original) regions(offset int64, n int) (stretches []event.Stretch) {
	for at := offset; at < offset+int64(n); {
		h, _ := o.frameAt(at)
		payloadAt := h.Offset + wire.HeaderSize
		region, end := event.RegionHeader, payloadAt
		if mirrorAt := payloadAt + int64(h.Length); at >= mirrorAt {
			region, end = event.RegionMirror, mirrorAt+int64(h.Length)
		} else if at >= payloadAt {
			region, end = event.RegionPayload, mirrorAt
		}
		stretches, at = append(stretches, event.Stretch{Region: region, Offset: at - offset}), end
	}
	return stretches
}
