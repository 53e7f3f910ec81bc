// Package settings is the one parser and printer of test flags.
package settings

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
)

// Unset is the Time of a test whose flags gave none.
const Unset Duration = -1

// Test is everything that decides what a run sends. The dialling side sends it to the other.
type Test struct {
	Via Via `json:",omitempty"`

	Parallel int
	Time     Duration
	Bytes    Size
	Length   Size
	Bitrate  Rate
	Reverse  bool
	Bidir    bool
	Interval Duration

	UDP, IgnoreDiscarded bool

	Bind       string
	ClientPort int
	Window     Size
	MSS        int
	Congestion string
	IPv4, IPv6 bool
	BindDevice string `json:",omitempty"`
	Nagle      bool   `json:",omitempty"`
	TOS        int    `json:",omitempty"`
	DSCP       DSCP   `json:",omitempty"`

	ConnectTimeout Duration
	StallTimeout   Duration
	Reconnect      bool

	// Capture records the run's packets at both ends.
	Capture bool `json:",omitempty"`

	Mirror      bool
	Checksum    wire.Checksum
	Pattern     payload.Pattern
	PayloadFile string
	Seed        uint64
	Shape       Shape
	Write       WriteMode
	WriteSize   Size

	Requests    Requests `json:",omitempty"`
	HTTPVersion string   `json:",omitempty"`
	MaxBody     Size

	OnMismatch Policy
	Retries    int
	MaxDumps   int
}

// Default returns the test that no flags describe, over plain TCP.
func Default() Test {
	return Test{
		Parallel:       16,
		Time:           Unset,
		Interval:       Duration(time.Second),
		ConnectTimeout: Duration(5 * time.Second),
		StallTimeout:   Duration(30 * time.Second),
		Checksum:       wire.XXH3,
		Pattern:        payload.Mixed,
		Shape:          Saturate,
		Write:          Write,
		MaxBody:        UsualMaxBody,
		OnMismatch:     Abort,
		Retries:        3,
		MaxDumps:       32,
	}
}

// Lasting gives a test that has neither -t nor -n the given length.
func (t Test) Lasting(fallback time.Duration) Test {
	if t.Time == Unset && t.Bytes == 0 {
		t.Time = Duration(fallback)
	}
	return t
}

// Seeded gives a test without --seed a random one.
func (t Test) Seeded() Test {
	for t.Seed == 0 {
		t.Seed = rand.Uint64()
	}
	return t
}

// Limit is how long the test may send, or 0 for no limit.
func (t Test) Limit() time.Duration { return max(0, t.Time.Std()) }

// Family is 4 or 6, or 0 for either.
func (t Test) Family() int {
	switch {
	case t.IPv4:
		return 4
	case t.IPv6:
		return 6
	default:
		return 0
	}
}

// Directions lists the ways that data flows.
func (t Test) Directions() []event.Direction {
	switch {
	case t.Bidir:
		return []event.Direction{event.Forward, event.Reverse}
	case t.Reverse:
		return []event.Direction{event.Reverse}
	default:
		return []event.Direction{event.Forward}
	}
}

// Connections is the number of data connections that are open at once.
func (t Test) Connections() int { return t.Parallel * len(t.Directions()) }

// Share is the payload of one direction's connection, both counted from 0. All
// get an even part of -n, so that even a small run tests each of them.
func (t Test) Share(direction, connection int) int64 {
	if t.Bytes == 0 {
		return math.MaxInt64
	}
	count := int64(t.Connections())
	return (int64(t.Bytes) + count - 1 - int64(connection*len(t.Directions())+direction)) / count
}

// LaterPort is the source port of the nth connection after the first ones, or zero without --cport.
func (t Test) LaterPort(n int64) int {
	if t.ClientPort == 0 {
		return 0
	}
	return t.ClientPort + (t.Connections()+int(n)-1)%(maxPort+1-t.ClientPort)
}

// Mirrored says whether each payload is sent twice.
func (t Test) Mirrored() bool { return t.Mirror || t.PayloadFile != "" }

const (
	maxBatch        = 128 << 10
	maxFastestBatch = 256 << 10
	minUnpacedBatch = 64 << 10
	trickleBatch    = 16 << 10
	smallBatch      = 4 << 10
	minPacedBatch   = 1 << 10
	// fastestWrite is the whole pages that fit one packet. Lent pages cost so little that
	// two packets in one call outrun BBR's pacing, and its timer costs more than a call.
	fastestWrite = 60 << 10
	// allBatches is the memory for one batch on every connection.
	allBatches = 128 << 20
	// allUnsent is what all of a sender's sockets hold back together.
	allUnsent = 2 << 20
	// pacedBatches is how many batches a paced connection sends in a second.
	pacedBatches = 10
)

// Batch is how much payload a connection handles in one system call: a lot for
// speed, less where memory or an even pace asks for it.
func (t Test) Batch() int {
	most := maxBatch
	if t.Write == Fastest {
		most = maxFastestBatch
	}
	size := int64(min(most, max(minUnpacedBatch, allBatches/t.Connections())))
	if t.Shape == Trickle {
		size = trickleBatch
	}
	if t.Bitrate > 0 {
		// Tiny batches cost a wake-up each, so they grow to a second's worth.
		perSecond := int64(t.Bitrate) / 8 / int64(t.Connections())
		size = min(size, max(minPacedBatch, min(perSecond, smallBatch), perSecond/pacedBatches))
	}
	batch := 1 << (bits.Len64(uint64(size)) - 1)
	// The kernel builds packets of just under 64 KiB. A round size would
	// leave a runt at the end of every write, which costs as much as a full one.
	switch {
	case batch < minUnpacedBatch:
		return batch
	case t.Write == Fastest:
		return batch / minUnpacedBatch * fastestWrite
	default:
		return batch - max(1<<10, batch>>7)
	}
}

// LargestWrite is the most that one system call sends, or zero for no limit.
func (t Test) LargestWrite() int {
	if t.WriteSize == 0 && t.Write == Fastest {
		return fastestWrite
	}
	return int(t.WriteSize)
}

// Turn is how many bytes a connection moves before it lets the others run. Left
// alone, one that never blocks keeps a processor for 10 ms, and thousands of
// them would starve each other and the heartbeat.
func (t Test) Turn() int64 { return max(256<<10, 1<<30/int64(t.Connections())) }

// Unsent is how much may wait in a connection's socket: enough that the wire never
// waits for the sender, and little enough that it is still in the cache when it goes.
// It is zero for no limit: with -w, and with so many connections that each holding
// a frame while it waits would cost more.
func (t Test) Unsent() int {
	if t.Window > 0 || t.Memory() > allBatches/8 {
		return 0
	}
	return max(t.Batch(), allUnsent/t.Parallel)
}

// FrameLength is the payload size of a frame.
func (t Test) FrameLength() int {
	if t.Length > 0 {
		return int(t.Length)
	}
	return t.Batch()
}

// Format is the frame format of the test's data streams, but for the key.
func (t Test) Format() wire.Format {
	return wire.Format{Checksum: t.Checksum, Mirror: t.Mirrored(), Length: t.FrameLength()}
}

// BufferSize is the size of a connection's buffer: a whole number of frames.
func (t Test) BufferSize() int {
	frame := t.Format().FrameSize(t.FrameLength())
	return frame * max(1, t.Batch()/frame)
}

// Memory is what one end's buffers take.
func (t Test) Memory() int64 { return int64(t.Connections()) * int64(t.BufferSize()) }

// Descriptors is about how many files one end opens for the test.
func (t Test) Descriptors() int {
	each := 1
	if t.Write == Splice || t.Write == Fastest {
		each += 2
	}
	if t.OnMismatch == Retry {
		each *= 2
	}
	return 1 + t.Connections()*each
}
