package notation

import (
	"bytes"
	"encoding/base64"
	"slices"

	"wireproof/mirror/paste/lines"
)

// base64Layout is base64 in lines of one length, each perhaps after a prefix or in quotes.
type base64Layout struct {
	start    place
	prefix   lines.Prefix
	encoding *base64.Encoding
}

func unquoted(text []byte) []byte { return bytes.Trim(bytes.TrimPrefix(text, []byte("b'")), `"',;`) }

func isBase64(text []byte) bool {
	text = bytes.TrimRight(unquoted(text), "=")
	return len(text) > 0 && !slices.ContainsFunc(text, func(c byte) bool {
		return !isAlphanumeric(c) && c != '+' && c != '/' && c != '-' && c != '_'
	})
}

var base64Run = lines.Pattern(`[\w+/][\w+/-]*|-[\w+/-]{7,}`)

// longestBase64 finds where the data begins, and its first row. A word of a title is base64 too, but shorter.
func longestBase64(h head) (b base64Layout, row []byte) {
	for _, line := range h.lines[:min(len(h.lines), leadLines)] {
		for _, run := range base64Run().FindAllIndex(line.Text[:min(len(line.Text), 2*maxLead)], -1) {
			lead := bytes.TrimRight(line.Text[:run[0]], `"'`)
			other := base64Layout{place{line.Number, run[0]}, lines.PrefixOf(lead), base64.RawStdEncoding}
			text, _ := other.cut(line)
			if len(text) > len(row) && !isArmour(text) && isBase64(text) {
				b, row = other, text
			}
		}
	}
	return b, row
}

// cut returns a line's base64. The first line may have more after it.
func (b base64Layout) cut(line Line) (row, tail []byte) {
	if line.Number != b.start.line {
		return unquoted(b.prefix.Strip(line.Text)), nil
	}
	text := line.Text[b.start.column:]
	row = text
	for _, closer := range []byte("\"'` )]>,;") {
		row, _, _ = bytes.Cut(row, []byte{closer})
	}
	return row, text[len(row):]
}

func detectBase64(h head, named bool) []Reading {
	b, row := longestBase64(h)
	if len(row) == 0 {
		return nil
	}
	var all []byte
	rows := 0
	for _, line := range h.lines {
		if text, _ := b.cut(line); line.Number >= b.start.line && isBase64(text) {
			all, rows = append(all, text...), rows+1
		}
	}
	if bytes.ContainsAny(all, "-_") {
		b.encoding = base64.RawURLEncoding
	}
	reading := Reading{Format: Base64, read: b.read}
	if named {
		return []Reading{reading}
	}
	around := aroundOf(h, b.start)
	if !h.partial {
		_, after, err := b.decode(h.text)
		if err != nil && (rows == 1 || len(row) < 60) {
			return nil
		}
		around = around.with(after)
	}
	wrapped := rows == 1 || slices.Contains([]int{60, 64, 72, 76, 80}, len(row))
	hash := (len(all) == 44 || len(all) == 88) && bytes.HasSuffix(around.lead, []byte(":")) // as in h1:...
	armoured := slices.ContainsFunc(around.others, isArmour)
	switch {
	case !looksEncoded(all):
		reading.Confidence = Unlikely
	case !wrapped || armoured || hash || len(all) < 24 && !bytes.HasSuffix(all, []byte("=")) || len(all) < 8:
		reading.Confidence = Doubtful
	}
	return around.weigh([]Reading{reading}, len(all), true)
}

// isArmour recognises a BEGIN or END line of PEM.
func isArmour(line []byte) bool { return bytes.HasPrefix(line, []byte("-----")) }

func lastWord(text []byte) []byte { return text[bytes.LastIndexAny(text, " \t")+1:] }

// looksEncoded tells base64 from hex, names, paths and DNA. An A is six zero bits, and says nothing.
func looksEncoded(text []byte) bool {
	var upper, lower, notHexDigits, all int
	for _, c := range text {
		upper += count('A' <= c && c <= 'Z')
		lower += count('a' <= c && c <= 'z')
		notHexDigits += count(nibbles[c] == notHex)
		all += count(c != 'A')
	}
	zeroHeavy := 2*all < len(text) && notHexDigits > 0 && bytes.Contains(text, []byte("AAAAAAAA"))
	return 4*upper >= upper+lower && (lower > 0 || zeroHeavy || len(text) < 24 && bytes.HasSuffix(text, []byte("="))) &&
		4*notHexDigits > all
}

func (b base64Layout) read(text []byte) (Half, error) {
	half, _, err := b.decode(text)
	return half, err
}

func (b base64Layout) decode(text []byte) (half Half, after around, err error) {
	l, data := lines.Of(text), make([]byte, 0, len(text)/4*3+3)
	// Strict, so that no two texts give the same bytes.
	encoding, width, end := b.encoding.Strict(), 0, Unmarked
	var tail []byte
	for last := false; !last && l.Next(); {
		if l.Number < b.start.line {
			continue
		}
		row, rest := b.cut(Line{l.Text, l.Number})
		tail = append(tail, rest...)
		digits := bytes.TrimRight(row, "=")
		more, err := encoding.AppendDecode(data, digits)
		if err != nil && width > 0 && !isBase64(row[:min(len(row), 16)]) || isArmour(row) {
			l.Unread()
			break
		}
		width = max(width, len(row))
		switch {
		case err != nil:
			return half, after, l.Errorf("%w", err)
		case len(row)%4 != 0 && (len(digits) < len(row) || width > len(row) && bytes.ContainsAny(row, "+/")):
			return half, after, l.Errorf("the base64 has a character too many or too few")
		case len(digits) < len(row):
			end = Marked
		}
		data, last = more, len(row) < width || len(digits)%4 != 0
	}
	after, err = trailer(tail, l)
	if err == nil && slices.ContainsFunc(after.others, func(line []byte) bool {
		return len(lastWord(line)) >= 16 && isBase64(lastWord(line))
	}) {
		err = l.Errorf("more base64 follows a short or damaged line")
	}
	return whole(data, end), after, err
}
