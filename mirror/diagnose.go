package mirror

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/mirror/align"
)

// Past these many findings the rest is unaligned. An event has to stay small.
const (
	maxLiveFindings = 100
	maxFindings     = 10_000
	// sampleSize is how many of a finding's bytes it carries.
	sampleSize = 32
)

// Halves are two buffers that should have been equal.
type Halves struct {
	Original, Changed []byte
	// Start is the offset of their first byte.
	Start int64
	// Gaps are the stretches that an input does not show, in order.
	Gaps []Gap
	// OriginalOpen and ChangedOpen mark an excerpt, which may go on past its last byte.
	OriginalOpen, ChangedOpen bool
	// Clipped says that equal bytes before Start are not shown.
	Clipped bool
	// OnWire says that the halves are a packet or a part of a stream, so that the network may have done any damage.
	OnWire bool
	// files, if set, stand in for Original and Changed.
	files *[2]align.Buffer
}

// InFiles returns halves of any size, which are read as they are needed. Use them within align.Reading.
func InFiles(original, changed *io.SectionReader) Halves {
	return Halves{files: &[2]align.Buffer{
		align.InFile(original, int(original.Size())), align.InFile(changed, int(changed.Size())),
	}}
}

func (h Halves) buffer(s side) align.Buffer {
	if h.files != nil {
		return h.files[s]
	}
	return align.InMemory([...][]byte{h.Original, h.Changed}[s])
}

func (h Halves) size(s side) int { return h.buffer(s).Len() }

// Compare says what happened to the bytes, and shows as much of them as view asks for.
func (h Halves) Compare(view View) event.Diagnosis {
	h = h.withoutOverhang()
	a := h.explain(maxFindings)
	return h.diagnosis(a, h.findings(a), view)
}

// explanation holds the changes that turn one half into the other, and the rule that some of them follow.
type explanation struct {
	changes []align.Change
	rule    *event.Rule
	// byRule has an element for each change, if there is a rule.
	byRule []bool
}

func (a explanation) followsRule(change int) bool { return change < len(a.byRule) && a.byRule[change] }

// Diagnose fills in the diagnosis of d's mismatch, which keeps no reference to the halves.
func Diagnose(d *Dump) { d.Mismatch.Diagnosis = d.Compare(eventView()) }

// Compare is Halves.Compare with what the mismatch knows about the stream.
func (d *Dump) Compare(view View) event.Diagnosis {
	h, m := Halves{Original: d.Original, Changed: d.Changed, OnWire: true}, &d.Mismatch
	a := h.explain(maxLiveFindings)
	// Stamps have a period too, so where wrong bytes came from goes first.
	if a.rule == nil || a.rule.Kind == event.RulePeriodic {
		if joined := d.joinTraced(a.changes); len(joined) < len(a.changes) {
			a = explanation{changes: joined}
		}
	}
	findings := h.findings(a)
	for i := range findings {
		f := &findings[i]
		if f.Kind == event.Truncated && !m.StreamEnded {
			f.Kind = event.Dropped
		}
		if !f.ByRule {
			d.trace(f)
		}
	}
	findings = d.addOmitted(findings)
	for i := range findings {
		findings[i].Region = regionAt(m.Layout, findings[i].Offset)
	}
	diagnosis := h.diagnosis(a, findings, view)
	rewordChecksumClue(&diagnosis, m)
	return diagnosis
}

func (h Halves) diagnosis(a explanation, findings []event.Finding, view View) event.Diagnosis {
	for i := range findings {
		findings[i].Text = findingText(&findings[i])
	}
	d := event.Diagnosis{
		Findings:        findings,
		Rule:            a.rule,
		ChecksumNeutral: h.checksumNeutral(a.changes),
		Start:           h.Start,
		OriginalBytes:   h.offset(original, h.size(original)) - h.Start,
		ChangedBytes:    h.offset(changed, h.size(changed)) - h.Start,
		Excerpt:         h.excerpt(a, view),
	}
	d.Clues = h.clues(&d)
	return d
}

func (h Halves) findings(a explanation) []event.Finding {
	findings := make([]event.Finding, len(a.changes))
	for i, c := range a.changes {
		findings[i] = h.finding(c)
		findings[i].ByRule = a.followsRule(i)
	}
	return findings
}

func (h Halves) finding(c align.Change) event.Finding {
	result := c.Edits[0]
	if c.Distance > 0 {
		result = c.Edits[1]
	}
	at := func(index int) int64 { return h.offset(original, index) }
	f := event.Finding{
		Kind: c.Kind, Offset: at(c.Offset), Length: int64(c.Length),
		Distance: int64(c.Distance), DistanceMax: int64(c.DistanceMax),
		ChangedOffset: h.offset(changed, result.B0), ChangedLength: int64(result.B1 - result.B0),
	}
	if c.OffsetMin < c.Offset {
		f.OffsetMin = new(at(c.OffsetMin))
	}
	if c.OffsetMax > c.Offset {
		f.OffsetMax = new(at(c.OffsetMax))
	}
	if c.LengthMax > c.Length {
		f.LengthMax = int64(c.LengthMax)
	}
	if c.Copied {
		f.CopyOf = new(at(c.CopyOf))
	}
	content := h.shownFrom(changed, result.B0, min(result.B1-result.B0, sampleSize))
	if result.B0 == result.B1 {
		content = h.shownFrom(original, c.Offset, min(c.Length, sampleSize))
	}
	f.Bytes = slices.Clone(content)
	switch {
	case c.Kind == event.Bitflip:
		f.Bits = flippedBits(h.originalOf(&f).Bytes(), h.arrived(&f).Bytes())
	case c.Kind == event.Unaligned:
		f.Length, f.ChangedLength = at(result.A1)-f.Offset, h.offset(changed, result.B1)-f.ChangedOffset
	case c.Distance != 0:
		f.Distance = at(c.Offset+c.Distance) - f.Offset
		f.DistanceMax += f.Distance - int64(c.Distance)
	}
	return f
}

// originalOf returns the bytes of the original that f changed or removed. F must not be an insertion.
func (h Halves) originalOf(f *event.Finding) align.Buffer {
	return h.bytesAt(original, f.Offset, f.Length)
}

// arrived returns the bytes that f put in the changed half.
func (h Halves) arrived(f *event.Finding) align.Buffer {
	return h.bytesAt(changed, f.ChangedOffset, f.ChangedLength)
}

func flippedBits(was, is []byte) (flipped []int) {
	for bit := range 8 * len(was) {
		if (was[bit/8]^is[bit/8])>>(bit%8)&1 != 0 {
			flipped = append(flipped, bit)
		}
	}
	return flipped
}

// addOmitted counts the lost bytes that the dump had no room for.
func (d *Dump) addOmitted(findings []event.Finding) []event.Finding {
	m := &d.Mismatch
	if m.Omitted == 0 {
		return findings
	}
	for i, f := range slices.Backward(findings) {
		if (f.Kind == event.Dropped || f.Kind == event.Truncated) && !f.ByRule {
			findings[i].Length += m.Omitted
			return findings
		}
	}
	lost := event.Finding{
		Kind: event.Dropped, Offset: int64(len(d.Original)), Length: m.Omitted, ChangedOffset: int64(len(d.Changed)),
	}
	if m.StreamEnded {
		lost.Kind = event.Truncated
	}
	return append(findings, lost)
}

func regionAt(layout []event.Stretch, offset int64) event.Region {
	region := event.RegionPayload
	for _, stretch := range layout {
		if stretch.Offset <= offset {
			region = stretch.Region
		}
	}
	return region
}

// findingText puts a finding in words, such as "one zero byte moved 819 to 828
// bytes later, from 0x68".
func findingText(f *event.Finding) string {
	what := byteCount(f.Length, f.Length, onlyZeros(f))
	var text string
	switch f.Kind {
	case event.Displaced:
		text = fmt.Sprintf("%s moved %s, from %#x", what, moveDistance(f.Distance, f.DistanceMax), f.Offset)
	case event.Swapped:
		text = fmt.Sprintf("%s changed places, at %#x and %#x",
			twoBlocks(f.Length, f.Length), f.Offset, f.Offset+f.Distance)
	case event.Bitflip:
		text = flippedBitsText(f)
	case event.Zeroed:
		text = fmt.Sprintf("%s became zero at %#x", what, f.Offset)
	case event.Truncated:
		text = fmt.Sprintf("%s %s cut off the end, at %#x", what, wasOrWere(f.Length), f.Offset)
	case event.Dropped, event.Duplicated, event.Inserted:
		text = fmt.Sprintf("%s %s %s %s", what, wasOrWere(f.Length), f.Kind, findingPlace(f))
	case event.Overwritten:
		text = fmt.Sprintf("%s %s overwritten at %#x", what, wasOrWere(f.Length), f.Offset)
	default:
		if f.ByRule {
			return fmt.Sprintf("the rule turned %s from %#x into %d", what, f.Offset, f.ChangedLength)
		}
		text = fmt.Sprintf("%s from %#x could not be aligned with the %s in their place: too much differs",
			what, f.Offset, byteCount(f.ChangedLength, f.ChangedLength, false))
	}
	return text + otherPlaces(f) + findingOrigin(f)
}

// byteCount counts bytes: "one zero byte", "4 to 9 bytes".
func byteCount(least, most int64, zero bool) string {
	noun := "byte"
	if zero {
		noun = "zero byte"
	}
	return countRange(least, most, noun)
}

func countRange(least, most int64, noun string) string {
	switch {
	case most == 1:
		return "one " + noun
	case least == most:
		return fmt.Sprintf("%d %ss", most, noun)
	}
	return fmt.Sprintf("%d to %d %ss", least, most, noun)
}

func twoBlocks(least, most int64) string {
	if most == 1 {
		return "two bytes"
	}
	return "two blocks of " + byteCount(least, most, false)
}

func wasOrWere(n int64) string {
	if n == 1 {
		return "was"
	}
	return "were"
}

func moveDistance(nearest, farthest int64) string {
	if nearest < 0 {
		return byteCount(-nearest, -farthest, false) + " earlier"
	}
	return byteCount(nearest, farthest, false) + " later"
}

func findingPlace(f *event.Finding) string {
	if f.OffsetMin != nil {
		return fmt.Sprintf("somewhere from %#x to %#x", *f.OffsetMin, f.Offset)
	}
	return fmt.Sprintf("at %#x", f.Offset)
}

func flippedBitsText(f *event.Finding) string {
	if len(f.Bits) == 1 {
		return fmt.Sprintf("one bit flipped at %#x: bit %d", f.Offset, f.Bits[0])
	}
	each := make([]string, len(f.Bits))
	for i, bit := range f.Bits {
		each[i] = fmt.Sprintf("bit %d of %#x", bit%8, f.Offset+int64(bit/8))
	}
	return fmt.Sprintf("%d bits flipped: %s", len(f.Bits), strings.Join(each, ", "))
}

// otherPlaces gives the other offsets that fit, as they do in repetitive data, unless the sentence has them already.
func otherPlaces(f *event.Finding) string {
	earliest, latest := f.Offset, f.Offset
	if f.OffsetMin != nil {
		earliest = *f.OffsetMin
	}
	if f.OffsetMax != nil {
		latest = *f.OffsetMax
	}
	switch {
	case f.LengthMax > 0:
		return fmt.Sprintf(" (or up to %d bytes, from as early as %#x)", f.LengthMax, earliest)
	case earliest == latest:
		return ""
	case f.Kind == event.Displaced || f.Kind == event.Swapped:
		return fmt.Sprintf(" (%#x to %#x fit)", earliest, latest)
	case f.Kind == event.Truncated:
		return fmt.Sprintf(" (or dropped as early as %#x)", earliest)
	}
	return ""
}

func findingOrigin(f *event.Finding) string {
	switch f.Origin {
	case event.OriginThisConnection:
		return fmt.Sprintf("; the bytes were sent on this connection, at stream offset %d", f.Source.Offset)
	case event.OriginOtherConnection:
		return fmt.Sprintf("; the bytes were sent on another connection, number %d, at stream offset %d",
			f.Source.Connection, f.Source.Offset)
	case event.OriginPartlyRun:
		return fmt.Sprintf("; some of the bytes were sent on connection %d, after stream offset %d",
			f.Source.Connection, f.Source.Offset)
	case event.OriginOutside:
		return "; the bytes hold none of the run's stamps, so they came from outside the run"
	}
	switch {
	case f.CopyOf == nil:
		return ""
	case *f.CopyOf+f.Length == f.Offset:
		return ", a repeat of the bytes just before"
	}
	return fmt.Sprintf(", a copy of the bytes at %#x", *f.CopyOf)
}
