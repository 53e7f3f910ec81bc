package control

import "bytes"

// inbox puts the other end's chunks back in order.
type inbox struct {
	ack
	// ready has each queue's bytes from read on, as far as they have no gap.
	ready [priorities]bytes.Buffer
	// early has the chunks beyond a gap, by their offset.
	early [priorities]map[uint64][]byte
}

// add takes a segment that arrived whole. A frame's number keeps a chunk from
// arriving twice, and one is sent again only when it is known to be lost, so
// chunks never overlap.
func (b *inbox) add(s segment) error {
	if s.sent < b.seen {
		return errSenseless
	}
	gap := s.sent - b.seen
	b.seen, b.missing = s.sent, b.missing<<gap|(1<<gap-1)
	if len(s.bytes) == 0 {
		return nil
	}
	b.missing &^= 1
	ready := &b.ready[s.priority]
	due := func() uint64 { return b.read[s.priority] + uint64(ready.Len()) }
	if s.offset < due() || s.offset > b.read[s.priority]+readWindow {
		return errSenseless
	}
	if b.early[s.priority] == nil {
		b.early[s.priority] = map[uint64][]byte{}
	}
	early := b.early[s.priority]
	early[s.offset] = bytes.Clone(s.bytes)
	for next := early[due()]; next != nil; next = early[due()] {
		delete(early, due())
		ready.Write(next)
	}
	return nil
}

// take moves some of a queue's bytes into buffer.
func (b *inbox) take(p priority, buffer []byte) int {
	n, _ := b.ready[p].Read(buffer)
	b.read[p] += uint64(n)
	return n
}
