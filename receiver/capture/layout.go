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
	case !o.known || !o.Rebuildable() || offset < 0 || offset >= o.end(format):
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
	return format.FrameAt(offset, o.latest.Mark)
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
	o.header = h
	o.frame, _ = o.Rebuild(h.Mark, h.Length, nil)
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
