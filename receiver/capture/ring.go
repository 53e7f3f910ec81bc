package capture

import "time"

// The ring has 64 MiB. An eighth of it is history, and the rest takes up the
// bursts that come when the kernel empties the sockets' buffers.
const (
	blockSize  = 256 << 10
	ringBlocks = 256
	heldBlocks = ringBlocks / 8
)

// captured is an IP packet in the ring.
type captured struct {
	data     []byte
	length   int
	time     time.Time
	device   int32
	outgoing bool
	// trusted says that the kernel will not check the packet's checksum, as a NIC did or none is needed.
	trusted bool
	// vouched says that the kernel calls its checksum valid. If that is wrong all the same, an offload joined segments.
	vouched bool
}

// source is the ring. A block's frames stay valid until it is released.
type source interface {
	// follow calls drain whenever there may be blocks, until close.
	follow(drain func())
	// next hands over the frames of the next block, and says whether there was one.
	next(visit func(captured)) bool
	// filling says that packets wait in a block that next does not have yet.
	filling() bool
	// release gives the oldest block back.
	release()
	filter(ends []ends) error
	// missed counts the packets dropped since the last call.
	missed() int64
	close()
}
