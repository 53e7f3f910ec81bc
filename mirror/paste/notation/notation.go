// Package notation reads one run of bytes from the text that a tool printed for it.
//
// A reading counts only if its bytes print again as the text: each value as its cell spells it, each offset as
// the sum of the rows before it, and each column of text as its row. What is left over must show no bytes.
// Every notation is tried, and every reading that counts is returned, since only the other half can tell
// some of them apart. An end that the notation does not mark is open.
package notation

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"wireproof/internal/hint"
	"wireproof/internal/lazy"
)

// MaxHalf is the size of the largest half, in bytes.
const MaxHalf = 1 << 30

// ErrTooLarge says that an input passed MaxHalf.
var ErrTooLarge = hint.With(fmt.Errorf("it holds more than 1 GiB (%d bytes), the limit for one half", MaxHalf),
	"cut out the damaged part first; cmp says where it starts")

// ErrNoBytes says that a text shows no bytes in any notation.
var ErrNoBytes = errors.New("it " + unreadable)

const unreadable = "looks like a dump of bytes, but is in no form that diff can read"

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
var Formats = []Format{
	Binary, Hex, XXD, HexdumpC, Hexdump, OD, Rows, WordsLE, WordsBE,
	Decimal, Octal, Bits, Chars, String, StringLatin1, Base64,
}

// End says what a text shows of where its bytes end.
type End int

// The sorts of end.
const (
	// Marked is a final offset, a short last row, a closing bracket, a stated length or the end of a file.
	Marked End = iota
	// Open is an end that a cut would leave too.
	Open
	// Cut is one after which the text says that there is more.
	Cut
)

// Piece is bytes that a text shows without a break.
type Piece struct {
	Start int64
	Data  []byte
	// Repeats is the row that a closing * says goes on, for an unknown length.
	Repeats []byte
}

// End is the offset after the piece's last byte.
func (p Piece) End() int64 { return p.Start + int64(len(p.Data)) }

// Reading is the bytes that a text prints in one notation.
type Reading struct {
	Format Format
	// Pieces has one element, or several where rows are left out.
	Pieces     []Piece
	HasOffsets bool
	End        End
	// LastUnsure says that a cut may have taken digits off the last number.
	LastUnsure bool
	// Weak says that ordinary text reads like this too, so the reading needs the other half's support.
	Weak bool
	// Notes are clauses about the text, to follow its name.
	Notes  []string
	Around Around
}

// AsBytes is the reading that decodes nothing.
func AsBytes(content []byte) Reading {
	return Reading{Format: Binary, Pieces: []Piece{{Data: content}}}
}

// Data returns the first piece's bytes.
func (r Reading) Data() []byte { return r.Pieces[0].Data }

// Equal says that two readings hold the same bytes.
func (r Reading) Equal(other Reading) bool {
	return slices.EqualFunc(r.Pieces, other.Pieces, func(x, y Piece) bool { return bytes.Equal(x.Data, y.Data) })
}

// Options say what is known of a text.
type Options struct {
	// Named is the format that the user gave, or empty.
	Named Format
	// Labelled says that the text begins with a label for the bytes, and goes on after them with other matter.
	Labelled bool
}

// Read returns the readings of a cleaned text, or else why it has none.
func Read(text []byte, o Options) ([]Reading, error) {
	if o.Named != "" && len(bytes.TrimSpace(text)) == 0 {
		return []Reading{{Format: o.Named, Pieces: []Piece{{}}}}, nil
	}
	found, err := readRows(text, o)
	if found == nil && err == nil {
		found, err = readWrapped(text, o)
	}
	for i, r := range found {
		if len(r.Data()) > MaxHalf {
			return nil, ErrTooLarge
		}
		found[i].Format, found[i].Weak = cmp.Or(o.Named, r.Format), r.Weak && o.Named == ""
	}
	if len(found) == 0 {
		return nil, explain(text, err)
	}
	if o.Named == "" && found[0].Format == String { // a structured log puts the rows of a dump in a string
		if rows, _ := readRows(found[0].Data(), o); rows != nil {
			found[0].Weak = true
			return append(rows, found[0]), nil
		}
	}
	return found, nil
}

// Likely returns the readings that are not weak.
func Likely(all []Reading) []Reading {
	return slices.DeleteFunc(slices.Clone(all), func(r Reading) bool { return r.Weak })
}

var odNames = lazy.Regexp(`(?m)^\s*\d{7}( +\S{1,3})* +(nul|soh|stx|etx|eot|enq|ack|bel|bs|ht|nl|cr|esc|sp|del)\b`)

// explain replaces an error with its cause, where that is well known.
func explain(text []byte, err error) error {
	if odNames().Match(text[:min(len(text), 1024)]) {
		return hint.With(errors.New("it is the output of od -a, which drops the top bit of each byte"),
			"dump it again with od -c or od -tx1")
	}
	return cmp.Or(err, ErrNoBytes)
}
