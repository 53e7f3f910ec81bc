// Package notation reads one run of bytes from the text that a tool printed for it.
//
// There are no parsers for single tools. Numbers come from one tokenizer, and
// stand in one of a few layouts: rows after offsets, plain hex, or a list.
// String literals and base64 are the other two forms. Detect tries each on the
// first lines and returns every reading that fits, because only the other half
// can sometimes tell which is right.
package notation

import (
	"fmt"

	"wireproof/internal/hint"
	"wireproof/mirror/paste/lines"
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

// radixFormats names the values that are not hex. Characters have the radix 0.
var radixFormats = [...]Format{0: Chars, 2: Bits, 8: Octal, 10: Decimal}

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
	// Around is the text beside a weakly marked value, which may as well be part of an ordinary file.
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
	if r.Format != Binary {
		text = lines.UTF8(text)
	}
	half, err := r.read(text)
	if err == nil && len(half.Pieces[0].Data) > MaxHalf {
		return Half{}, ErrTooLarge
	}
	return half, err
}

// AsBytes is the reading that decodes nothing.
func AsBytes() Reading {
	return Reading{Format: Binary, read: func(text []byte) (Half, error) { return whole(text, Marked), nil }}
}
