package paste

import (
	"bytes"

	"wireproof/mirror/paste/lines"
	"wireproof/mirror/paste/notation"
)

// splitColumns splits a line of diff -y between two dumps, where the row's offset stands a second time.
func splitColumns(line []byte) (left, right []byte, ok bool) {
	o, body, isRow := notation.CutOffset(line)
	if !isRow || len(o.Digits) < 4 || len(line) > 1024 {
		return nil, nil, false
	}
	offset := line[:len(line)-len(body)]
	for at := 1; at < len(body); at++ {
		rest, found := bytes.CutPrefix(body[at:], offset)
		if found && lines.IsSpace(body[at-1]) && (len(rest) == 0 || lines.IsSpace(rest[0])) {
			left = bytes.TrimSpace(line[:len(offset)+at])
			return withoutGutter(left, '|'), body[at:], true
		}
	}
	return nil, nil, false
}

func withoutGutter(text []byte, mark byte) []byte {
	if n := len(text); n > 2 && text[n-1] == mark && lines.IsSpace(text[n-2]) {
		return bytes.TrimSpace(text[:n-1])
	}
	return text
}

func isTwoColumns(line []byte) bool {
	left, right, ok := splitColumns(line)
	return ok && len(left) > 16 && len(right) > 16
}

// readColumns reads the output of diff -y as one hunk, of which equal lines may be left out. Other text has none.
func readColumns(text []byte) (r hunkReader) {
	l := lines.Of(text)
	if !l.Next() || !isTwoColumns(l.Text) {
		return r
	}
	h, starred := hunk{line: l.Number}, true
	for l.Unread(); l.Next(); {
		left, right, both := splitColumns(l.Text)
		switch first, rest := lines.Field(l.Text); {
		case both:
		case string(first) == ">":
			right = rest
		case len(withoutGutter(l.Text, '<')) < len(l.Text):
			left = withoutGutter(l.Text, '<')
		case lines.IsPrompt(l.Text):
			continue
		default: // a * or the final offsets, or else rows that do not pair up, which then fail to read
			left, right = first, bytes.TrimLeft(rest, "| \t")
		}
		// An offset that jumps is then no error. After a *, the jump is known.
		if both && !starred {
			h.sides[0].add([]byte("..."))
			h.sides[1].add([]byte("..."))
		}
		starred = string(left) == "*" || string(right) == "*"
		h.sides[0].add(left)
		h.sides[1].add(right)
	}
	return hunkReader{hunks: []hunk{h}}
}
