// Package notation reads one run of bytes from the text that a tool printed for it.
//
// There are no parsers for single tools. Numbers come from one tokenizer, and
// stand in one of a few layouts: rows after offsets, plain hex, or a list.
// String literals and base64 are the other two forms. Detect tries each on the
// first lines and returns every reading that fits, because only the other half
// can sometimes tell which is right.
package notation

import (
	"bytes"
	"fmt"
	"slices"

	"wireproof/internal/hint"
	"wireproof/mirror/input/lines"
)

// MaxHalf is the size of the largest half, in bytes.
const MaxHalf = 1 << 30

// ErrTooLarge says that an input passed MaxHalf.
var ErrTooLarge = hint.With(fmt.Errorf("it holds more than 1 GiB (%d bytes), the limit for one half", MaxHalf),
	"cut out the damaged part first; cmp says where it starts")

// Format is a way to read an input. The empty one asks for detection.
type Format string

// The formats that hold one half.
const (
	Binary       Format = "binary"
	Hex          Format = "hex"
	XXD          Format = "xxd"
	HexdumpC     Format = "hexdump-C"
	Hexdump      Format = "hexdump"
	OD           Format = "od"
	Rows         Format = "rows"
	WordsLE      Format = "words-le"
	WordsBE      Format = "words-be"
	Decimal      Format = "decimal"
	Octal        Format = "octal"
	Bits         Format = "bits"
	Chars        Format = "od-c"
	String       Format = "string"
	StringLatin1 Format = "string-latin1"
	Base64       Format = "base64"
)

// Formats lists them.
func Formats() []Format {
	return []Format{
		Binary, Hex, XXD, HexdumpC, Hexdump, OD, Rows, WordsLE, WordsBE,
		Decimal, Octal, Bits, Chars, String, StringLatin1, Base64,
	}
}

// End says what a text shows of where its bytes end.
type End int

// The sorts of end.
const (
	// Marked is a final offset, a closing bracket or the end of a binary file.
	Marked End = iota
	// Unmarked is taken for the end, though a cut would look the same.
	Unmarked
	// Open is the end of an excerpt: more bytes may follow.
	Open
)

// Piece is bytes that a text shows without a break.
type Piece struct {
	Start int64
	Data  []byte
	// Repeats is the row that a closing * says goes on, for an unknown length.
	Repeats []byte
}

// Half is what a text holds.
type Half struct {
	// Pieces has one element, or several where rows are left out.
	Pieces []Piece
	// HasOffsets says that the text gave the pieces' starts.
	HasOffsets bool
	End        End
	// Notes are clauses about the text, to follow its name.
	Notes []string
	// Around is the words beside a weakly marked value, which may as well be part of an ordinary file.
	Around string
}

func whole(data []byte, end End) Half { return Half{Pieces: []Piece{{Data: data}}, End: end} }

// Confidence says how well a reading fits.
type Confidence int

// The degrees of confidence.
const (
	// Likely readings are used. Where there are several, the text is ambiguous.
	Likely Confidence = iota
	// Doubtful ones may be ordinary text, and are used beside a half that is not.
	Doubtful
	// Unlikely ones are used only if they alone resemble the other half.
	Unlikely
)

// Reading is one way to get bytes from a text.
type Reading struct {
	Format     Format
	Confidence Confidence
	// Tentative says that if Read fails, the text was something else, and is not a damaged dump.
	Tentative bool
	read      func(text []byte) (Half, error)
}

// Read decodes the whole text.
func (r Reading) Read(text []byte) (Half, error) {
	if r.Format == Binary {
		return r.read(text)
	}
	return r.read(lines.UTF8(text))
}

// AsBytes is the reading that decodes nothing.
func AsBytes() Reading {
	return Reading{Format: Binary, read: func(text []byte) (Half, error) {
		if len(text) > MaxHalf {
			return Half{}, ErrTooLarge
		}
		return whole(text, Marked), nil
	}}
}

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
	if isLikely(literal) {
		return literal
	}
	list, plainLike := detectList(h, "")
	plain, encoded := detectPlain(h, false), detectBase64(h, false)
	switch {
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
