package say

import (
	"fmt"
	"math/bits"
)

// The clues that need no figure.
const (
	LengthChangedClue = "The length changed. TCP numbers every byte, so damage on the wire cannot do that. " +
		"Unless damage beside these halves makes up for it, look at a proxy, the hosts or the application."
	ChecksumNeutralClue = "The damage is checksum-neutral: the TCP checksum is unchanged, " +
		"so TCP could not have seen it. It may have happened anywhere, the wire included."
	ChecksumChangedClue = "The damage changes the TCP checksum, so it happened outside the checksum's cover " +
		"(in a host, an offload, a proxy, or a router that writes a new checksum), or nothing verified the checksum."
	LineCodeClue = "The bits lie at +0, +39 and +58, which is what one line error becomes on a 64b/66b link " +
		"(10 Gbit/s Ethernet and up): look at cables and optics, and at why the frame check let it pass."
	TextClue = "The foreign bytes read as text."
)

// ChecksumCaveat qualifies a clue about the checksum. Reach is the number of bytes from the first damage to the last.
func ChecksumCaveat(reach int64) string {
	const largestSegment = 8960 // the payload of a jumbo frame
	switch {
	case reach == 1:
		return ""
	case reach > largestSegment:
		return " The damage spans several segments, each with a checksum of its own, so this is only a hint."
	}
	return " This is firm only if the damage lay within one segment."
}

// SizeClue says that a length or a distance is a small multiple of a unit, such as a cache line.
func SizeClue(measure string, size int64, units string) string {
	return fmt.Sprintf("The %s, %d bytes, is %s.", measure, size, units)
}

// PageOffsetClue says that damage starts at a page.
func PageOffsetClue(offset int64) string {
	return fmt.Sprintf("The offset, %#x, is a whole number of memory pages.", offset)
}

// SameBitClue says that one bit flipped in several bytes.
func SameBitClue(mask byte, count int) string {
	return fmt.Sprintf("The same bit, bit %d (%#02x), flipped in each of %d bytes: "+
		"look for a bad memory cell or data line.", bits.TrailingZeros8(mask), mask, count)
}
