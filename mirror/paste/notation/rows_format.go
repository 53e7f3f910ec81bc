package notation

import (
	"bytes"

	"wireproof/mirror/paste/lines"
)

// orders returns the layout, or for hex words whose byte order nothing shows, one for each order.
func (f *fit) orders(named Format) []*rowLayout {
	as := func(reversed bool) *rowLayout {
		layout := f.rowLayout
		layout.reversed = reversed
		layout.format = f.formatOf(reversed)
		return &layout
	}
	digits := len(f.first.Digits)
	likeOD := !f.first.colon && !f.first.marked && !f.marked && (!f.hasText || f.border == '>') &&
		(digits == 6 || digits == 7 || digits > 7 && f.size == 2)
	switch {
	case f.radix != 16 || f.size == 1:
		return []*rowLayout{as(false)}
	case named != "" && named != OD:
		return []*rowLayout{as(named == WordsLE || named == Hexdump)}
	case f.orderShown:
		return []*rowLayout{as(f.reversed)}
	case likeOD:
		return []*rowLayout{as(true)}
	case f.size > 8 || f.size&(f.size-1) != 0 || f.size == 8 && f.width == 32 && !f.hasText && !f.marked:
		return []*rowLayout{as(false)} // no machine word, or the rows of a wireproof dump
	}
	return []*rowLayout{as(false), as(true)}
}

func (f *fit) formatOf(reversed bool) Format {
	digits := len(f.first.Digits)
	plain := !f.first.colon && digits >= 4 && !f.marked
	switch {
	case f.radix != 16:
		return radixFormats[f.radix]
	case reversed && plain && f.size == 2 && digits >= 6 && !f.hasText:
		return Hexdump
	case reversed:
		return WordsLE
	case f.marked && f.size > 1 || !f.orderShown && (f.size == 4 || f.size == 8) && f.width != 32:
		return WordsBE
	case f.first.colon && (digits >= 7 || f.first.marked) && !f.marked && !f.hashed:
		return XXD
	case plain && f.size == 1 && f.hasText && f.border == '|':
		return HexdumpC
	case plain && f.size == 1 && (!f.hasText || f.border == '>' && digits <= 7):
		return OD
	}
	return Rows
}

// confidence keeps tables of numbers and other ordinary text from passing for rows.
func (s *sample) confidence(f *fit, format Format) (c Confidence, ok bool) {
	shown := f.textAgrees && (f.width >= 4 || s.isPadded())
	titles := maxTitle
	if shown {
		titles *= 2
	}
	constant := len(s.rows) > 1 && !s.noOffsets && !f.hashed &&
		bytes.Equal(s.rows[0].offset.Digits, s.rows[len(s.rows)-1].offset.Digits) && f.steps == 0 && !s.isPadded()
	switch {
	case s.others > max(len(s.rows), titles) || constant || 3*f.parsed < len(s.rows) && f.radix != 0:
		return Likely, false
	case shown || s.noOffsets:
		return Likely, shown
	case format == XXD || format == HexdumpC || f.hashed:
		return Likely, f.radix == 16
	case format == OD || format == Hexdump:
		if f.steps == 0 && (!s.isPadded() || f.width < 8) {
			return Doubtful, true
		}
		return Likely, true
	}
	return Likely, s.isByOffsets(f)
}

// isByOffsets says that the offsets alone show rows, where neither a column of text nor a well-known layout does.
func (s *sample) isByOffsets(f *fit) bool {
	digits, padded := len(s.first.Digits), s.isPadded()
	switch {
	case f.radix == 10 && !f.aligned && !padded:
		return false
	case f.steps > 0 && 2*f.steps >= f.possibleSteps:
		long := digits >= 6 || f.radix == 16
		return f.width >= 4 && (long || padded) || padded && long
	case f.width < 4:
		return false
	case len(s.rows) > 1: // rows are missing, which reading will say
		fromZero := len(bytes.Trim(s.first.Digits, "0")) == 0
		return padded && fromZero && (s.first.colon || digits != f.digits) && 2*f.parsed >= len(s.rows)
	}
	return (padded || f.radix == 16 && s.first.Digits[0] == '0') && (s.first.colon || digits == 7)
}

// resemblesRow is lenient, so that a damaged row is an error and is not taken for a title.
func resemblesRow(text []byte) bool {
	text = text[:min(len(text), 48)]
	digits, others := 0, 0
	for _, c := range text {
		if nibbles[c] != notHex {
			digits++
		} else if !lines.IsSpace(c) {
			others++
		}
	}
	return digits >= 20 && digits >= 5*others
}
