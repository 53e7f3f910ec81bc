package mirror

import (
	"fmt"
	"math/bits"
	"slices"

	"wireproof/internal/event"
	"wireproof/mirror/align"
)

const (
	cacheLine = 64
	page      = 4096
	tlsRecord = 16384
	// largestPacket is the most that a network or its offloads handle at once.
	largestPacket = 64 << 10
	// Text is at least minText characters in a row, of which a clue quotes maxQuote.
	minText  = 8
	maxQuote = 64
)

// clues lists what an expert would notice. Each kind comes once, from the first finding that shows it.
func (h Halves) clues(d *event.Diagnosis) []event.Clue {
	if len(d.Findings) == 0 || d.Rule != nil && encodingCause(d.Rule.Kind) != "" {
		return nil
	}
	if !h.OnWire && len(h.Gaps) == 0 && !h.Clipped && mostlyForeign(d) {
		return []event.Clue{{Kind: event.ClueUnrelated, Text: "Most of the changed half could not be matched " +
			"with the original. Check that the two are copies of the same data."}}
	}
	var clues []event.Clue
	add := func(clue event.Clue, finding int) {
		known := slices.ContainsFunc(clues, func(c event.Clue) bool { return c.Kind == clue.Kind })
		clue.Finding = finding
		if clue.Kind != "" && !known {
			clues = append(clues, clue)
		}
	}
	if d.OriginalBytes != d.ChangedBytes || !slices.ContainsFunc(d.OwnFindings(), h.outgrowsPackets) {
		add(checksumClue(d), 0)
	}
	if d.Rule == nil || d.Rule.Kind == event.RuleStuckBit {
		add(h.sameBitClue(d.Findings), 0)
	}
	for i := range d.Findings {
		f := &d.Findings[i]
		switch {
		case f.Kind == event.Unaligned || f.ByRule:
			continue
		case h.outgrowsPackets(*f):
			add(partClue(f), i+1)
		default:
			add(lineCodeClue(f), i+1)
			add(sizeClue(f), i+1)
			add(boundaryClue(f), i+1)
		}
		add(h.textClue(f), i+1)
	}
	return clues
}

// mostlyForeign says that over half of the changed half does not come from the original. Where the
// differ gave up, the part that it aligned stands for the whole.
func mostlyForeign(d *event.Diagnosis) bool {
	foreign, aligned := int64(0), d.ChangedBytes
	for _, f := range d.OwnFindings() {
		if f.Kind == event.Unaligned {
			aligned -= f.ChangedLength
		} else if f.Foreign() {
			foreign += f.ChangedLength
		}
	}
	return 2*foreign > aligned || aligned == 0 && d.ChangedBytes > 0
}

// outgrowsPackets says that f is too long, or moved too far, to point at a network or at memory.
func (h Halves) outgrowsPackets(f event.Finding) bool {
	return !h.OnWire && max(f.Length, f.Distance, -f.Distance) > largestPacket
}

// partClue notices damage of whole mebibytes. A few bytes at its ends may be right by chance.
func partClue(f *event.Finding) event.Clue {
	const mebibyte, byChance = 1 << 20, 4
	size := (f.Length + byChance) / mebibyte * mebibyte
	if size < f.Length {
		return event.Clue{}
	}
	return event.Clue{Kind: event.CluePart, Text: fmt.Sprintf("The length fits a part of %d MiB: look at the program "+
		"that cut the data up or put it together, as in a multipart upload or a parallel download.", size/mebibyte)}
}

func sizeClue(f *event.Finding) event.Clue {
	if f.Kind == event.Bitflip {
		return event.Clue{}
	}
	if kind, unit := usualSize(f.Length); kind != "" {
		return event.Clue{Kind: kind, Text: fmt.Sprintf("The length, %d bytes, is %s.", f.Length, unit)}
	}
	distance := max(f.Distance, -f.Distance)
	if kind, unit := usualSize(distance); kind != "" && f.Distance == f.DistanceMax {
		return event.Clue{Kind: kind, Text: fmt.Sprintf("The distance, %d bytes, is %s.", distance, unit)}
	}
	return event.Clue{}
}

// usualSizes are units of memory and of the network, and the most of each that a clue names.
var usualSizes = []struct {
	kind        event.ClueKind
	size, most  int64
	noun, where string
}{
	{event.ClueTLSRecord, tlsRecord, 1, "full TLS record", ", or 4 memory pages: look at proxies and kernel TLS"},
	{event.CluePage, page, 512, "memory page", ": look at DMA, splice and zero-copy paths"},
	{event.ClueCacheLine, cacheLine, 4, "cache line", ": look at memory, DMA and cache coherence"},
	{event.ClueSegment, 1448, 45, "TCP segment", " at MTU 1500 with timestamps"},
	{event.ClueSegment, 1460, 45, "TCP segment", " at MTU 1500"},
	{event.ClueSegment, 1428, 9, "TCP segment", " over IPv6 at MTU 1500 with timestamps"},
	{event.ClueSegment, 1440, 9, "TCP segment", " over IPv6 at MTU 1500"},
	{event.ClueSegment, 1408, 9, "TCP segment", " at MTU 1460 with timestamps"},
	{event.ClueSegment, 1398, 9, "TCP segment", " at MTU 1450 with timestamps"},
	{event.ClueSegment, 1228, 9, "TCP segment", " at MTU 1280 with timestamps"},
	{event.ClueSegment, 8948, 7, "TCP segment", " at MTU 9000 with timestamps"},
	{event.ClueSegment, 8949, 7, "TCP segment", " at MTU 9001 with timestamps"},
	{event.ClueSegment, 8960, 7, "TCP segment", " at MTU 9000"},
	{event.ClueSegment, 536, 1, "TCP segment", " of the default size"},
}

// usualSize names the unit of memory or of the network of which n is a small multiple.
func usualSize(n int64) (event.ClueKind, string) {
	for _, unit := range usualSizes {
		if count := n / unit.size; n%unit.size == 0 && count >= 1 && count <= unit.most {
			return unit.kind, countRange(count, count, unit.noun) + unit.where
		}
	}
	return "", ""
}

// boundaryClue notices damage that starts exactly at a page. Smaller units fit too often by chance.
func boundaryClue(f *event.Finding) event.Clue {
	if f.Kind == event.Bitflip || f.Offset == 0 || f.Offset%page != 0 ||
		f.OffsetMin != nil && f.Offset-*f.OffsetMin >= cacheLine {
		return event.Clue{}
	}
	text := fmt.Sprintf("The offset, %#x, is a whole number of memory pages.", f.Offset)
	return event.Clue{Kind: event.CluePage, Text: text}
}

// lineCodeClue notices the mark of the 64b/66b descrambler, x^58 + x^39 + 1,
// which repeats each wrong bit 39 and 58 bits later.
func lineCodeClue(f *event.Finding) event.Clue {
	if len(f.Bits) != 3 || f.Bits[1]-f.Bits[0] != 39 || f.Bits[2]-f.Bits[0] != 58 {
		return event.Clue{}
	}
	return event.Clue{Kind: event.ClueLineCode, Text: "The bits lie at +0, +39 and +58, which is what one line error " +
		"becomes on a 64b/66b link (10 Gbit/s Ethernet and up): look at cables and optics, " +
		"and at why the frame check let it pass."}
}

// sameBitClue notices two or more bytes that changed in place, all in one and the same bit.
func (h Halves) sameBitClue(findings []event.Finding) event.Clue {
	var mask byte
	count := 0
	for i := range findings {
		f := &findings[i]
		if f.Kind != event.Bitflip && f.Kind != event.Overwritten {
			continue
		}
		for start, piece := range h.originalOf(f).Pieces(align.Piece) {
			is := h.arrived(f).From(start).First(len(piece)).Bytes()
			for at, was := range piece {
				mask |= was ^ is[at]
				if bits.OnesCount8(mask) > 1 {
					return event.Clue{}
				}
				count += bits.OnesCount8(was ^ is[at])
			}
		}
	}
	if count < 2 {
		return event.Clue{}
	}
	return event.Clue{Kind: event.ClueSameBit, Text: fmt.Sprintf("The same bit, bit %d (%#02x), flipped in each of "+
		"%d bytes: look for a bad memory cell or data line.", bits.TrailingZeros8(mask), mask, count)}
}

// textClue notices foreign bytes that are mostly text.
func (h Halves) textClue(f *event.Finding) event.Clue {
	if !f.Foreign() {
		return event.Clue{}
	}
	sample := h.shownFrom(changed, h.index(changed, f.ChangedOffset), int(min(f.ChangedLength, page)))
	var longest []byte
	readable, start := 0, 0
	for i, c := range sample {
		if (c < ' ' || c > '~') && c != '\r' && c != '\n' && c != '\t' {
			start = i + 1
			continue
		}
		readable++
		if i+1-start > len(longest) {
			longest = sample[start : i+1]
		}
	}
	// Random bytes are 38% readable, so among them a run proves little unless it is long.
	mostly := len(longest) >= minText && readable*10 >= len(sample)*9
	if !mostly && len(longest) < 3*minText || align.CommonPrefix(longest, longest[1:]) == len(longest)-1 {
		return event.Clue{}
	}
	quote := string(longest[:min(len(longest), maxQuote)])
	return event.Clue{Kind: event.ClueText, Text: "The foreign bytes read as text.", Quote: quote}
}
