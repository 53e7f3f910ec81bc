package notation

import (
	"bytes"
	"cmp"
	"slices"

	"wireproof/mirror/paste/lines"
)

// appendNumber appends the bytes that n stands for.
func (l *listLayout) appendNumber(data []byte, n number) ([]byte, bool) {
	switch digits := n.digits; {
	case l.radix == 2:
		n.digits = bytes.TrimPrefix(digits, []byte("0b"))
		return n.appendValue(data, 2, 1)
	case l.radix == 8 && l.words:
		return n.appendValue(data, 8, 2)
	case !n.marked && l.radix != 16:
		return n.appendValue(data, l.radix, 1)
	case !l.words && len(digits) <= 3:
		return n.appendValue(data, 16, 1)
	case !l.words:
		more, _ := AppendHex(data, digits[len(digits)-2:])
		return more, isSignExtended(digits)
	}
	more, rest := AppendHex(data, n.digits)
	if l.reversed {
		slices.Reverse(more[len(data):])
	}
	return more, len(rest) == 0 && !n.negative
}

// isSignExtended recognises a byte from 0x80 up that was printed as a negative int.
func isSignExtended(digits []byte) bool {
	high := len(digits) - 2
	return (high == 2 || high == 6 || high == 14) && len(bytes.Trim(digits[:high], "fF")) == 0 &&
		nibbles[digits[high]] >= 8
}

// appendPlain is the fast way through the plain bytes that follow on the line. It leaves the last to next.
func (s *listScanner) appendPlain(data []byte) []byte {
	const longest = len(",    -0x123,")
	text, at, separator := s.text, s.at, cmp.Or(s.separator, ' ')
	for at+longest <= len(text) && text[at] == separator {
		t, i, radix := text[at:][:longest], 1, uint(s.radix)
		for i < 5 && t[i] == ' ' {
			i++
		}
		negative := t[i] == '-'
		i += count(negative)
		if t[i+1] == 'x' && t[i] == '0' {
			i, radix = i+2, 16
		}
		first, second, third := uint(nibbles[t[i]]), uint(nibbles[t[i+1]]), uint(nibbles[t[i+2]])
		value, end := first, i+1
		if second < radix {
			value, end = value*radix+second, i+2
			if third < radix {
				value, end = value*radix+third, i+3
			}
		}
		if first >= radix || value > 0xff || t[end] != separator || negative && value > 0x80 {
			break
		}
		if negative {
			value = -value
		}
		data, at = append(data, byte(value)), at+end
	}
	s.at = at
	return data
}

// mayBeCut says that n may be only the start of a number: a log cut the list just there.
func (s *listScanner) mayBeCut(n number) bool {
	rest := s.text[s.at:]
	if len(rest) > len("...") || s.words || len(n.digits) == 2 && (n.marked || s.radix == 16) {
		return false
	}
	ahead := *s.lines
	return (len(rest) == 0 && s.closer != 0 || len(rest) > 0 && lines.IsOmission(rest)) &&
		(!ahead.Next() || lines.IsPrompt(ahead.Text))
}

func (l *listLayout) read(text []byte) (Half, error) {
	s, data := l.scanner(text), make([]byte, 0, len(text)/3)
	for n := s.next(); ; n = s.next() {
		if s.repeats > 1 && len(data) > 0 {
			data, s.repeats = append(data, bytes.Repeat(data[len(data)-1:], s.repeats-1)...), 0
		}
		if len(n.digits) == 0 {
			break
		}
		if s.mayBeCut(n) {
			continue
		}
		var ok bool
		data, ok = l.appendNumber(data, n)
		switch {
		case !ok:
			return Half{}, s.lines.Errorf("%s is no byte", lines.Quote(n.digits))
		case s.abridged:
			return Half{}, s.lines.Errorf("the list leaves out bytes in its middle")
		case len(data) > MaxHalf:
			return Half{}, ErrTooLarge
		case s.count > 1 && !l.words && l.radix != 2:
			data = s.appendPlain(data)
		}
	}
	if s.err != nil {
		return Half{}, s.err
	}
	half := whole(data, Unmarked)
	switch {
	case l.words && l.closer == 0 && (l.reversed || l.radix == 8) && s.count > 1 && data[len(data)-1] == 0:
		half = whole(withoutFilling(data, len(data)/s.count), Open)
	case s.abridged || l.closer != 0 && !s.closed:
		half.End = Open
	case s.closed:
		half.End = Marked
	}
	_, err := trailer(s.text[s.at:], s.lines)
	return half, err
}
