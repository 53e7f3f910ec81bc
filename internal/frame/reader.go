package frame

import (
	"errors"
	"io"

	"wireproof/internal/frame/wire"
)

// Frame is a frame that arrived as it was sent.
type Frame struct {
	wire.Mark
	Payload []byte
}

// Damage is a stretch of the stream that is not the frame that was due.
type Damage struct {
	// Due is the frame that should have begun at Received[0].
	Due      wire.Mark
	Received []byte
	// Next is the good header that follows Received, if one was found.
	Next *wire.Header
	// Cause is why the stream ended after Received, if it did. Then the
	// stretch may be no damage at all, but all that a lost peer had sent.
	Cause error
}

// EndedCleanly says whether the stream stopped at an EOF, not at an error.
func (d *Damage) EndedCleanly() bool { return errors.Is(d.Cause, io.EOF) }

// Reader verifies one stream. It owns its source from the first frame on, and borrows a buffer while
// a frame is arriving. Frames are verified where they land; what Next returns lasts until the next call.
type Reader struct {
	readBuffer
	format wire.Format
	due    wire.Mark
	// anchor is the offset of the last frame that a good header led to. Due
	// runs ahead of it while the reader finds no header at all.
	anchor int64
	// searched counts the bytes from start in which no good header begins.
	searched int
	finished bool
}

// NewReader reads a stream that begins with the frame at first. It lets other
// streams have the processor after every turn bytes.
func NewReader(source io.Reader, format wire.Format, first wire.Mark, buffers *wire.Buffers, turn int64) *Reader {
	in := readBuffer{source: source, buffers: buffers, turn: turn}
	return &Reader{readBuffer: in, format: format, due: first, anchor: first.Offset}
}

// Next returns the next frame, or damage. It returns io.EOF after the trailer,
// and after damage with a Cause.
func (r *Reader) Next() (Frame, *Damage, error) {
	for !r.finished {
		if frame, ok := r.verify(); ok {
			return frame, nil, nil
		}
		if r.finished {
			break
		}
		if damage := r.resynchronise(); damage != nil {
			return Frame{}, damage, nil
		}
	}
	r.moveTo(nil, nil)
	return Frame{}, nil, io.EOF
}

// Due is the place of the next frame.
func (r *Reader) Due() wire.Mark { return r.due }

func (r *Reader) verify() (Frame, bool) {
	if !r.fill(wire.HeaderSize) {
		return Frame{}, false
	}
	header, ok := r.format.ParseHeader(r.buffer[r.start:r.end])
	if !ok || header.Mark != r.due {
		return Frame{}, false
	}
	r.anchor = r.due.Offset
	if header.IsTrailer() {
		// Bytes after the trailer are damage too.
		r.finished = !r.fill(wire.HeaderSize + 1)
		return Frame{}, false
	}
	size := r.format.FrameSize(header.Length)
	if !r.fill(size) {
		return Frame{}, false
	}
	body := r.buffer[r.start+wire.HeaderSize : r.start+size]
	if !r.format.Intact(header, body) {
		return Frame{}, false
	}
	r.start, r.searched = r.start+size, 0
	r.due = r.format.After(r.due, header.Length)
	r.anchor = r.due.Offset
	return Frame{Mark: header.Mark, Payload: body[:header.Length]}, true
}
