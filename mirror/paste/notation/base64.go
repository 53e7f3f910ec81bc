package notation

import (
	"bytes"
	"encoding/base64"
	"slices"
)

// inBase64 has the characters of both alphabets.
var inBase64 = func() (is [256]bool) {
	for c := range is {
		is[c] = isAlphanumeric(byte(c)) || c == '+' || c == '/' || c == '-' || c == '_'
	}
	return is
}()

func cutBase64(text []byte) (word, rest []byte) {
	n := 0
	for n < len(text) && inBase64[text[n]] {
		n++
	}
	for n < len(text) && text[n] == '=' {
		n++
	}
	return text[:n], text[n:]
}

// readBase64 reads either alphabet, on one line or in lines of one width.
func readBase64(p *place) (v value, err error) {
	first, _ := cutBase64(p.Text[:min(len(p.Text), maxLead)])
	weak := len(first) < 16 || !looksEncoded(first)
	standsAlone := (len(p.lead) == 0 || p.opener == '"' || p.opener == '\'') && len(first)%4 == 0 &&
		(!IsHex(first) || looksEncoded(first))
	inWord := len(p.lead) > 0 && inBase64[p.lead[len(p.lead)-1]]
	if len(first) < 2 || inWord || p.Named != Base64 && (p.Named != "" || weak && !standsAlone) {
		return v, nil
	}
	text, short := p.base64Lines()
	encoding, padded := base64.StdEncoding, text[len(text)-1] == '='
	if bytes.IndexByte(text, '-') >= 0 || bytes.IndexByte(text, '_') >= 0 {
		encoding = base64.URLEncoding
	}
	if !padded {
		encoding = encoding.WithPadding(base64.NoPadding)
	}
	v = value{format: Base64, end: Open, weak: weak}
	if padded || short && p.Ended() {
		v.end = Marked
	}
	if v.data, err = encoding.Strict().AppendDecode(nil, text); err != nil {
		return v, p.Errorf("the base64 has lost or gained a character")
	}
	return v, nil
}

// base64Lines joins the lines up to the first short one, and says whether there was one.
func (p *place) base64Lines() (text []byte, short bool) {
	const narrowestLine = 32
	text, p.Text = cutBase64(p.Text)
	width, named := len(text), p.Named == Base64
	for next := p.Lines; len(p.Text) == 0 && (!short && width >= narrowestLine || named) && next.Next(); {
		word, rest := cutBase64(next.Text)
		isOtherText := len(rest) > 0 && p.opener == 0 || len(word) < 12 && plainWord().Match(word) && !named
		if len(word) == 0 || len(word) > width && !named || isOtherText {
			break
		}
		if len(text) == width {
			text = slices.Grow(slices.Clip(text), len(word)+len(next.Rest))
		}
		text, short, next.Text = append(text, word...), len(word) < width, rest
		p.Lines = next
	}
	return text, short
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
