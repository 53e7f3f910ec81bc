package notation

import (
	"math/bits"
	"slices"

	"wireproof/mirror/paste/lines"
)

// notHex has a bit that no digit has.
const notHex = 0x10

var nibbles = func() (table [256]byte) {
	for c := range table {
		table[c] = notHex
	}
	for value := range byte(16) {
		table["0123456789abcdef"[value]], table["0123456789ABCDEF"[value]] = value, value
	}
	return table
}()

// HexRun counts the hex digits that text begins with.
func HexRun(text []byte) int {
	for i, c := range text {
		if nibbles[c] == notHex {
			return i
		}
	}
	return len(text)
}

// IsHex says that a word is all hex digits.
func IsHex(word []byte) bool { return len(word) > 0 && HexRun(word) == len(word) }

// AppendHex decodes the pairs of hex digits that text begins with. Unlike
// encoding/hex it stops at the first other character, so a row takes one pass.
func AppendHex(data, text []byte) (more, rest []byte) {
	data = slices.Grow(data, len(text)/2)
	out := data[len(data):][:len(text)/2]
	for i := range out {
		high, low := nibbles[text[2*i]], nibbles[text[2*i+1]]
		if high|low >= notHex {
			return data[:len(data)+i], text[2*i:]
		}
		out[i] = high<<4 | low
	}
	return data[:len(data)+len(out)], text[2*len(out):]
}

// AppendGroups decodes words of hex, up to the first other word.
// The rest begins with the space before what it did not decode.
func AppendGroups(data, text []byte) (more, rest []byte) {
	for word := text; len(word) > 0; word = lines.SkipSpace(text) {
		more, rest = AppendHex(data, word)
		if len(more) == len(data) || len(rest) > 0 && !lines.IsSpace(rest[0]) {
			break
		}
		data, text = more, rest
	}
	return data, text
}

// Nibble is the value of a hex digit, and 16 for any other character.
func Nibble(c byte) byte { return nibbles[c] }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }

// number is the tokenizer's result: a run of hex digits, before its radix is known.
type number struct {
	digits []byte
	// marked says that 0x, \x or the like makes it hex.
	marked, negative bool
}

// scanNumber reads the number at text[at], and returns where it ends. It has no digits if there is none.
func scanNumber(text []byte, at int) (n number, end int) {
	if at < len(text) && text[at] == '-' {
		n.negative = true
		at++
	}
	if at+2 < len(text) && text[at+1]|0x20 == 'x' && (text[at] == '0' || text[at] == '\\' || text[at] == '#') {
		n.marked = true
		at += 2
	}
	end = at
	for end < len(text) && nibbles[text[end]] != notHex {
		end++
	}
	n.digits = text[at:end]
	return n, end
}

// ParseDigits reads a number that fits 64 bits.
func ParseDigits(digits []byte, radix uint64) (value uint64, ok bool) {
	for _, c := range digits {
		digit := uint64(nibbles[c])
		over, low := bits.Mul64(value, radix)
		value = low + digit
		if digit >= radix || over != 0 || value < low {
			return 0, false
		}
	}
	return value, len(digits) > 0
}

// appendValue appends n as size bytes, least significant first, if it fits them with or without a sign.
func (n number) appendValue(data []byte, radix uint64, size int) ([]byte, bool) {
	value, ok := ParseDigits(n.digits, radix)
	most := uint64(1)<<(8*size) - 1
	if n.negative {
		most = most/2 + 1
	}
	if !ok || value > most {
		return data, false
	}
	if n.negative {
		value = -value
	}
	for range size {
		data, value = append(data, byte(value)), value>>8
	}
	return data, true
}
