package notation

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// A cell is one way to print a value. It reads only what it would print.
type cell struct {
	format Format
	// mark stands before the digits.
	mark  string
	radix uint64
	// size is the number of bytes in a value. Where it is 0, the first value sets it, and a last one may be shorter.
	size int
	// digits is how many there always are, or 0 if there are no leading zeros.
	digits int
	// columns is the width to which rows pad a value that has no leading zeros.
	columns       int
	inRow, inList bool
}

var hexByte = cell{format: Hex, radix: 16, size: 1, digits: 2, inRow: true, inList: true}

// cells are tried in this order. Values of several bytes are little-endian, except for those of Hex.
var cells = []cell{
	{format: Decimal, radix: 10, size: 1, columns: 4, inRow: true, inList: true},
	hexByte,
	{format: Hex, radix: 16, inRow: true, inList: true},
	{format: WordsLE, radix: 16, inRow: true, inList: true},
	{format: Hex, mark: "0x", radix: 16, size: 1, inRow: true, inList: true},
	{format: Hex, mark: "0x", radix: 16, inRow: true, inList: true},
	{format: WordsLE, mark: "0x", radix: 16, inRow: true, inList: true},
	{format: Hex, mark: `\x`, radix: 16, inList: true},
	{format: Hex, radix: 16, size: 1, inList: true},
	{format: Decimal, radix: 10, size: 2, columns: 6, inRow: true},
	{format: Decimal, radix: 10, size: 2, digits: 5, inRow: true},
	{format: Decimal, radix: 10, size: 4, columns: 11, inRow: true},
	{format: Octal, radix: 8, size: 1, digits: 3, inRow: true, inList: true},
	{format: Octal, mark: "0o", radix: 8, size: 1, inList: true},
	{format: Octal, radix: 8, size: 2, digits: 6, inRow: true},
	{format: Octal, radix: 8, size: 4, digits: 11, inRow: true},
	{format: Bits, radix: 2, size: 1, digits: 8, inRow: true, inList: true},
	{format: Bits, mark: "0b", radix: 2, size: 1, digits: 8, inList: true},
	{format: Chars, size: 1, inRow: true},
}

// fit gives a cell the size of the first value in text, if it has none. It refuses a cell that the user ruled out.
func (c cell) fit(text []byte, named Format) (cell, bool) {
	if !hasPrefix(text, c.mark) {
		return c, false
	}
	if c.size == 0 {
		c.size = HexRun(text[len(c.mark):]) / 2
		c.digits = 2 * c.size
		isWord := c.size == 2 || c.size == 4 || c.size == 8
		if c.size == 0 || c.size == 1 && named != Hex || c.format == WordsLE && !isWord {
			return c, false
		}
	}
	switch named {
	case XXD, HexdumpC, Rows, WordsBE:
		return c, c.format == Hex
	case Hexdump:
		return c, c.format == WordsLE
	case OD:
		return c, c.format == WordsLE || c.format == Hex && c.size == 1
	}
	return c, named == "" || named == c.format
}

// isGroup says that the cell is pairs of hex digits.
func (c *cell) isGroup() bool { return c.radix == 16 && c.digits > 0 }

// mayBeCut says that more digits would make a byte's number that of another.
func (c *cell) mayBeCut(b byte) bool {
	const minus12 = 0xf4
	return c.digits == 0 && (uint64(b)*c.radix <= 0xff || c.columns > 0 && (b >= minus12 || c.size > 1))
}

// cut appends the bytes of the value that text begins with. It returns what it was given if there is none.
func (c *cell) cut(data, text []byte) (more, rest []byte) {
	rest = text
	if c.mark != "" {
		if !hasPrefix(text, c.mark) {
			return data, text
		}
		rest = text[len(c.mark):]
	}
	if c.isGroup() {
		more, rest = c.cutGroup(data, rest)
	} else {
		more, rest = c.cutNumber(data, rest)
	}
	if len(more) == len(data) || len(rest) > 0 && isAlphanumeric(rest[0]) {
		return data, text
	}
	return more, rest
}

func (c *cell) cutGroup(data, text []byte) (more, rest []byte) {
	more, _ = AppendHex(data, text[:min(len(text), c.digits)])
	if c.format == WordsLE {
		slices.Reverse(more[len(data):])
	}
	return more, text[2*(len(more)-len(data)):]
}

func (c *cell) cutNumber(data, text []byte) (more, rest []byte) {
	const mostDigits = 11
	most, negative := uint64(1)<<(8*c.size)-1, c.columns > 0 && len(text) > 0 && text[0] == '-'
	if negative {
		most, text = most/2+1, text[1:]
	}
	value, n := uint64(0), 0
	for ; n < min(len(text), mostDigits) && uint64(digitValues[text[n]]) < c.radix; n++ {
		value = value*c.radix + uint64(digitValues[text[n]])
	}
	padded := n > 1 && text[0] == '0' && (c.mark == "" || n > 3)
	if n == 0 || value > most || c.digits > 0 && n != c.digits || c.digits == 0 && padded {
		return data, text
	}
	if negative {
		value = -value
	}
	for range c.size {
		data, value = append(data, byte(value)), value>>8
	}
	return data, text[n:]
}

// cutRow appends the values that text begins with, until it has limit bytes.
func (c *cell) cutRow(data, text []byte, limit int) (more, rest []byte) {
	if c.format == Chars {
		return cutChars(data, text, limit)
	}
	for limit += len(data); len(data) < limit && len(text) > 0; {
		if c.isGroup() && c.mark == "" {
			if data, text = c.cutSpaced(data, text, limit); len(data) >= limit || len(text) == 0 {
				break
			}
		}
		word := SkipSpace(text)
		if c.digits == 2 && len(word) > 0 && word[0] == '-' { // WinDbg and OpenSSL put it in the middle
			word = SkipSpace(word[1:])
		}
		more, rest = c.cut(data, word)
		size := len(more) - len(data)
		if size == 0 || len(text)-len(rest) < c.columns && text[0] != '\t' {
			break
		}
		data, text = more, rest
		if size < c.size {
			break
		}
	}
	return data, text
}

// AppendBytes decodes the words of two hex digits that text begins with.
func AppendBytes(data, text []byte) (more, rest []byte) {
	return hexByte.cutRow(data, text, maxRowWidth)
}

// cutSpaced is the usual case of cutRow, for speed: whole groups with a space on either side.
func (c *cell) cutSpaced(data, text []byte, limit int) (more, rest []byte) {
	digits, reversed := c.digits, c.format == WordsLE
	for digits == 2 && len(data) < limit && len(text) > 3 && text[0] == ' ' && text[3] == ' ' {
		high, low := digitValues[text[1]], digitValues[text[2]]
		if high|low >= 16 {
			return data, text
		}
		data, text = append(data, high<<4|low), text[3:]
	}
	for len(data) < limit && len(text) > digits+1 && text[0] == ' ' && text[digits+1] == ' ' {
		more, seen := data, byte(0)
		for i := 1; i < digits; i += 2 {
			at := i
			if reversed {
				at = digits - i
			}
			high, low := digitValues[text[at]], digitValues[text[at+1]]
			more, seen = append(more, high<<4|low), seen|high|low
		}
		if seen >= 16 {
			break
		}
		data, text = more, text[digits+1:]
	}
	return data, text
}

// odChars is how od -c prints each byte, and odBytes finds the byte from the last characters of that.
var odChars, odBytes = func() (chars [256]string, byEnding [256]byte) {
	for b := range 256 {
		switch at := strings.IndexByte("\x00\a\b\t\n\v\f\r", byte(b)); {
		case at >= 0:
			chars[b], byEnding["0abtnvfr"[at]] = `  \`+"0abtnvfr"[at:at+1], byte(b)
		case b < ' ' || b > '~':
			chars[b] = fmt.Sprintf(" %03o", b)
		default:
			chars[b] = "   " + string(rune(b))
		}
	}
	return chars, byEnding
}()

func cutChars(data, text []byte, limit int) (more, rest []byte) {
	for ; limit > 0 && len(text) >= 4; limit-- {
		b := text[3]
		if text[1] != ' ' {
			b = text[1]<<6 | text[2]&7<<3 | text[3]&7
		} else if text[2] == '\\' {
			b = odBytes[b]
		}
		if string(text[:4]) != odChars[b] {
			break
		}
		data, text = append(data, b), text[4:]
	}
	return data, text
}

// isCharsOf says that a line is the second that od -tx1c prints for a row.
func isCharsOf(line, row []byte) bool {
	printed := make([]byte, 0, 64)
	for _, b := range row {
		printed = append(printed, odChars[b]...)
	}
	return len(row) > 0 && bytes.Equal(line, bytes.TrimSpace(printed))
}

// digitValues has the value of each digit and letter, and 255 for other characters.
var digitValues = func() (values [256]byte) {
	for c := range values {
		values[c] = byte(strings.IndexRune("0123456789abcdefghijklmnopqrstuvwxyz", rune(c)))
		if 'A' <= c && c <= 'Z' {
			values[c] = byte(c - 'A' + 10)
		}
	}
	return values
}()

// HexRun counts the hex digits that text begins with.
func HexRun(text []byte) int {
	for i, c := range text {
		if digitValues[c] >= 16 {
			return i
		}
	}
	return len(text)
}

// IsHex says that a word is all hex digits.
func IsHex(word []byte) bool { return len(word) > 0 && HexRun(word) == len(word) }

// AppendHex decodes the pairs of hex digits that text begins with. Unlike encoding/hex, it stops at the first
// other character, so a row takes one pass.
func AppendHex(data, text []byte) (more, rest []byte) {
	n := 0
	for ; n+1 < len(text); n += 2 {
		high, low := digitValues[text[n]], digitValues[text[n+1]]
		if high|low >= 16 {
			break
		}
		data = append(data, high<<4|low)
	}
	return data, text[n:]
}

// ParseDigits reads a number below 2^62.
func ParseDigits(digits []byte, radix uint64) (value int64, ok bool) {
	for _, c := range digits {
		if uint64(digitValues[c]) >= radix || value >= 1<<58 {
			return 0, false
		}
		value = value*int64(radix) + int64(digitValues[c])
	}
	return value, len(digits) > 0
}
