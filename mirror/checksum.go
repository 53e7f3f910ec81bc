package mirror

import (
	"encoding/binary"
	"math/bits"

	"wireproof/internal/event"
	"wireproof/mirror/align"
)

// checksumNeutral says that the halves differ, yet have one TCP checksum. It
// adds up only what can count: the edits, and bytes that shifted by an odd distance.
func (h Halves) checksumNeutral(changes []align.Change) bool {
	if len(changes) == 0 || len(h.Original) != len(h.Changed) {
		return false
	}
	var was, is uint64
	var previous align.Edit
	for _, e := range sortedEdits(changes) {
		if (previous.A1-previous.B1)%2 != 0 {
			e.A0, e.B0 = previous.A1, previous.B1
		}
		was += wordSum(h.Original, e.A0, e.A1)
		is += wordSum(h.Changed, e.B0, e.B1)
		previous = e.Edit
	}
	return was%0xffff == is%0xffff
}

// wordSum adds up the part of data's 16-bit words that lies in a range, modulo 65,535.
func wordSum(data []byte, from, to int) uint64 {
	var sum, carry uint64
	p := data[from:to]
	for ; len(p) >= 32; p = p[32:] {
		sum, carry = bits.Add64(sum, binary.LittleEndian.Uint64(p), carry)
		sum, carry = bits.Add64(sum, binary.LittleEndian.Uint64(p[8:]), carry)
		sum, carry = bits.Add64(sum, binary.LittleEndian.Uint64(p[16:]), carry)
		sum, carry = bits.Add64(sum, binary.LittleEndian.Uint64(p[24:]), carry)
	}
	sum = sum%0xffff + carry
	for i, c := range p {
		sum += uint64(c) << (i % 2 * 8)
	}
	return sum << (from % 2 * 8) % 0xffff
}

// largestSegment is the payload of a jumbo frame.
const largestSegment = 8960

func checksumClue(d *event.Diagnosis) event.Clue {
	first, last := d.Findings[0], d.Findings[len(d.Findings)-1]
	reach := last.Offset + last.Length + max(last.Distance, 0) - first.Offset - min(first.Distance, 0)
	caveat := " This is firm only if the damage lay within one segment."
	if reach == 1 {
		caveat = ""
	} else if reach > largestSegment {
		caveat = " The damage spans several segments, each with a checksum of its own, so this is only a hint."
	}
	switch {
	case d.OriginalBytes != d.ChangedBytes:
		return event.Clue{Kind: event.ClueLengthChanged, Text: "The length changed. TCP numbers every byte, so damage on the wire " +
			"cannot do that. Unless damage beside these halves makes up for it, look at a proxy, the hosts or the application."}
	case d.ChecksumNeutral:
		return event.Clue{Kind: event.ClueChecksumNeutral, Text: "The damage is checksum-neutral: the TCP checksum is unchanged, " +
			"so TCP could not have seen it. It may have happened anywhere, the wire included." + caveat}
	}
	return event.Clue{Kind: event.ClueChecksumChanged, Text: "The damage changes the TCP checksum, so it happened outside the " +
		"checksum's cover (in a host, an offload, a proxy, or a router that writes a new checksum), " +
		"or nothing verified the checksum." + caveat}
}
