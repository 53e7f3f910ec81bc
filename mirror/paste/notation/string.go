package notation

import (
	"bytes"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"wireproof/internal/hint"
	"wireproof/internal/lazy"
)

// literal decodes the characters and escapes of a string, as C, Go, Python, Rust and JSON write them.
type literal struct {
	data []byte
	// latin1 makes each character one byte. In Rust's b"…", rust is set, and \0 is a whole escape.
	latin1, rust bool
	// escapes counts them all, and numeric those that give a number.
	escapes, numeric int
}

// gdbValue is how gdb begins what it prints.
var gdbValue = lazy.Regexp(`^\$\d+ = (?:0x\w+ (?:<\S+> )?)?$`)

// readString reads a string in quotes, and the parts that continue it.
func readString(format Format) notation {
	return func(p *place) (value, error) {
		if !isQuote(p.Text) || p.Named != "" && p.Named != format {
			return value{}, nil
		}
		isBytes := bytes.HasSuffix(bytes.ToLower(p.lead), []byte("b")) &&
			(len(p.lead) == 1 || !isAlphanumeric(p.lead[len(p.lead)-2]))
		s := literal{latin1: format == StringLatin1, rust: isBytes && p.Text[0] == '"'}
		v, gdb := value{format: format, quoted: true}, gdbValue().Match(p.lead)
		for more := true; more; more = v.end == Marked && p.nextPart(gdb) {
			quote := p.Text[0]
			rest, ok := s.decode(p.Text[1:], quote)
			switch {
			case !ok:
				return value{}, nil
			case len(rest) == 0 || rest[0] != quote:
				p.Text, v.end, v.unsure = nil, Cut, len(rest) == 0 && endsInOctal(p.Text)
			default:
				s.data, p.Text = cutRepeats(s.data, rest[1:], 1)
			}
		}
		v.data, v.weak = s.data, (!isBytes || len(s.data) == 0) && (s.escapes < 2 || s.numeric == 0)
		if v.end == Cut && len(firstLine(p.Rest)) > 0 && !isFurniture(firstLine(p.Rest)) {
			return v, p.Errorf("the string has no closing quote")
		}
		if gdb && v.end == Marked { // it hides a final NUL
			v.end = Open
		}
		return v, nil
	}
}

// endsInOctal says that text ends in an escape that may have had more digits.
func endsInOctal(text []byte) bool {
	digits := text[bytes.LastIndexByte(text, '\\')+1:]
	_, ok := ParseDigits(digits, 8)
	return ok && len(digits) < min(3, len(text))
}

func isQuote(text []byte) bool { return len(text) > 0 && (text[0] == '"' || text[0] == '\'') }

// nextPart moves to the next part of a string that was split, if there is one.
func (p *place) nextPart(afterComma bool) bool {
	next := p.Lines
	next.Text = SkipSpace(next.Text)
	if hasPrefix(next.Text, "+") || hasPrefix(next.Text, `\`) || afterComma && hasPrefix(next.Text, ",") {
		next.Text = SkipSpace(next.Text[1:])
	}
	if len(next.Text) == 0 {
		next.Next()
	}
	if hasPrefix(next.Text, "b") {
		next.Text = next.Text[1:]
	}
	if isQuote(next.Text) {
		p.Lines = next
	}
	return isQuote(next.Text)
}

// bareString is the start of a string that has no quotes.
var bareString = lazy.Regexp(`^[^\\"'=:]*\\[^"']*\\[^"']*\\`)

// readBareString reads the rest of a line that has escapes in it.
func readBareString(p *place) (value, error) {
	afterLabel := p.Text[0] == '\\' && p.opener == 0 &&
		bytes.ContainsAny(p.lead, ":=]>") && !bytes.ContainsAny(p.lead, `\"'`)
	named := p.Named == String || p.Named == StringLatin1
	if len(p.lead) > 0 && !afterLabel || p.Named != "" && !named || bytes.IndexByte(Head(p.Text), '\\') < 0 ||
		!bareString().Match(p.Text[:min(len(p.Text), maxLead)]) && (!named || bytes.ContainsAny(p.Text, `"'`)) {
		return value{}, nil
	}
	s := literal{latin1: p.Named == StringLatin1}
	rest, ok := s.decode(p.Text, 0)
	if !ok {
		return value{}, nil
	}
	v := value{format: String, data: s.data, end: Open, weak: s.numeric < 3, unsure: endsInOctal(p.Text)}
	if p.Text = nil; len(rest) > 0 {
		v.end = Cut
	}
	if len(p.lead) == 0 && isSpace(p.Raw[0]) {
		return v, hint.With(p.Errorf("the space before the string may be a part of it"), "put the string in quotes")
	}
	return v, nil
}

// decode goes up to the quote, or to an escape that the end of the text has cut.
func (s *literal) decode(text []byte, quote byte) (rest []byte, ok bool) {
	for len(text) > 0 && text[0] != quote {
		if len(s.data) == cap(s.data) {
			s.data = append(make([]byte, 0, 4*len(s.data)+64), s.data...)
		}
		switch c := text[0]; {
		case c == '\\':
			rest, ok = s.escape(text[1:])
			if !ok {
				return text, len(text) < 4 && bytes.IndexByte(text, quote) < 0
			}
			text = rest
			s.escapes++
		case c < utf8.RuneSelf:
			s.data, text = append(s.data, c), text[1:]
		default:
			char, size := utf8.DecodeRune(text)
			if size == 1 || !s.appendChar(char) {
				return nil, false
			}
			text = text[size:]
		}
	}
	return text, true
}

func (s *literal) appendChar(char rune) bool {
	if s.latin1 {
		s.data = append(s.data, byte(char))
		return char <= 0xff
	}
	s.data = utf8.AppendRune(s.data, char)
	return utf8.ValidRune(char)
}

// escape decodes what follows a backslash.
func (s *literal) escape(text []byte) (rest []byte, ok bool) {
	if len(text) == 0 {
		return nil, false
	}
	var number int64
	switch c := text[0]; {
	case c|0x20 == 'x' && len(text) >= 3:
		number, ok = ParseDigits(text[1:3], 16)
		rest = text[3:]
	case c|0x20 == 'u':
		char, rest, ok := cutUnicode(text)
		s.numeric++
		return rest, ok && s.appendChar(char)
	case digitValues[c] < 8:
		n := 1
		for !s.rust && n < min(len(text), 3) && digitValues[text[n]] < 8 {
			n++
		}
		number, ok = ParseDigits(text[:n], 8)
		rest = text[n:]
	default:
		at := strings.IndexByte(`abefnrtv\'"?/`, c)
		if at >= 0 {
			s.data = append(s.data, "\a\b\x1b\f\n\r\t\v\\'\"?/"[at])
		}
		return text[1:], at >= 0
	}
	// Where a character is a byte, those of Latin-1 that have a shape are printed as themselves.
	if !ok || number > 0xff || s.latin1 && number > 0xad {
		return nil, false
	}
	s.data = append(s.data, byte(number))
	s.numeric++
	return rest, true
}

// cutUnicode reads u20ac, U0001f600, u{1b}, or the two halves of a surrogate pair.
func cutUnicode(text []byte) (char rune, rest []byte, ok bool) {
	digits, size := text[1:], 4
	if text[0] == 'U' {
		size = 8
	}
	if braced, after, closed := bytes.Cut(digits[:min(len(digits), 8)], []byte("}")); closed && hasPrefix(braced, "{") {
		digits, rest = braced[1:], digits[min(len(digits), 8)-len(after):]
	} else if len(digits) >= size {
		digits, rest = digits[:size], digits[size:]
	} else {
		return 0, nil, false
	}
	number, ok := ParseDigits(digits, 16)
	if char = rune(number); ok && utf16.IsSurrogate(char) && char < 0xdc00 && hasPrefix(rest, `\u`) {
		low, rest, ok := cutUnicode(rest[1:])
		return utf16.DecodeRune(char, low), rest, ok
	}
	return char, rest, ok
}
