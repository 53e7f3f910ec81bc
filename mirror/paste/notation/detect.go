package notation

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"wireproof/internal/hint"
	"wireproof/mirror/paste/lines"
)

// Detection looks at the first lines of an input.
const (
	HeadSize  = 64 << 10
	headLines = 200
	// A short dump may have more lines of title than rows.
	maxTitle = 4
)

// Line is one of the first lines of a text.
type Line struct {
	Text   []byte
	Number int
}

// head is the start of a text.
type head struct {
	text  []byte
	lines []Line
	// partial says that the text goes on.
	partial bool
}

func headOf(text []byte) head {
	h := head{text: lines.UTF8(text[:min(len(text), HeadSize)]), partial: len(text) > HeadSize}
	for l := lines.Of(h.text); len(h.lines) < headLines && l.Next(); {
		if bytes.IndexByte(l.Text, 0) >= 0 {
			return head{}
		}
		h.lines = append(h.lines, Line{l.Text, l.Number})
	}
	return h
}

// Head returns the first lines of text, or none if it is binary.
func Head(text []byte) []Line { return headOf(text).lines }

// Detect returns the readings that fit text, other than AsBytes where no other is in doubt.
func Detect(text []byte) []Reading {
	h := headOf(text)
	if len(h.lines) == 0 {
		return nil
	}
	rows := detectRows(h, "")
	if isLikely(rows) {
		return rows
	}
	values := detectUnwrapped(h, detectValues(h))
	if len(rows) == 0 {
		return values
	}
	if isLikely(values) && values[0].Tentative {
		return values
	}
	return append(rows, unlikely(values)...)
}

// detectUnwrapped tries the lines joined, if the text cannot be read as it stands. A break inside a decimal
// number leaves two that can, so there it is enough that the lines are of one width.
func detectUnwrapped(h head, found []Reading) []Reading {
	if h.partial {
		return found
	}
	joined, breaks, even := lines.Unwrap(h.text)
	if breaks == 0 {
		return found
	}
	apart := likelyBytes(found, h.text)
	if apart != nil && (found[0].Format != Decimal || !even) {
		return found
	}
	unwrapped := detectValues(headOf(joined))
	together := likelyBytes(unwrapped, joined)
	switch {
	case together == nil || bytes.Equal(apart, together) || isLikely(found) && unwrapped[0].Format != found[0].Format:
		return found
	case apart != nil && breaks == 1:
		return refusal(Decimal, "a line may have been wrapped inside a number",
			"join the lines, or add --from decimal if the break is between two numbers")
	}
	return within(unwrapped, func([]byte) ([]byte, error) { return joined, nil })
}

// likelyBytes returns the first bytes that a likely reading gives, or nil.
func likelyBytes(found []Reading, text []byte) []byte {
	for _, r := range found {
		if r.Confidence != Likely || r.Format == Binary {
			continue
		}
		if half, err := r.read(text); err == nil {
			return half.Pieces[0].Data
		}
	}
	return nil
}

// within makes readings work on the text that inner gets out of the input.
func within(found []Reading, inner func([]byte) ([]byte, error)) []Reading {
	for i, r := range found {
		if r.Format == Binary {
			continue
		}
		found[i].read = func(text []byte) (Half, error) {
			text, err := inner(text)
			if err != nil {
				return Half{}, err
			}
			return r.read(text)
		}
	}
	return found
}

// refusal is the reading of a text that is in a format, and yet does not show its bytes.
func refusal(format Format, cause, advice string) []Reading {
	return []Reading{{Format: format, read: func([]byte) (Half, error) {
		return Half{}, hint.With(errors.New(cause), advice)
	}}}
}

// detectValues tries the layouts that have no offsets.
func detectValues(h head) []Reading {
	literal := detectLiteral(h, "")
	if len(literal) > 0 && bytes.ContainsAny(h.text, `\%`) {
		if rows := quotedRows(literal[0], h); isLikely(rows) {
			return rows
		}
		if isLikely(literal) {
			return literal
		}
	}
	list, plainLike := detectList(h, "")
	plain, encoded := detectPlain(h, false), detectBase64(h, false)
	switch {
	case isLikely(literal): // b'0bb9' is four bytes, or the hex of two
		return slices.Concat(literal, list, encoded)
	case isLikely(list) && !plainLike:
		return list
	case isLikely(encoded):
		return encoded
	case isLikely(plain):
		return slices.Concat(plain, unlikely(encoded))
	case isLikely(list):
		return list
	}
	if len(plain) > 0 {
		return slices.Concat(plain, unlikely(list), unlikely(encoded))
	}
	return slices.Concat(list, encoded, literal)
}

// quotedRows looks into a string for the rows of a dump, which a structured log puts there.
func quotedRows(literal Reading, h head) []Reading {
	unquote := func(text []byte) ([]byte, error) {
		outer, err := literal.read(text)
		return outer.Pieces[0].Data, err
	}
	inner, _ := unquote(h.text)
	if len(h.lines) > 1 && bytes.Count(inner, []byte("\n")) < bytes.Count(h.text, []byte(`\n`)) {
		return nil // the other lines have rows too
	}
	return within(detectRows(headOf(inner), ""), unquote)
}

// Named returns the reading of text in a format that the user gave.
func Named(text []byte, format Format) Reading { return namedIn(headOf(text), format) }

func namedIn(h head, format Format) Reading {
	var found []Reading
	switch format {
	case Binary:
		return AsBytes()
	case Hex:
		list, plainLike := detectList(h, format)
		found = slices.Concat(list, detectPlain(h, true))
		if plainLike {
			slices.Reverse(found)
		}
	case String, StringLatin1:
		found = detectLiteral(h, format)
	case Base64:
		found = detectBase64(h, true)
	default:
		list, _ := detectList(h, format)
		found = slices.Concat(detectRows(h, format), list)
		if odWords().Match(h.text) { // whose first column is no offset
			found = list
		}
	}
	if len(found) > 0 {
		return Reading{Format: format, read: found[0].read}
	}
	return Reading{Format: format, read: func(text []byte) (Half, error) {
		if len(bytes.Trim(text, "0 \r\n")) == 0 { // no bytes, at most with od's final offset
			return whole(nil, Marked), nil
		}
		return Half{}, fmt.Errorf("it does not read as %s", format)
	}}
}

func isLikely(found []Reading) bool {
	return slices.ContainsFunc(found, func(r Reading) bool { return r.Confidence == Likely })
}

func unlikely(found []Reading) []Reading {
	found = slices.DeleteFunc(found, func(r Reading) bool { return r.Format == Binary })
	for i := range found {
		found[i].Confidence = Unlikely
	}
	return found
}
