package mirror

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"wireproof/internal/event"
	"wireproof/mirror/align"
)

// checksumNeutral says that the halves differ, yet have the same TCP checksum. It adds up only the
// bytes that can affect the sum: the edits, and those that shifted by an odd distance.
func (h Halves) checksumNeutral(changes []align.Change) bool {
	if len(changes) == 0 || h.size(original) != h.size(changed) {
		return false
	}
	var was, is uint64
	var previous align.Edit
	for _, e := range sortedEdits(changes) {
		if (previous.A1-previous.B1)%2 != 0 {
			e.A0, e.B0 = previous.A1, previous.B1
		}
		was += wordSum(h.buffer(original).Slice(e.A0, e.A1))
		is += wordSum(h.buffer(changed).Slice(e.B0, e.B1))
		previous = e.Edit
	}
	return was%0xffff == is%0xffff
}

// wordSum adds up the part of a half's 16-bit words that lies in b, modulo 65,535.
func wordSum(b align.Buffer) (sum uint64) {
	for _, piece := range b.Pieces(align.Piece) {
		sum += pieceSum(piece)
	}
	return sum << (b.Offset() % 2 * 8) % 0xffff
}

func pieceSum(p []byte) uint64 {
	var sum, carry uint64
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
	return sum % 0xffff
}

func checksumClue(d *event.Diagnosis) event.Clue {
	first, last := d.Findings[0], d.Findings[len(d.Findings)-1]
	reach := last.Offset + last.Length + max(last.Distance, 0) - first.Offset - min(first.Distance, 0)
	switch {
	case d.OriginalBytes != d.ChangedBytes:
		return event.Clue{Kind: event.ClueLengthChanged, Text: lengthChangedClue}
	case d.ChecksumNeutral:
		return event.Clue{Kind: event.ClueChecksumNeutral, Text: checksumNeutralClue + checksumCaveat(reach)}
	}
	return event.Clue{Kind: event.ClueChecksumChanged, Text: checksumChangedClue + checksumCaveat(reach)}
}

// rewordChecksumClue fits the clue to what is known of a mismatch: that it was a datagram, or that TCP
// discarded or delivered it.
func rewordChecksumClue(d *event.Diagnosis, m *event.Mismatch) {
	for i, clue := range d.Clues {
		switch {
		case m.Datagram && clue.Kind == event.ClueChecksumNeutral:
			d.Clues[i].Text = datagramNeutral
		case m.Datagram && clue.Kind == event.ClueChecksumChanged && m.Rechecksummed:
			d.Clues[i].Text = datagramRelayed
		case m.Datagram && clue.Kind == event.ClueChecksumChanged:
			d.Clues[i].Text = datagramSumChanged
		case m.Datagram && clue.Kind == event.ClueLengthChanged:
			d.Clues[i].Text = datagramResized
		case m.Discarded && clue.Kind == event.ClueChecksumChanged:
			d.Clues[i].Text = segmentDiscarded
		case clue.Kind == event.ClueChecksumChanged:
			d.Clues[i].Text = strings.Replace(clue.Text, checksumWouldCatch, checksumMissed, 1)
		}
	}
}

// Clues on the checksum, for damage that TCP did not deliver.
const (
	datagramNeutral = "The datagram had no checksum when it was sent, and one would not have helped: the damage " +
		"keeps the 16-bit sum of TCP and UDP, so it reaches applications too."
	segmentDiscarded = "The damage changes the TCP checksum, so TCP threw the segment away. " +
		"It happened after that checksum was written."
	datagramResized = "The datagram's length changed. Look at what writes its headers anew: a relay, a tunnel " +
		"or a NAT."
	datagramSumChanged = "The datagram had no checksum when it was sent. The damage changes the 16-bit sum of TCP " +
		"and UDP, so a checksum catches it unless a relay or an offload writes a new one afterwards. " +
		"About 1 in 65,536 of random damage keeps the sum."
	datagramRelayed = "The damage changes the 16-bit sum of TCP and UDP, but something on the path, such as a relay, " +
		"writes new checksums. Damage inside it gets a valid one, and reaches applications."
)

const lengthChangedClue = "The length changed. TCP numbers every byte, so damage on the wire cannot do that. " +
	"Unless damage beside these halves makes up for it, look at a proxy, the hosts or the application."

const checksumNeutralClue = "TCP could not have caught this: the damage is checksum-neutral, " +
	"so it may have happened anywhere, the wire included."

// Two files need not have crossed a network, so only a run's mismatch can say that TCP missed the damage.
const (
	checksumWouldCatch  = "TCP's checksum would catch this"
	checksumMissed      = "TCP should have caught this and did not"
	checksumChangedClue = checksumWouldCatch +
		": look at a host, an offload, or a proxy or router that writes new checksums."
)

// checksumCaveat qualifies a clue about the checksum. Reach is the number of bytes from the first damage to the last.
func checksumCaveat(reach int64) string {
	const largestSegment = 8960 // the payload of a jumbo frame
	switch {
	case reach == 1:
		return ""
	case reach > largestSegment:
		return " The damage spans several segments, each with a checksum of its own, so this is only a hint."
	}
	return " This is firm only if the damage lay within one segment."
}
