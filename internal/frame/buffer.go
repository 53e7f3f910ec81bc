package frame

import (
	"io"

	"wireproof/internal/frame/wire"
	"wireproof/internal/turn"
)

// readBuffer holds the bytes that have arrived and are not yet verified.
type readBuffer struct {
	source  io.Reader
	buffers *wire.Buffers
	// buffer[start:end] is waiting. Between frames the buffer is header, and
	// otherwise borrowed, or a larger one while damage needs it.
	buffer     []byte
	start, end int
	header     [wire.HeaderSize]byte
	borrowed   *[]byte
	// failure is what the last read of the source returned.
	failure error
	// taken counts the bytes read in this turn.
	turn, taken int64
}

// fill reads until count bytes are waiting, and says whether they came.
func (in *readBuffer) fill(count int) bool {
	if in.end-in.start >= count {
		return true
	}
	in.makeRoom(count)
	for in.end-in.start < count && in.failure == nil {
		var n int
		n, in.failure = in.source.Read(in.buffer[in.end:])
		in.end, in.taken = in.end+n, in.taken+int64(n)
	}
	return in.end-in.start >= count
}

// makeRoom moves at most a header, as long as frames fit the buffers exactly.
func (in *readBuffer) makeRoom(count int) {
	waiting := in.end - in.start
	if in.taken >= in.turn {
		if waiting <= wire.HeaderSize {
			in.moveTo(in.header[:], nil)
		}
		in.taken = 0
		turn.Yield()
	}
	switch usual := in.buffers.Size + wire.HeaderSize; {
	case count <= wire.HeaderSize:
		in.moveTo(in.header[:], nil)
	case count <= usual && in.borrowed == nil:
		borrowed := in.buffers.Take()
		in.moveTo(*borrowed, borrowed)
	case count > len(in.buffer):
		in.moveTo(make([]byte, max(count, 2*len(in.buffer))), nil)
	case in.start+count > len(in.buffer) || waiting <= wire.HeaderSize:
		in.moveTo(in.buffer, in.borrowed)
	}
}

func (in *readBuffer) moveTo(buffer []byte, borrowed *[]byte) {
	in.start, in.end = 0, copy(buffer, in.buffer[in.start:in.end])
	if in.borrowed != nil && in.borrowed != borrowed {
		in.buffers.Return(in.borrowed)
	}
	in.buffer, in.borrowed = buffer, borrowed
}
