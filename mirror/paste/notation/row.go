package notation

import (
	"bytes"
	"unicode/utf8"
)

// Offset is the number that begins a row, before its radix is known.
type Offset struct {
	Digits []byte
	// marked says that 0x stands before it, and colon that a colon or a bar follows.
	marked, colon bool
}

// CutOffset splits a row after its offset, and after the symbol that gdb adds.
func CutOffset(line []byte) (o Offset, rest []byte, ok bool) {
	for len(line) > 0 && (line[0] == '|' || line[0] == '>' || line[0] == ' ') {
		line = line[1:]
	}
	o.marked = len(line) > 2 && line[0] == '0' && line[1]|0x20 == 'x'
	if o.marked {
		line = line[2:]
	}
	if len(line) > 17 && line[8] == '`' { // WinDbg parts an address in two
		line = line[9:]
	}
	n := HexRun(line[:min(len(line), 17)])
	o.Digits, rest = line[:n], line[n:]
	if o.marked && hasPrefix(rest, " <") {
		rest = rest[bytes.Index(rest, []byte(">:"))+1:]
	}
	o.colon = len(rest) > 0 && (rest[0] == ':' || rest[0] == '|')
	if o.colon {
		rest = rest[1:]
	}
	return o, rest, n <= 16 && (n >= 2 || n == 1 && o.colon) && (len(rest) == 0 || isSpace(rest[0]))
}

// Value reads the offset. Of a kernel's address it keeps the low digits, which are enough to add up.
func (o Offset) Value(radix uint64) (int64, bool) {
	return ParseDigits(o.Digits[max(0, len(o.Digits)-14):], radix)
}

// isPadded says that the offset is written as ordinary numbers are not.
func (o Offset) isPadded() bool { return o.marked || len(o.Digits) >= 4 && o.Digits[0] == '0' }

// dotted is how most tools show each byte in a column of text.
var dotted = func() (shown [256]byte) {
	for b := range shown {
		shown[b] = '.'
		if ' ' <= b && b <= '~' {
			shown[b] = byte(b)
		}
	}
	return shown
}()

// isColumn says that text shows a row's bytes as characters, perhaps between borders.
func isColumn(text, row []byte) bool {
	text = SkipSpace(text)
	inner := text
	if n := len(text) - 1; n > 0 && (text[n] == '|' || text[n] == '<') {
		inner = text[:n]
		if text[0] == '|' || text[0] == '>' {
			inner = text[1:n]
		}
	}
	if isDotted(inner, row) || isDotted(text, row) {
		return true
	}
	for _, candidate := range [][]byte{inner, text, bytes.TrimSuffix(text, []byte("|"))} {
		if isSpelled(candidate, row, false) || isSpelled(candidate, row, true) {
			return true
		}
	}
	return false
}

func isDotted(text, row []byte) bool {
	if len(text) != len(row) {
		return false
	}
	var differences byte
	for i, b := range row {
		differences |= dotted[b] ^ text[i]
	}
	return differences == 0
}

// isSpelled allows for what tools and pasting do to a column: spaces come and go or are shown as dots, letters
// change their case, and a byte that is not ASCII may be shown as any character that is not.
func isSpelled(text, row []byte, spaceIsDot bool) bool {
	for _, b := range row {
		want := dotted[b]
		if b == ' ' && !spaceIsDot {
			continue
		} else if b == ' ' {
			want = '.'
		}
		text = SkipSpace(text)
		char, size := utf8.DecodeRune(text)
		switch {
		case b == 0xa0 && char != '.' && char != 0xa0 && char != utf8.RuneError: // Latin-1's other space
			size = 0
		case size > 0 && (text[0] == want || isAlphanumeric(want) && digitValues[text[0]] == digitValues[want]):
		case size > 0 && want != b && (char > '~' || char < ' ' || char == '?' && b > '~'):
		case b == 0xa0 || b == '|': // a bar may have been removed with the borders
			size = 0
		default:
			return false
		}
		text = text[size:]
	}
	return len(SkipSpace(text)) == 0
}
