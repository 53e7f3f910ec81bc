package wire

import "sync"

// Buffers lends frame buffers to the streams of a run. A stream holds one only
// while it has a frame in hand, so thousands of streams can take turns with the
// few that are in the processor's cache.
type Buffers struct {
	// Size is a whole number of frames.
	Size int
	idle sync.Pool
}

// Take returns a buffer with room for Size bytes and one more header.
func (b *Buffers) Take() *[]byte {
	if buffer, ok := b.idle.Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, b.Size+HeaderSize))
}

// Return gives back what Take gave.
func (b *Buffers) Return(buffer *[]byte) { b.idle.Put(buffer) }
