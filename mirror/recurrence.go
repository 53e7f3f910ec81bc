package mirror

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"wireproof/internal/event"
)

const (
	// Something keeps coming back if it is seen minRecurrences times, and in most cases.
	minRecurrences = 3
	// maxTracked bounds the values that a group remembers.
	maxTracked = 4096
)

// counter counts how often each value is seen.
type counter[T cmp.Ordered] struct {
	seen  map[T]int
	total int
}

func (c *counter[T]) add(value T) {
	if c.seen == nil {
		c.seen = map[T]int{}
	}
	c.total++
	if len(c.seen) < maxTracked || c.seen[value] > 0 {
		c.seen[value]++
	}
}

// usual returns the value that most cases have, if there is one.
func (c *counter[T]) usual() (value T, count int, ok bool) {
	for _, value := range slices.Sorted(maps.Keys(c.seen)) {
		if count := c.seen[value]; count >= minRecurrences && 2*count > c.total {
			return value, count, true
		}
	}
	return value, 0, false
}

// recurrence looks for what the damage in a group has in common.
type recurrence struct {
	wrongBytes counter[string]
	offsets    counter[int64]
	// latest is the stream offset of the latest damage in each connection.
	latest map[event.MismatchID]int64
	// distances counts those between damaged places, and wholeSegments the multiples of each size of segment.
	distances     int
	wholeSegments map[int64]int
	// distanceBits is the OR of the distances, whose lowest bit shows how round they all are.
	distanceBits int64
}

func (r *recurrence) add(d *event.Diff) {
	if d.Rule != nil || len(d.Findings) == 0 {
		return
	}
	r.offsets.add(d.Findings[0].Offset)
	for i := range d.Findings {
		f := &d.Findings[i]
		if f.Kind == event.Overwritten || f.Kind == event.Inserted || f.Kind == event.Bitflip {
			r.wrongBytes.add(string(f.Bytes))
		}
		if m := d.Mismatch; m != nil && f.Kind != event.Unaligned {
			connection := event.MismatchID{Run: m.Run, Direction: m.Direction, Connection: m.Connection}
			r.addPlace(connection, m.StreamOffset+f.Offset)
		}
	}
}

// addPlace records the distance from the connection's previous damage, since nothing in a stream says
// where its segments began.
func (r *recurrence) addPlace(connection event.MismatchID, offset int64) {
	if r.latest == nil {
		r.latest, r.wholeSegments = map[event.MismatchID]int64{}, map[int64]int{}
	}
	previous, known := r.latest[connection]
	if known || len(r.latest) < maxTracked {
		r.latest[connection] = offset
	}
	if !known || previous == offset {
		return
	}
	r.distances, r.distanceBits = r.distances+1, r.distanceBits|(offset-previous)
	for _, unit := range usualSizes {
		if unit.kind == event.ClueSegment && (offset-previous)%unit.size == 0 {
			r.wholeSegments[unit.size]++
		}
	}
}

func (r *recurrence) list() (found []event.Recurrence) {
	if value, count, ok := r.wrongBytes.usual(); ok {
		text := fmt.Sprintf("the same wrong bytes keep coming back, in %d of %d findings", count, r.wrongBytes.total)
		found = append(found, event.Recurrence{Kind: event.SameBytes, Count: count, Text: text, Bytes: []byte(value)})
	}
	if offset, count, ok := r.offsets.usual(); ok {
		text := fmt.Sprintf("the same place keeps coming back: the damage starts at offset %#x in %d of %d",
			offset, count, r.offsets.total)
		return append(found, event.Recurrence{Kind: event.SameOffset, Count: count, Text: text})
	}
	for _, unit := range usualSizes {
		if count := r.wholeSegments[unit.size]; r.beatsChance(count, unit.size) {
			text := fmt.Sprintf("the same place in the segment keeps coming back: %d of %d distances from one "+
				"damaged place to the next are a multiple of %d bytes, the size of a TCP segment",
				count, r.distances, unit.size)
			return append(found, event.Recurrence{Kind: event.SameSegmentPlace, Count: count, Text: text})
		}
	}
	return found
}

// beatsChance says that more distances are multiples of the segment size than chance explains. It does
// not ask for all, since one short segment shifts those after it. It allows for damage at round
// offsets, which fits a round size more often.
func (r *recurrence) beatsChance(count int, segment int64) bool {
	round := min(r.distanceBits&-r.distanceBits, segment&-segment)
	byChance := float64(r.distances) * float64(round) / float64(segment)
	return 5*count >= r.distances && float64(count) > minRecurrences+5*byChance
}
