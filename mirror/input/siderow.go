package input

import (
	"bytes"

	"wireproof/mirror/input/lines"
	"wireproof/mirror/input/notation"
)

// sideRow is one line of a side-by-side paste: an offset, the original's
// bytes, a bar or the offset again, and the changed half's bytes.
type sideRow struct {
	offset      int64
	left, right []byte
}

// parse reads a row, reusing r's memory.
func (r *sideRow) parse(text []byte) bool {
	o, rest, ok := notation.CutOffset(text)
	if !ok || len(o.Digits) < 4 {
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
	rest = after
	return ok && len(r.left) > 0 && len(r.right) > 0 && (len(rest) == 0 || rest[0] == '|')
}

// appendCells decodes words of two hex digits, or of __ for zero.
func appendCells(data, text []byte) (more, rest []byte) {
	i := 0
	for i+2 == len(text) || i+2 < len(text) && lines.IsSpace(text[i+2]) {
		high, low := notation.Nibble(text[i]), notation.Nibble(text[i+1])
		if high|low > 0xf && (text[i] != '_' || text[i+1] != '_') {
			break
		}
		data = append(data, high<<4|low&0xf)
		for i += 2; i < len(text) && lines.IsSpace(text[i]); {
			i++
		}
	}
	return data, text[i:]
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
