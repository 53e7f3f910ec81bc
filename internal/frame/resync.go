package frame

import "wireproof/internal/frame/wire"

// window is how far past damage the reader looks for a header, before it
// reports the frame without one.
func (r *Reader) window() int {
	return 2*r.format.FrameSize(r.format.Length) + max(128<<10, min(16*r.buffers.Size, 4<<20))
}

// resynchronise reads on to the next good header. It returns nil if the bytes
// before that header have been reported already.
func (r *Reader) resynchronise() *Damage {
	damage := &Damage{Due: r.due}
	for {
		waiting := r.buffer[r.start:r.end]
		if header, at := r.format.FindHeader(waiting[r.searched:], r.anchor); at >= 0 {
			header, at = r.pastMove(header, r.searched+at)
			damage.Received, damage.Next = r.buffer[r.start:r.start+at], &header
			r.start, r.searched = r.start+at, 0
			r.due, r.anchor = header.Mark, header.Offset
			if header.Offset <= damage.Due.Offset {
				return nil
			}
			return damage
		}
		r.searched = max(0, len(waiting)-wire.HeaderSize+1)
		if len(waiting) >= r.window() {
			return r.skipFrame(damage)
		}
		if !r.fill(len(waiting) + 1) {
			damage.Received, damage.Cause, r.finished = r.buffer[r.start:r.end], r.failure, true
			return damage
		}
	}
}

// pastMove takes a good header and its index. If that is out of place and the
// next is back in place, bytes moved across it: the two frames are one piece of
// damage, and pastMove returns the later header.
func (r *Reader) pastMove(header wire.Header, at int) (wire.Header, int) {
	mark := r.format.After(header.Mark, header.Length)
	inPlace := mark.Offset - r.due.Offset
	if header.IsTrailer() || header.Frame != r.due.Frame+1 || header.Offset-r.due.Offset == int64(at) ||
		inPlace <= int64(at) || inPlace > int64(r.window()) || !r.fill(int(inPlace)+wire.HeaderSize) {
		return header, at
	}
	if next, ok := r.format.ParseHeader(r.buffer[r.start+int(inPlace) : r.end]); ok && next.Mark == mark {
		return next, int(inPlace)
	}
	return header, at
}

// skipFrame gives up on one frame, and supposes that the next follows in place.
func (r *Reader) skipFrame(damage *Damage) *Damage {
	length := r.format.LikelyLength(r.due)
	size := r.format.FrameSize(length)
	damage.Received = r.buffer[r.start : r.start+size]
	r.start, r.searched = r.start+size, r.searched-size
	r.due = r.format.After(r.due, length)
	return damage
}
