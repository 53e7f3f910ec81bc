package payload

import "wireproof/internal/frame/wire"

// Replay is a Source that repeats a fixed set of payloads, for write modes
// that lend their pages to the kernel and so can never rewrite them.
type Replay struct {
	Of     Source
	Length int
	Slots  int
}

// replayBytes is small enough to stay in the processor's cache.
const replayBytes = 4 << 20

// NewReplay repeats enough of source's frames to cover every pattern, and at
// least the given number of bytes.
func NewReplay(source Source, length, cover int) Replay {
	slots := max(len(rotation(Mixed)), min(replayBytes/length, 4096), (cover+length-1)/length)
	return Replay{Of: source, Length: length, Slots: slots}
}

// Slot says which payload a place gets.
func (r Replay) Slot(at Place) int {
	return int((at.Frame + uint64(at.Connection)) % uint64(r.Slots))
}

// FillSlot writes the whole payload of one slot.
func (r Replay) FillSlot(payload []byte, slot int) { r.Of.Fill(payload, r.placeOf(slot)) }

func (r Replay) placeOf(slot int) Place {
	return PlaceOf(0, wire.Format{Mirror: true, Length: r.Length}.MarkOf(uint64(slot)))
}

// Fill implements Source. A short frame is the start of its slot.
func (r Replay) Fill(payload []byte, at Place) {
	whole := make([]byte, r.Length)
	r.FillSlot(whole, r.Slot(at))
	copy(payload, whole)
}

// PatternAt implements Source.
func (r Replay) PatternAt(at Place) int { return r.Of.PatternAt(r.placeOf(r.Slot(at))) }
