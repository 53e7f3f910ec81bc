package notation

import (
	"bytes"
	"fmt"
	"slices"

	"wireproof/mirror/input/lines"
)

// Detection looks at the first lines of an input.
const (
	HeadSize  = 64 << 10
	headLines = 200
	// A short dump may have more lines of title than rows.
	maxTitle = 4
)

// Line is one of the first lines of a text.
type Line struct {
	Text   []byte
	Number int
}

// head is the start of a text.
type head struct {
	text  []byte
	lines []Line
	// partial says that the text goes on.
	partial bool
}

func headOf(text []byte) head {
	h := head{text: lines.UTF8(text[:min(len(text), HeadSize)]), partial: len(text) > HeadSize}
	for l := lines.Of(h.text); len(h.lines) < headLines && l.Next(); {
		if bytes.IndexByte(l.Text, 0) >= 0 {
			return head{}
		}
		h.lines = append(h.lines, Line{l.Text, l.Number})
	}
	return h
}

// Head returns the first lines of text, or none if it is binary.
func Head(text []byte) []Line { return headOf(text).lines }

// Detect returns the readings that fit text, other than AsBytes where no other is in doubt.
func Detect(text []byte) []Reading {
	h := headOf(text)
	if len(h.lines) == 0 {
		return nil
	}
	rows := detectRows(h, "")
	if isLikely(rows) {
		return rows
	}
	values := detectValues(h)
	if len(rows) == 0 {
		return values
	}
	if isLikely(values) && values[0].Tentative {
		return values
	}
	return append(rows, unlikely(values)...)
}

// detectValues tries the layouts that have no offsets.
func detectValues(h head) []Reading {
	literal := detectLiteral(h, "")
	if isLikely(literal) && bytes.ContainsAny(h.text, `\%`) {
		return literal
	}
	list, plainLike := detectList(h, "")
	plain, encoded := detectPlain(h, false), detectBase64(h, false)
	switch {
	case isLikely(literal): // b'0bb9' is four bytes, or the hex of two
		return slices.Concat(literal, list, encoded)
	case isLikely(list) && !plainLike:
		return list
	case isLikely(encoded):
		return encoded
	case isLikely(plain):
		return slices.Concat(plain, unlikely(encoded))
	case isLikely(list):
		return list
	}
	if len(plain) > 0 {
		return slices.Concat(plain, unlikely(list), unlikely(encoded))
	}
	return slices.Concat(list, encoded, literal)
}

// Named returns the reading of text in a format that the user gave.
func Named(text []byte, format Format) Reading {
	h := headOf(text)
	var found []Reading
	switch format {
	case Binary:
		return AsBytes()
	case Hex:
		list, plainLike := detectList(h, format)
		found = slices.Concat(list, detectPlain(h, true))
		if plainLike {
			slices.Reverse(found)
		}
	case String, StringLatin1:
		found = detectLiteral(h, format)
	case Base64:
		found = detectBase64(h, true)
	default:
		list, _ := detectList(h, format)
		found = slices.Concat(detectRows(h, format), list)
	}
	if len(found) > 0 {
		return Reading{Format: format, read: found[0].read}
	}
	return Reading{Format: format, read: func(text []byte) (Half, error) {
		if len(bytes.Trim(text, "0 \r\n")) == 0 { // no bytes, at most with od's final offset
			return whole(nil, Marked), nil
		}
		return Half{}, fmt.Errorf("it does not read as %s", format)
	}}
}

func isLikely(found []Reading) bool {
	return slices.ContainsFunc(found, func(r Reading) bool { return r.Confidence == Likely })
}

func unlikely(found []Reading) []Reading {
	found = slices.DeleteFunc(found, func(r Reading) bool { return r.Format == Binary })
	for i := range found {
		found[i].Confidence = Unlikely
	}
	return found
}
