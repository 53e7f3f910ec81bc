package mirror

import (
	"slices"
	"sort"

	"wireproof/internal/event"
	"wireproof/mirror/align"
)

// side picks one of the halves.
type side int

const (
	original side = iota
	changed
)

// longestFiller is enough for the differ to keep the damage on either side of a gap apart.
const longestFiller = 32

// Gap is a stretch that the input does not show. Both buffers hold the same
// filler in its place, which is never reported, and need not be as long as the gap.
type Gap struct {
	// At is where the filler begins in the original and in the changed buffer.
	At     [2]int
	Filler int
	// excess is how much longer the gap is than its filler. skipped is the sum of that over this gap and those before.
	excess, skipped int64
}

// IsWhole says that the filler is as long as the gap.
func (g Gap) IsWhole() bool { return g.excess == 0 }

// AppendGap adds bytes that are not shown to the end of both halves.
func (h *Halves) AppendGap(length int64) {
	if length > longestFiller {
		h.AppendWideGap(length)
	} else {
		h.appendFiller(int(length), length)
	}
}

// AppendWideGap is AppendGap for a gap that no finding may reach across, however short.
func (h *Halves) AppendWideGap(length int64) {
	h.appendFiller(longestFiller+int(length%2), length) // the checksum depends on whether an offset is odd
}

// AppendUnknownRest says that both halves go on alike, for an unknown length.
func (h *Halves) AppendUnknownRest() { h.appendFiller(longestFiller, 0) }

func (h *Halves) appendFiller(filler int, length int64) {
	gap := Gap{At: [2]int{len(h.Original), len(h.Changed)}, Filler: filler, excess: length - int64(filler)}
	gap.skipped = gap.excess
	if len(h.Gaps) > 0 {
		gap.skipped += h.Gaps[len(h.Gaps)-1].skipped
	}
	for range filler {
		x := uint64(len(h.Original)+1) * 0x9e3779b97f4a7c15
		noise := byte((x^x>>29)*x>>56)%255 + 1 // never zero, which would pass for a part of zeroed bytes
		h.Original, h.Changed = append(h.Original, noise), append(h.Changed, noise)
	}
	h.Gaps = append(h.Gaps, gap)
}

// gapsBefore counts the gaps whose filler ends at or before an index.
func (h Halves) gapsBefore(s side, index int) int {
	return sort.Search(len(h.Gaps), func(i int) bool { return h.Gaps[i].At[s]+h.Gaps[i].Filler > index })
}

// offset turns an index into a buffer into the offset that the input gives that byte.
func (h Halves) offset(s side, index int) int64 {
	n := h.gapsBefore(s, index)
	if n < len(h.Gaps) && index > h.Gaps[n].At[s] { // stay within a gap that is shorter than its filler
		gap := h.Gaps[n]
		index = int(min(int64(index), int64(gap.At[s])+max(0, int64(gap.Filler)+gap.excess-1)))
	}
	if n > 0 {
		return h.Start + int64(index) + h.Gaps[n-1].skipped
	}
	return h.Start + int64(index)
}

// index is the inverse of offset.
func (h Halves) index(s side, offset int64) int {
	if len(h.Gaps) == 0 {
		return int(offset - h.Start)
	}
	return sort.Search(h.size(s), func(i int) bool { return h.offset(s, i) >= offset })
}

func (h Halves) bytesAt(s side, offset, length int64) align.Buffer {
	return h.buffer(s).From(h.index(s, offset)).First(int(length))
}

// shownFrom returns some bytes from an index on, but stops short of the first filler.
func (h Halves) shownFrom(s side, index, length int) []byte {
	if n := h.gapsBefore(s, index); n < len(h.Gaps) {
		length = min(length, max(0, h.Gaps[n].At[s]-index))
	}
	return h.buffer(s).From(index).First(length).Bytes()
}

// hasFiller says that some of the bytes from an index on are filler.
func (h Halves) hasFiller(s side, index, length int64) bool {
	n := h.gapsBefore(s, int(index))
	return length > 0 && n < len(h.Gaps) && int64(h.Gaps[n].At[s]) < index+length
}

// placeSpans turns the spans' buffer indexes into the input's offsets, and folds all filler away.
func (h Halves) placeSpans(spans []event.Span) (placed []event.Span) {
	for _, whole := range spans {
		for _, span := range h.splitAtGaps(whole) {
			from, changedFrom := h.offset(original, int(span.Offset)), h.offset(changed, int(span.ChangedOffset))
			span.Length = h.offset(original, int(span.Offset+span.Length)) - from
			span.ChangedLength = h.offset(changed, int(span.ChangedOffset+span.ChangedLength)) - changedFrom
			span.Offset, span.ChangedOffset = from, changedFrom
			last := len(placed) - 1
			if last < 0 || !span.Folded || !placed[last].Folded || placed[last].Finding != span.Finding {
				placed = append(placed, span)
				continue
			}
			placed[last].Length += span.Length
			placed[last].ChangedLength += span.ChangedLength
			placed[last].Unknown = placed[last].Unknown || span.Unknown
		}
	}
	return slices.DeleteFunc(placed, func(s event.Span) bool { return s.Length <= 0 && s.ChangedLength <= 0 })
}

func (h Halves) splitAtGaps(span event.Span) (parts []event.Span) {
	unknown := func(from, to int64) bool {
		return h.hasFiller(original, span.Offset+from, min(to, span.Length)-from) ||
			h.hasFiller(changed, span.ChangedOffset+from, min(to, span.ChangedLength)-from)
	}
	size := max(span.Length, span.ChangedLength)
	span.Unknown = unknown(0, size)
	if span.Folded || !span.Unknown {
		return []event.Span{span}
	}
	for from, to := int64(0), int64(1); from < size; from, to = to, to+1 {
		hidden := unknown(from, to)
		for to < size && unknown(to, to+1) == hidden {
			to++
		}
		part := h.span(align.Edit{
			A0: int(span.Offset + min(from, span.Length)), A1: int(span.Offset + min(to, span.Length)),
			B0: int(span.ChangedOffset + min(from, span.ChangedLength)),
			B1: int(span.ChangedOffset + min(to, span.ChangedLength)),
		}, span.Finding, hidden)
		part.Unknown = hidden
		parts = append(parts, part)
	}
	return parts
}

// withoutOverhang handles a half that is only an excerpt. It drops what the other half has past the
// excerpt's end, since nothing shows that to be damage.
func (h Halves) withoutOverhang() Halves {
	if !h.OriginalOpen && !h.ChangedOpen {
		return h
	}
	changes := align.Compare(h.buffer(original), h.buffer(changed), maxFindings)
	if len(changes) == 0 {
		return h
	}
	last := changes[len(changes)-1]
	e := last.Edits[0]
	switch {
	case last.Kind == event.Truncated && h.ChangedOpen:
		h.Original = h.Original[:e.A0]
	case e.A0 == len(h.Original) && h.OriginalOpen:
		h.Changed = h.Changed[:e.B0]
	case last.Kind == event.Duplicated && h.OriginalOpen && len(h.Changed)-e.B1 == len(h.Original)-e.A1 &&
		align.CommonPrefix(h.Changed[e.B0:], h.Original[e.A0:]) == len(h.Original)-e.A0:
		h.Changed = h.Changed[:len(h.Changed)-last.Length] // a gain that fits at the very end too
	}
	return h
}
