package paste

import (
	"bytes"

	"wireproof/mirror/paste/lines"
	"wireproof/mirror/paste/notation"
)

// sideRow is one line of a side-by-side paste: an offset, the original's
// bytes, a bar or the offset again, and the changed half's bytes.
type sideRow struct {
	offset      int64
	left, right []byte
	// A line that is no row may still have an offset. The final offset stands once for each side.
	hasOffset, isEnd bool
}

// parse reads a row, reusing r's memory.
func (r *sideRow) parse(text []byte) bool {
	o, rest, ok := notation.CutOffset(text)
	r.hasOffset = ok && len(o.Digits) >= 4
	r.isEnd = r.hasOffset && bytes.HasSuffix(rest, o.Digits)
	if !r.hasOffset {
		return false
	}
	r.offset, ok = o.Value(16)
	r.left, rest = appendCells(r.left[:0], lines.SkipSpace(rest))
	bar, after := lines.Field(rest)
	r.right = r.right[:0]
	if string(bar) == "|" || string(bar) == "│" {
		r.right, after = appendCells(r.right, after)
	}
	// What passed for the bar may have begun a column of text.
	if len(r.right) != len(r.left) {
		if at := bytes.Index(rest, o.Digits); at >= 0 {
			_, after = lines.Field(rest[at:])
			r.right, after = appendCells(r.right[:0], after)
		}
	}
	return ok && len(r.left) > 0 && len(r.right) > 0 && (len(after) == 0 || after[0] == '|')
}

// appendCells decodes words of two hex digits, or of __ for zero.
func appendCells(data, text []byte) (more, rest []byte) {
	for len(text) == 2 || len(text) > 2 && lines.IsSpace(text[2]) {
		high, low := notation.Nibble(text[0]), notation.Nibble(text[1])
		if high|low > 0xf && string(text[:2]) != "__" {
			break
		}
		data, text = append(data, high<<4|low&0xf), lines.SkipSpace(text[min(len(text), 3):])
	}
	return data, text
}

// isSideRow recognises a row of a paste. A row of hexdump -C whose text begins "| 12 34" is none, as its
// sides differ in size.
func isSideRow(text []byte) bool {
	var row sideRow
	return row.parse(text) && len(row.left) == len(row.right) && len(row.left) >= 8
}

// resemblesSideRow says that a line is a row with something wrong in it, and no title or prompt.
func resemblesSideRow(text []byte) bool {
	cells := 0
	for word := range bytes.FieldsSeq(text[:min(len(text), 512)]) {
		if len(word) == 2 && (notation.IsHex(word) || string(word) == "__") {
			cells++
		}
	}
	return cells >= 12 && !isFold(text)
}

func isFold(text []byte) bool {
	return bytes.Contains(text, []byte("+--")) || bytes.HasPrefix(text, []byte("..."))
}
