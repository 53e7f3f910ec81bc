package mirror

import (
	"fmt"
	"strings"

	"wireproof/internal/event"
)

// describeFinding puts a finding in words, such as "one zero byte moved 819 to 828
// bytes later, from 0x68".
func describeFinding(f *event.Finding) string {
	what := byteCount(f.Length, f.Length, onlyZeros(f))
	var text string
	switch f.Kind {
	case event.Displaced:
		text = fmt.Sprintf("%s moved %s, from %#x", what, moveDistance(f.Distance, f.DistanceMax), f.Offset)
	case event.Swapped:
		text = fmt.Sprintf("%s changed places, at %#x and %#x",
			twoBlocks(f.Length, f.Length), f.Offset, f.Offset+f.Distance)
	case event.Bitflip:
		text = describeFlips(f)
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

func describeFlips(f *event.Finding) string {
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
