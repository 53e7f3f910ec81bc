package say

import (
	"fmt"

	"wireproof/internal/event"
)

// DamageRange is how far the findings of one sort vary in a group.
type DamageRange struct {
	Kind event.Kind
	// Size and Distance are the least and the most. A bitflip's size counts bits.
	Size, Distance       [2]int64
	Zero, Later, Earlier bool
}

func (r DamageRange) String() string {
	what, how := byteCount(r.Size[0], r.Size[1], r.Zero), byteCount(r.Distance[0], r.Distance[1], false)
	switch {
	case r.Kind == event.Bitflip:
		return countRange(r.Size[0], r.Size[1], "bit") + " flipped"
	case r.Kind == event.Swapped:
		return fmt.Sprintf("%s changed places, %s apart", twoBlocks(r.Size[0], r.Size[1]), how)
	case r.Kind != event.Displaced:
		return what + " " + string(r.Kind)
	case !r.Earlier:
		how += " later"
	case !r.Later:
		how += " earlier"
	}
	return what + " moved " + how
}

// EqualHalves describes a group with no findings.
const EqualHalves = "the halves are equal"

// SameBytes says that one wrong value keeps arriving. It quotes no bytes.
func SameBytes(count, of int) string {
	return fmt.Sprintf("the same wrong bytes keep coming back, in %d of %d findings", count, of)
}

// SameOffset says that damage keeps starting at one offset.
func SameOffset(offset int64, count, of int) string {
	return fmt.Sprintf("the same place keeps coming back: the damage starts at offset %#x in %d of %d",
		offset, count, of)
}

// SameSegmentPlace says that damage in one connection lies whole segments apart.
func SameSegmentPlace(segment int64, count, of int) string {
	return fmt.Sprintf("the same place in the segment keeps coming back: %d of %d distances from one damaged place "+
		"to the next are a multiple of %d bytes, the size of a TCP segment", count, of, segment)
}

// Units counts things of a size: "one cache line", "4 memory pages".
func Units(count int64, noun string) string { return countRange(count, count, noun) }
