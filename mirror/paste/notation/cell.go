package notation

import (
	"bytes"
	"slices"
	"strings"

	"wireproof/mirror/paste/lines"
)

// cell is how a row writes each of its values.
type cell struct {
	// radix is 2, 8, 10 or 16, or 0 for the characters of od -c.
	radix uint64
	// size is the bytes in a value, and digits its length in text, or 0 where that varies.
	size, digits int
	// reversed says that a hex value has its last byte first. Values in other radixes always have.
	reversed bool
	// marked says that each value has 0x in front.
	marked bool
}

const anyGap = 1 << 30

// cellsLike lists the cells of which a word may be one.
func cellsLike(word []byte) []cell {
	found := []cell{{size: 1}}
	n, end := scanNumber(word, 0)
	digits := len(n.digits)
	if digits == 0 || end < len(word) && word[end] != '-' {
		return found
	}
	if digits%2 == 0 && !n.negative {
		found = append(found, cell{radix: 16, size: digits / 2, digits: digits, marked: n.marked})
	}
	if _, decimal := ParseDigits(n.digits, 10); n.marked || !decimal && digits != 22 {
		return found
	}
	for size := 1; size <= 8; size *= 2 {
		found = append(found, cell{radix: 10, size: size})
		if digits == (8*size+2)/3 || size == 1 && digits == 4 && word[0] == '0' {
			found = append(found, cell{radix: 8, size: size, digits: digits})
		}
	}
	if digits == 8 {
		found = append(found, cell{radix: 2, size: 1, digits: digits})
	}
	return found
}

// appendCells decodes up to limit bytes of text. It stops early at a word that
// is no cell, or at a gap wider than maxGap. The rest keeps the space before it.
func (c cell) appendCells(data, text []byte, limit, maxGap int) (more, rest []byte) {
	switch c.radix {
	case 0:
		return appendChars(data, text)
	case 16:
		return c.appendHexCells(data, text, limit, maxGap)
	}
	end, full := 0, len(data)+limit
	if c.digits > 0 && c.digits <= 11 {
		data, end = c.appendPadded(data, text, full)
	}
	for len(data) < full {
		at := end
		for at < len(text) && lines.IsSpace(text[at]) {
			at++
		}
		n, next := scanNumber(text, at)
		if !c.fits(n) || next < len(text) && !lines.IsSpace(text[next]) {
			break
		}
		longer, ok := n.appendValue(data, c.radix, c.size)
		if !ok {
			break
		}
		data, end = longer, next
	}
	return data, text[end:]
}

// appendPadded is the fast way through cells of one length that stand one space apart. It returns where they end.
func (c cell) appendPadded(data, text []byte, full int) (more []byte, end int) {
	for ; len(data) < full && end+c.digits < len(text) && text[end] == ' '; end += 1 + c.digits {
		var value, seen uint64
		for _, digit := range text[end+1:][:c.digits] {
			value, seen = value*c.radix+uint64(digit-'0'), seen|uint64(digit-'0')
		}
		if next := end + 1 + c.digits; seen >= c.radix || value>>(8*c.size) != 0 ||
			next < len(text) && text[next] != ' ' {
			break
		}
		for range c.size {
			data, value = append(data, byte(value)), value>>8
		}
	}
	return data, end
}

// fillSpaced is the fast way through hex of one or two bytes after single spaces. It returns their size and their end.
func (c cell) fillSpaced(out, text []byte) (n, end int) {
	for c.size == 1 && n < len(out) && end+3 < len(text) {
		high, low := nibbles[text[end+1]], nibbles[text[end+2]]
		if high|low >= notHex || text[end] != ' ' || text[end+3] != ' ' {
			break
		}
		out[n], n, end = high<<4|low, n+1, end+3
	}
	first := count(c.reversed)
	for c.size == 2 && n+1 < len(out) && end+5 < len(text) {
		t := text[end:][:6]
		a, b, x, y := nibbles[t[1]], nibbles[t[2]], nibbles[t[3]], nibbles[t[4]]
		if a|b|x|y >= notHex || t[0] != ' ' || t[5] != ' ' {
			break
		}
		out[n+first], out[n+1-first], n, end = a<<4|b, x<<4|y, n+2, end+5
	}
	return n, end
}

func (c cell) fits(n number) bool {
	if c.digits > 0 {
		return len(n.digits) == c.digits && !n.negative && !n.marked
	}
	// Only hexdump -d pads decimal numbers with zeros.
	return !n.marked && (len(n.digits) < 2 || n.digits[0] != '0' || len(n.digits) == 5 && c.size == 2)
}

// endsCell holds the characters that may follow a hex value. Some tools put a dash in the middle of a row.
var endsCell = [256]bool{' ': true, '\t': true, '-': true, ',': true}

func (c cell) appendHexCells(data, text []byte, limit, maxGap int) (more, rest []byte) {
	data = slices.Grow(data, len(text)/2)
	out := data[len(data):][:min(limit, len(text)/2)]
	kept, end := 0, 0
	for {
		n, at := c.fillSpaced(out[kept:], text[end:])
		kept, end = kept+n, end+at
		if kept == len(out) {
			break
		}
		at = end
		for at < len(text) && endsCell[text[at]] {
			at++
		}
		if kept > 0 && at-end > maxGap {
			break
		}
		n, at = c.fillOne(out[kept:], text, at)
		if n == 0 {
			break
		}
		n += kept
		if c.reversed {
			slices.Reverse(out[kept:n])
		}
		short := n-kept < c.size
		kept, end = n, at
		if short {
			break
		}
	}
	return data[:len(data)+kept], text[end:]
}

// fillOne decodes the hex cell at text[at], and returns its size, or 0 if there is none, and where it ends.
func (c cell) fillOne(out, text []byte, at int) (n, end int) {
	if c.marked && at+2 < len(text) && text[at+1]|0x20 == 'x' {
		at += 2
	}
	for full := min(len(out), c.size); n < full && at+1 < len(text); n, at = n+1, at+2 {
		high, low := nibbles[text[at]], nibbles[text[at+1]]
		if high|low >= notHex {
			break
		}
		out[n] = high<<4 | low
	}
	if at < len(text) && !endsCell[text[at]] {
		return 0, at
	}
	return n, at
}

// escapeLetters are those after a backslash for the bytes from 7 to 13.
const escapeLetters = "abtnvfr"

// appendChars decodes the cells of od -c: four columns each, filled from the right, so that a space is a blank one.
func appendChars(data, text []byte) (more, rest []byte) {
	if spare := len(text) % 4; len(lines.SkipSpace(text[:spare])) == 0 {
		text = text[spare:]
	}
	for ; len(text) >= 4 && text[0] == ' '; text = text[4:] {
		high, middle, low := text[1]-'0', text[2]-'0', text[3]-'0'
		switch {
		case high < 4 && middle|low < 8:
			data = append(data, high<<6|middle<<3|low)
		case text[1] == ' ' && text[2] == ' ':
			data = append(data, text[3])
		case text[1] != ' ' || text[2] != '\\':
			return data, text
		case text[3] == '0':
			data = append(data, 0)
		case strings.IndexByte(escapeLetters, text[3]) >= 0:
			data = append(data, byte('\a'+strings.IndexByte(escapeLetters, text[3])))
		default:
			return data, text
		}
	}
	return data, text
}

// hasCharNames recognises a row of od -a.
func hasCharNames(body []byte) bool {
	const names = " nul soh stx etx eot enq ack bel bs ht nl lf vt ff cr so si dle dc1 dc2 dc3 dc4 nak syn etb " +
		"can em sub esc fs gs rs us sp del "
	named := false
	for word := range bytes.FieldsSeq(body) {
		if len(word) > 1 && !bytes.Contains([]byte(names), slices.Concat([]byte(" "), word, []byte(" "))) {
			return false
		}
		named = named || len(word) > 1 && !IsHex(word)
	}
	return named
}
