package notation

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"wireproof/internal/hint"
)

// list reads values that one separator parts. Plain hex is a list with one long value in each line.
type list struct {
	cell cell
	data []byte
	// separator is a space, a punctuation mark, or 0 until there have been two values.
	separator byte
	// width is the number of bytes in the first line, and last that in the latest.
	width, last int
	// extended says that a byte was printed as ffffffNN.
	extended bool
}

func (c cell) readList(p *place) (v value, err error) {
	anySize := c.size == 0
	c, ok := c.fit(p.Text, p.Named)
	if !ok || isNumbered(p) {
		return v, nil
	}
	if p.Named == Hex && anySize { // the user vouches for groups of any length
		c.digits = MaxHalf
	}
	l, first := list{cell: c}, p.Text
	rest, more := l.line(p.Text)
	if len(l.data) == 0 {
		return v, nil
	}
	l.width, l.last, p.Text = len(l.data), len(l.data), rest
	first = bytes.TrimSpace(first[:len(first)-len(rest)])
	// Without brackets or commas, only the length of its lines shows that hex has lost some digits.
	even := c.isGroup() && p.opener == 0 && p.Named == "" && len(Strip(p.lead, p.Prefix)) == 0
	for next := p.Lines; more && next.Next(); p.Lines = next {
		before := len(l.data)
		if before == 4*l.width { // it is likely to fill the text
			l.data = slices.Grow(l.data, min(len(next.Rest)/len(next.Raw)*l.width+2*l.width, MaxHalf))
		}
		l.separator = cmp.Or(l.separator, ' ')
		next.Text, more = l.line(next.Text)
		size := len(l.data) - before
		endsTitle := before == c.size && size > before && len(p.lead) > 0 && p.opener == 0
		if size == 0 || endsTitle || len(next.Text) > 0 && p.opener == 0 && !IsOmission(next.Text) && !hasPrefix(next.Text, "(") {
			l.data = l.data[:before]
			break
		}
		if even && l.separator <= ' ' && (l.last < l.width || size > l.width) {
			err = hint.With(p.Errorf("the line has %d bytes, and the next has %d", l.last, size),
				"if that is as it should be, add --from hex")
			p.Lines = next
			break
		}
		l.last = size
	}
	last := l.data[len(l.data)-1]
	v = value{format: c.format, data: l.data, end: Open, unsure: c.mayBeCut(last) || l.extended && last == 0xff, weak: l.isWeak(p, first)}
	if c.size > 1 && c.mark == "0x" && len(l.data) > c.size && c.format == Hex {
		v.format = WordsBE
	}
	if even && l.last < l.width && p.Ended() && len(p.Text) == 0 {
		v.end = Marked
	}
	if c.format == Hex && c.mark == "" && c.size >= 4 && p.Named == "" && looksLikeBits(l.data) {
		v.weak = v.weak || c.size == 4
		err = hint.With(p.Errorf("its digits are all 0 and 1, so they may be bits"), "if they are hex, add --from hex")
	}
	return v, err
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
		rest = l.repeat(rest)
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

func (l *list) repeat(text []byte) (rest []byte) {
	l.data, rest = cutRepeats(l.data, text, l.cell.size)
	return rest
}

var repeats = Pattern(`^ <repeats (\d{1,8}) times>`)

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
var odWords = Pattern(`^(?:(?: [0-9a-f]{4}){8}|(?: [0-9a-f]{8}){4}|(?: [0-9a-f]{16}){2})$`)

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
	case c.format == Decimal && twoDigits && (!bracketed || hasPrefix(p.lead[max(0, len(p.lead)-7):], "buffer")),
		c.format == Hex && c.digits == 0 && !hasLetter && (len(l.data) >= 16 || l.separator != ','),
		c.format == Hex && c.size > 1 && !hasLetter && l.separator > ' ',
		c.format == Octal && bracketed,
		isHash(first) && l.last == l.width && !p.Labelled && p.opener == 0 && (len(p.lead) > 0 || len(p.Text) > 0 ||
			p.Number > len(l.data)/l.width && len(l.data) == l.width):
		return true
	case bracketed:
		return len(l.data) < 2
	}
	return len(first) < 32 && (len(l.data) < 3 || !hasLetter || !hasDigit)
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

func isBase64(c byte) bool { return isAlphanumeric(c) || c == '+' || c == '/' || c == '-' || c == '_' }

var base64Run = func() (is [256]bool) {
	for c := range is {
		is[c] = isBase64(byte(c)) || c == '='
	}
	return is
}()

// readBase64 reads either alphabet, on one line or in lines of one width.
func readBase64(p *place) (v value, err error) {
	cut := func(text []byte) (word, rest []byte) {
		n := 0
		for n < len(text) && base64Run[text[n]] {
			n++
		}
		return text[:n], text[n:]
	}
	named := p.Named == Base64
	first, _ := cut(p.Text[:min(len(p.Text), maxLead)])
	v.weak = len(first) < 16 || IsHex(first) || !looksEncoded(first)
	standsAlone := (len(p.lead) == 0 || p.opener == '"' || p.opener == '\'') && len(first)%4 == 0 && !IsHex(first)
	inWord := len(p.lead) > 0 && isBase64(p.lead[len(p.lead)-1])
	if len(first) < 2 || inWord || !named && (p.Named != "" || v.weak && !standsAlone) {
		return value{}, nil
	}
	text, rest := cut(p.Text)
	width, last := len(text), len(text)
	text, p.Text = slices.Clip(text), rest
	for next := p.Lines; len(p.Text) == 0 && (last == width && width >= 32 || named) && next.Next(); p.Lines = next {
		word, rest := cut(next.Text)
		if len(word) == 0 || len(rest) > 0 && p.opener == 0 || len(word) < 12 && plainWord().Match(word) && !named {
			break
		}
		if len(text) == width {
			text = slices.Grow(text, len(word)+len(next.Rest))
		}
		text, last, next.Text = append(text, word...), len(word), rest
	}
	encoding, padded := base64.StdEncoding, text[len(text)-1] == '='
	if bytes.IndexByte(text, '-') >= 0 || bytes.IndexByte(text, '_') >= 0 {
		encoding = base64.URLEncoding
	}
	if !padded {
		encoding = encoding.WithPadding(base64.NoPadding)
	}
	v.format, v.end = Base64, Open
	if padded || last < width && p.Ended() {
		v.end = Marked
	}
	if v.data, err = encoding.Strict().AppendDecode(nil, text); err != nil {
		return v, p.Errorf("the base64 has lost or gained a character")
	}
	return v, nil
}

// looksEncoded tells base64 from a path or a name, which have few capitals, and from base32, which has only those.
func looksEncoded(word []byte) bool {
	var upper, lower int
	for _, c := range word {
		if 'A' <= c && c <= 'Z' {
			upper++
		} else if 'a' <= c && c <= 'z' {
			lower++
		}
	}
	return lower > 0 && 5*upper >= len(word) || 2*bytes.Count(word, []byte("A")) > len(word)
}
