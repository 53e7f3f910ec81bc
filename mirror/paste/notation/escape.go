package notation

import (
	"bytes"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

func (r *literalReader) appendRune(char rune) bool {
	r.wide += count(char > 0xff)
	r.narrow += count(char >= utf8.RuneSelf && char <= 0xff)
	if r.latin1 {
		r.data = append(r.data, byte(char))
		return char <= 0xff
	}
	r.data = utf8.AppendRune(r.data, char)
	return utf8.ValidRune(char)
}

// escape decodes the one that text begins with, and returns its length, or 0 if it is none.
func (r *literalReader) escape(text []byte) int {
	if len(text) < 2 {
		return 0
	}
	switch c := text[1]; {
	case '0' <= c && c <= '7':
		end := 2
		for end < min(len(text), 4) && '0' <= text[end] && text[end] <= '7' && !r.nulOnly {
			end++
		}
		value, _ := ParseDigits(text[1:end], 8)
		r.data, r.escapes = append(r.data, byte(value)), r.escapes+1
		return end * count(value <= 0xff)
	case c == 'u' || c == 'U' || c == 'x':
		return r.codePoint(text)
	case c == 'e' || c == 'E':
		r.data = append(r.data, '\x1b')
	case slices.Contains([]byte(escapeLetters), c):
		r.data = append(r.data, byte('\a'+bytes.IndexByte([]byte(escapeLetters), c)))
		r.controls++
	case isAlphanumeric(c) || c >= utf8.RuneSelf:
		return 0
	default:
		r.data = append(r.data, c)
	}
	return 2
}

// codePoint decodes \u00e9, \U000000e9, \u{e9}, a pair of surrogates, or Perl's \x{e9}.
func (r *literalReader) codePoint(text []byte) int {
	value, end := codeAt(text)
	if utf16.IsSurrogate(value) {
		low, length := codeAt(text[end:])
		value, end = utf16.DecodeRune(value, low), (end+length)*count(length > 0)
	}
	r.escapes += count(value <= 0xff)
	if text[1] == 'x' && value <= 0xff {
		r.data = append(r.data, byte(value))
		return end
	}
	return end * count(r.appendRune(value))
}

func codeAt(text []byte) (code rune, length int) {
	if len(text) < 4 || text[0] != '\\' {
		return 0, 0
	}
	digits := text[2:]
	switch {
	case digits[0] == '{':
		digits = digits[1:][:HexRun(digits[1:min(len(digits), 7)])]
		length = (len(digits) + 4) * count(bytes.HasPrefix(text[3+len(digits):], []byte("}")))
	case text[1] == 'u' && len(digits) >= 4:
		digits, length = digits[:4], 6
	case text[1] == 'U' && len(digits) >= 8:
		digits, length = digits[:8], 10
	default:
		return 0, 0
	}
	value, ok := ParseDigits(digits, 16)
	return rune(value), length * count(ok && value <= utf8.MaxRune)
}
