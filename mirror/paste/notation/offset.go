package notation

import (
	"bytes"

	"wireproof/mirror/paste/lines"
)

// Offset is the offset or address that a row begins with.
type Offset struct {
	Digits []byte
	// marked says that it has 0x in front, and colon that one follows.
	marked, colon bool
}

// Value reads the offset, of which an address keeps only the low 62 bits.
func (o Offset) Value(radix uint64) (int64, bool) {
	value, ok := ParseDigits(o.Digits, radix)
	return int64(value &^ (3 << 62)), ok
}

// CutOffset splits a line after its offset, in any of these spellings:
//
//	00000010   0x0010:   0010 -   |00000010|   [0010]   00000010h:
//	00000000`0012ff40   0B3D:0100   0x404040 <buffer+16>:   (ptrval):
//
// The rest keeps the space before it.
func CutOffset(text []byte) (o Offset, rest []byte, ok bool) {
	bracketed := len(text) > 0 && text[0] == '['
	if bracketed || len(text) > 0 && text[0] == '|' {
		text = lines.SkipSpace(text[1:])
	} else if len(text) > 0 && text[0] == '>' {
		text = bytes.TrimLeft(text, ">")
	}
	n, end := scanNumber(text, 0)
	o, rest = Offset{Digits: n.digits, marked: n.marked}, text[end:]
	if len(n.digits) == 0 || n.negative {
		return hiddenPointer(text)
	}
	if bracketed && !bytes.HasPrefix(rest, []byte("]")) {
		return o, nil, false
	}
	if len(rest) > 1 && rest[0] != ' ' && rest[1] != ' ' {
		o.Digits, rest = secondPart(o.Digits, rest)
	}
	if len(rest) > 0 && (rest[0] == 'h' || rest[0] == ']' || rest[0] == '|' || rest[0] == ')') {
		rest = rest[1:]
	}
	if o.marked && bytes.HasPrefix(rest, []byte(" <")) {
		rest = rest[bytes.Index(rest, []byte(">:"))+1:]
	}
	switch {
	case len(rest) > 0 && rest[0] == ':':
		o.colon, rest = true, rest[1:]
	case len(rest) > 2 && rest[2] == ' ' && rest[0] == ' ' && (rest[1] == '-' || rest[1] == '|' || rest[1] == ':'):
		o.colon, rest = true, rest[2:]
	}
	joined := o.colon && len(o.Digits) >= 4 && len(rest) > 2 && rest[2] == ' ' // as in 0010:0b b9
	return o, rest, (o.colon || len(o.Digits) >= 3) && (len(rest) == 0 || lines.IsSpace(rest[0]) || joined)
}

// secondPart reads on in an address that is written in two parts.
func secondPart(first, rest []byte) (digits, after []byte) {
	second := rest[1:][:HexRun(rest[1:])]
	switch {
	case rest[0] == '`' && len(second) == 8:
		return append(bytes.Clone(first), second...), rest[9:]
	case rest[0] == ':' && len(first) == 4 && len(second) == 4:
		return second, rest[5:]
	}
	return first, rest
}

// hiddenPointer reads what Linux prints for an address that it cannot hash yet.
func hiddenPointer(text []byte) (o Offset, rest []byte, ok bool) {
	word, _ := lines.Field(text[:min(len(text), 20)])
	if !bytes.HasSuffix(word, []byte("):")) || !bytes.Contains(word, []byte("ptrval")) {
		return o, nil, false
	}
	return Offset{colon: true}, text[len(word):], true
}

func isStar(text []byte) bool {
	return len(text) > 0 && len(text) < 200 && len(bytes.Trim(text, "|*: ")) == 0 && bytes.Count(text, []byte("*")) == 1
}

// isDecoration recognises a border, or a ruler that numbers the columns.
func isDecoration(text []byte) bool {
	if len(text) > 400 {
		return false
	}
	var next, step uint64
	count, words := 0, 0
	for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r > '~' || !isAlphanumeric(byte(r)) }) {
		words++
		value, ok := ParseDigits(word, 16)
		decimal, _ := ParseDigits(word, 10)
		if count == 1 {
			step = value - next
		}
		switch {
		case !ok || len(word) > 2:
		case count == 0 || step > 0 && (value == next+step || decimal == next+step):
			count, next = count+1, next+step
		default:
			return count >= 8
		}
	}
	return words == 0 || count >= 8
}

// unboxed redraws the borders of a row in ASCII.
func unboxed(text []byte) []byte {
	if len(text) == 0 || text[0] != "│"[0] {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("│"), []byte("|")), []byte("┊"), []byte(" "))
}
