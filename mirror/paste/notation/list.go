package notation

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"wireproof/internal/hint"
	"wireproof/internal/lazy"
)

// list reads values that one separator parts. Plain hex is a list with one long value in each line.
type list struct {
	cell cell
	data []byte
	// separator is a space, a punctuation mark, or 0 until there have been two values.
	separator byte
	// width is the number of bytes in the first line, and last that in the latest.
	width, last int
	// even says that all lines but the last must be of one width. Without brackets, nothing else shows lost digits.
	even bool
	// extended says that a byte was printed as ffffffNN.
	extended bool
}

func (c cell) readList(p *place) (v value, err error) {
	anySize := c.size == 0
	c, ok := c.fit(p.Text, p.Named)
	if !ok {
		return v, nil
	}
	if p.Named == Hex && anySize { // the user vouches for groups of any length
		c.digits = MaxHalf
	}
	l := list{cell: c}
	rest, more := l.line(p.Text)
	if len(l.data) == 0 || isNumbered(p) {
		return v, nil
	}
	first := bytes.TrimSpace(p.Text[:len(p.Text)-len(rest)])
	l.width, l.last, p.Text = len(l.data), len(l.data), rest
	l.even = c.isGroup() && p.opener == 0 && p.Named == "" && len(Strip(p.lead, p.Prefix)) == 0
	if more {
		err = l.laterLines(p)
	}
	last := l.data[len(l.data)-1]
	v = value{format: c.format, data: l.data, end: Open, weak: l.isWeak(p, first)}
	v.unsure = c.mayBeCut(last) || l.extended && last == 0xff
	if c.format == Hex && c.mark == "0x" && c.size > 1 && len(l.data) > c.size {
		v.format = WordsBE
	}
	if l.even && l.last < l.width && p.Ended() && len(p.Text) == 0 {
		v.end = Marked
	}
	if c.format == Hex && c.mark == "" && c.size >= 4 && p.Named == "" && looksLikeBits(l.data) {
		v.weak = v.weak || c.size == 4
		err = hint.With(p.Errorf("its digits are all 0 and 1, so they may be bits"), "if they are hex, add --from hex")
	}
	return v, err
}

// laterLines takes the lines that go on as the first did.
func (l *list) laterLines(p *place) error {
	l.separator = cmp.Or(l.separator, ' ')
	for next, more := p.Lines, true; more && next.Next(); p.Lines = next {
		before := len(l.data)
		if before == 4*l.width { // it is likely to fill the text
			l.data = slices.Grow(l.data, min(len(next.Rest)/len(next.Raw)*l.width+2*l.width, MaxHalf))
		}
		next.Text, more = l.line(next.Text)
		size := len(l.data) - before
		firstWasTitle := before == l.cell.size && size > before && len(p.lead) > 0
		isOtherText := len(next.Text) > 0 && !IsOmission(next.Text) && !hasPrefix(next.Text, "(")
		if size == 0 || p.opener == 0 && (firstWasTitle || isOtherText) {
			l.data = l.data[:before]
			break
		}
		if l.even && l.separator == ' ' && (l.last < l.width || size > l.width) {
			err := p.Errorf("the line has %d bytes, and the next has %d", l.last, size)
			p.Lines = next
			return hint.With(err, "if that is as it should be, add --from hex")
		}
		l.last = size
	}
	return nil
}

// line appends the values of one line. More says that the list may go on in the next.
func (l *list) line(text []byte) (rest []byte, more bool) {
	for {
		if len(l.data) == HeadSize { // it is likely to fill the line
			l.data = slices.Grow(l.data, min(len(text)/3, MaxHalf))
		}
		before := len(l.data)
		l.data, rest = l.cell.cut(l.data, text)
		if len(l.data) == before {
			if l.data, rest = l.cutDecorated(text); len(l.data) == before {
				return text, false
			}
		}
		short := len(l.data)-before < l.cell.size && l.cell.digits != MaxHalf
		if len(rest) > 1 && rest[0] == l.separator && rest[1] != '<' && !short { // the usual case, for speed
			text = SkipSpace(rest[1:])
			continue
		}
		l.data, rest = cutRepeats(l.data, rest, l.cell.size)
		text = SkipSpace(rest)
		switch {
		case len(text) == 0 || string(text) == "+": // Trino marks a value that goes on
			return nil, l.separator <= ' '
		case short:
			return rest, false
		case strings.IndexByte(",:-;", rest[0]) >= 0 && (l.separator == 0 || l.separator == rest[0]):
			l.separator, text = rest[0], SkipSpace(rest[1:])
			if len(text) == 0 {
				return nil, true
			}
		case isSpace(rest[0]) && l.separator <= ' ':
			l.separator = ' '
		default:
			return rest, false
		}
	}
}

// cutDecorated reads a byte after Java's cast, or one whose sign C has extended.
func (l *list) cutDecorated(text []byte) (more, rest []byte) {
	if hasPrefix(text, "(byte)") {
		return l.cell.cut(l.data, SkipSpace(text[len("(byte)"):]))
	}
	if n := len(l.cell.mark); l.cell.radix == 16 && l.cell.size == 1 && hasPrefix(text, l.cell.mark+"ffffff") {
		if more, rest = hexByte.cut(l.data, text[n+6:]); len(more) > len(l.data) && more[len(l.data)] >= 0x80 {
			l.extended = true
			return more, rest
		}
	}
	return l.data, text
}

var repeats = lazy.Regexp(`^ <repeats (\d{1,8}) times>`)

// cutRepeats spells out gdb's note that the last size bytes repeat.
func cutRepeats(data, text []byte, size int) (more, rest []byte) {
	if !hasPrefix(text, " <r") || len(data) < size {
		return data, text
	}
	match := repeats().FindSubmatch(text)
	if match == nil {
		return data, text
	}
	count, _ := strconv.Atoi(string(match[1]))
	if count == 0 || len(data)+count*size > MaxHalf {
		return data, text
	}
	return append(data, bytes.Repeat(data[len(data)-size:], count-1)...), text[len(match[0]):]
}

// isNumbered says that the first word of each line is its number. Rows of a usual width have no word to spare.
func isNumbered(p *place) bool {
	if len(p.Text) > 2*maxLead || p.opener != 0 {
		return false
	}
	previous, rest := Field(p.Text)
	next, lines := p.Lines, 1
	for ; lines < 4 && next.Next() && !isFurniture(next.Text); lines++ {
		number, _ := Field(next.Text)
		if !counts(previous, number) {
			return false
		}
		previous = number
	}
	words := len(bytes.Fields(rest))
	return lines > 1 && words > 0 && ((words+1)%4 != 0 || p.Text[len(p.Text)-len(rest)-1] == '\t')
}

// odWords is a row of od -An for words.
var odWords = lazy.Regexp(`^(?:(?: [0-9a-f]{4}){8}|(?: [0-9a-f]{8}){4}|(?: [0-9a-f]{16}){2})$`)

// isWeak says that ordinary text has such a list too, or that its tool would be an unusual one.
// First is the text of its first line.
func (l *list) isWeak(p *place, first []byte) bool {
	c, sample, bracketed := l.cell, l.data[:min(len(l.data), 4096)], strings.IndexByte("[{(<", p.opener) >= 0
	hasLetter := slices.ContainsFunc(sample, func(b byte) bool { return c.radix == 16 && (b >= 0xa0 || b&0xf > 9) })
	hasDigit := slices.ContainsFunc(sample, func(b byte) bool { return b < 0xa0 || b&0xf <= 9 })
	twoDigits := !slices.ContainsFunc(sample, func(b byte) bool { return b < 10 || b > 99 })
	switch {
	case c.format == WordsLE && c.mark == "":
		return len(p.lead) > 0 || !odWords().Match(append([]byte(" "), first...)) || !hasPrefix(p.Raw, " ")
	case c.format == WordsLE:
		return len(l.data) == c.size
	case c.mark != "":
		return len(l.data) < 3 && !bracketed
	case c.format == Decimal && twoDigits && (!bracketed || hasPrefix(p.lead[max(0, len(p.lead)-7):], "buffer")):
		return true // it is hex
	case c.format == Hex && !hasLetter && c.digits == 0 && (len(l.data) >= 16 || l.separator != ','),
		c.format == Hex && !hasLetter && c.size > 1 && l.separator > ' ', c.format == Octal && bracketed:
		return true // it is decimal
	case isHash(first) && l.last == l.width && !p.Labelled && p.opener == 0:
		return len(p.lead) > 0 || len(p.Text) > 0 || p.Number > 1 && len(l.data) == l.width
	case bracketed:
		return len(l.data) < 2
	}
	zeroPadded := c == hexByte && l.width >= 4 && l.separator == ' ' && slices.Min(sample) < 0x10
	return len(first) < 32 && !zeroPadded && (len(l.data) < 3 || !hasLetter || !hasDigit)
}

// looksLikeBits says that hex had only the digits 0 and 1, and not as zeros with a few flipped bits have them.
func looksLikeBits(data []byte) bool {
	data = data[:min(len(data), 4096)]
	return len(bytes.Trim(data, "\x00\x01\x10\x11")) == 0 && bytes.IndexByte(data, 0x11) >= 0 &&
		4*bytes.Count(data, []byte{0}) < 3*len(data) && bytes.Count(data, data[:1]) < len(data)
}

// readNothing reads empty brackets, and od's dump of an empty file.
func readNothing(p *place) (value, error) {
	if string(p.Text) == "0000000" && len(p.lead) == 0 {
		p.Text = nil
		return value{format: OD, weak: true}, nil
	}
	if (hasPrefix(p.Text, "[]") || hasPrefix(p.Text, "{}")) && (len(p.Text) == 2 || !isAlphanumeric(p.Text[2])) {
		p.Text = p.Text[2:]
		return value{format: Decimal, quoted: true, weak: true}, nil
	}
	return value{}, nil
}
