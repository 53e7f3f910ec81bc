package notation

import (
	"bytes"
	"encoding/base64"
	"slices"

	"wireproof/mirror/input/lines"
)

// base64Layout is base64 in lines of one length, each perhaps after a prefix or in quotes.
type base64Layout struct {
	firstLine int
	prefix    lines.Prefix
	encoding  *base64.Encoding
}

func unquoted(text []byte) []byte {
	if bytes.HasPrefix(text, []byte("b'")) {
		text = text[1:]
	}
	return bytes.Trim(text, `"',;`)
}

func isBase64(text []byte) bool {
	text = bytes.TrimRight(unquoted(text), "=")
	return len(text) > 0 && !slices.ContainsFunc(text, func(c byte) bool {
		return !isAlphanumeric(c) && c != '+' && c != '/' && c != '-' && c != '_'
	})
}

func detectBase64(h head, named bool) []Reading {
	// The longest line shows where the data stands, since a word of a title is base64 too.
	first := append(slices.Clone(h.lines[:min(len(h.lines), leadLines)]), Line{})
	longest := slices.MaxFunc(first, func(x, y Line) int { return len(lastWord(x.Text)) - len(lastWord(y.Text)) })
	row := lastWord(longest.Text)
	if !isBase64(row) || bytes.HasPrefix(row, []byte("--")) {
		return nil
	}
	lead := longest.Text[:len(longest.Text)-len(row)]
	b := base64Layout{firstLine: longest.Number, prefix: lines.PrefixOf(lead), encoding: base64.RawStdEncoding}
	var all []byte
	rows := 0
	for _, line := range h.lines {
		if text := b.prefix.Strip(line.Text); line.Number >= b.firstLine && isBase64(text) {
			all, rows = append(all, unquoted(text)...), rows+1
		}
	}
	if bytes.ContainsAny(all, "-_") {
		b.encoding = base64.RawURLEncoding
	}
	reading := Reading{Format: Base64, read: b.read}
	if named {
		return []Reading{reading}
	}
	around := aroundOf(h, place{longest.Number, len(lead)})
	if !h.partial {
		_, after, err := b.decode(h.text)
		if err != nil && (rows == 1 || len(row) < 60) {
			return nil
		}
		around = around.with(after)
	}
	wrapped := rows == 1 || slices.Contains([]int{60, 64, 72, 76, 80}, len(unquoted(row)))
	armoured := slices.ContainsFunc(around.others, isArmour)
	switch {
	case !looksEncoded(all):
		reading.Confidence = Unlikely
	case !wrapped || armoured || len(all) < 24 && !bytes.HasSuffix(all, []byte("=")) || len(all) < 8:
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
	for last := false; !last && l.Next(); {
		if l.Number < b.firstLine {
			continue
		}
		row := unquoted(b.prefix.Strip(l.Text))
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
		case len(more) > MaxHalf:
			return half, after, ErrTooLarge
		case len(digits) < len(row):
			end = Marked
		}
		data, last = more, len(row) < width || len(digits)%4 != 0
	}
	after, err = trailer(nil, l)
	if err == nil && slices.ContainsFunc(after.others, func(line []byte) bool {
		return len(lastWord(line)) >= 16 && isBase64(lastWord(line))
	}) {
		err = l.Errorf("more base64 follows a short or damaged line")
	}
	return whole(data, end), after, err
}
