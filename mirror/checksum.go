package mirror

import (
	"encoding/binary"
	"math/bits"

	"wireproof/internal/event"
	"wireproof/mirror/align"
	"wireproof/report/say"
)

// checksumNeutral says that the halves differ, yet have the same TCP checksum. It adds up only the
// bytes that can affect the sum: the edits, and those that shifted by an odd distance.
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

func checksumClue(d *event.Diagnosis) event.Clue {
	first, last := d.Findings[0], d.Findings[len(d.Findings)-1]
	reach := last.Offset + last.Length + max(last.Distance, 0) - first.Offset - min(first.Distance, 0)
	switch {
	case d.OriginalBytes != d.ChangedBytes:
		return event.Clue{Kind: event.ClueLengthChanged, Text: say.LengthChangedClue}
	case d.ChecksumNeutral:
		return event.Clue{Kind: event.ClueChecksumNeutral, Text: say.ChecksumNeutralClue + say.ChecksumCaveat(reach)}
	}
	return event.Clue{Kind: event.ClueChecksumChanged, Text: say.ChecksumChangedClue + say.ChecksumCaveat(reach)}
}

// rewordChecksumClue rewords the clue for a datagram or a discarded segment, since the usual text
// assumes that TCP delivered the bytes.
func rewordChecksumClue(d *event.Diagnosis, m *event.Mismatch) {
	for i, clue := range d.Clues {
		switch {
		case m.Datagram && clue.Kind == event.ClueChecksumNeutral:
			d.Clues[i].Text = say.DatagramNeutral
		case m.Datagram && clue.Kind == event.ClueChecksumChanged:
			d.Clues[i].Text = say.DatagramDiscarded
		case m.Datagram && clue.Kind == event.ClueLengthChanged:
			d.Clues[i].Text = say.DatagramResized
		case m.Discarded && clue.Kind == event.ClueChecksumChanged:
			d.Clues[i].Text = say.SegmentDiscarded
		}
	}
}
