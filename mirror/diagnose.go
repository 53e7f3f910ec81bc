package mirror

import (
	"io"
	"slices"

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
		findings[i].Text = describeFinding(&findings[i])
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
