package payload

import "wireproof/internal/frame/wire"

// File is the Source of a user's own bytes, sent unchanged, round and round.
type File struct {
	Bytes []byte
	// Connections is the number of connections, which start evenly spread over the
	// file so that a short run covers as much of it as it can.
	Connections int
}

// Fill implements Source.
func (f File) Fill(payload []byte, at Place) {
	size, connections := uint64(len(f.Bytes)), uint64(f.Connections)
	slot := (uint64(at.Connection) + connections - 1) % connections
	// A file is always mirrored, so half of what came between the headers was payload.
	sent := (uint64(at.Offset) - (at.Frame+1)*wire.HeaderSize) / 2
	start := (slot*size/connections + sent) % size
	filled := copy(payload, f.Bytes[start:])
	filled += copy(payload[filled:], f.Bytes[:start])
	for filled < len(payload) {
		filled += copy(payload[filled:], payload[:filled])
	}
}

// PatternAt implements Source.
func (File) PatternAt(Place) int { return NotGenerated }
