package control

import "encoding/binary"

// priority names one of a channel's two queues, each an ordered stream of bytes.
type priority int

const (
	urgent priority = iota
	bulk
	priorities
)

// chunk is a stretch of a queue.
type chunk struct {
	priority priority
	offset   uint64
	bytes    []byte
}

// segment is the payload of one frame: an ack, and perhaps a chunk. An ack holds
// all that its end knows, so the next one makes up for any that the path destroys.
type segment struct {
	// sent numbers the latest chunk sent, which is this segment's if it has one.
	sent uint64
	ack
	chunk
}

// ack says what has become of the other end's chunks.
type ack struct {
	// seen is the latest chunk known to have been sent. Bit n of missing says that
	// chunk seen-n did not arrive whole.
	seen, missing uint64
	// read is how much of each queue has been taken, which makes room for more.
	read [priorities]uint64
	// damaged counts the frames that arrived changed.
	damaged uint64
}

func (s *segment) numbers(priority *uint64) []*uint64 {
	return []*uint64{&s.sent, &s.seen, &s.missing, &s.read[urgent], &s.read[bulk], &s.damaged, priority, &s.offset}
}

func (s *segment) append(out []byte) []byte {
	for _, number := range s.numbers(new(uint64(s.priority))) {
		out = binary.AppendUvarint(out, *number)
	}
	return append(out, s.bytes...)
}

// parseSegment returns a segment whose bytes lie in raw.
func parseSegment(raw []byte) (s segment, err error) {
	var number uint64
	for _, field := range s.numbers(&number) {
		var size int
		*field, size = binary.Uvarint(raw)
		if size <= 0 {
			return s, errSenseless
		}
		raw = raw[size:]
	}
	if number >= uint64(priorities) {
		return s, errSenseless
	}
	s.priority, s.bytes = priority(number), raw
	return s, nil
}
