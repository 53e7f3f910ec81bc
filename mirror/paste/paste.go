package paste

import (
	"bytes"
	"cmp"
	"errors"

	"wireproof/mirror/paste/lines"
	"wireproof/mirror/paste/notation"
)

// maxPaste bounds the text that is kept in case it turns out to be a paste.
const maxPaste = notation.MaxHalf

// pasteBuffer keeps the lines from the first that may begin a paste with both
// halves in it. Such a paste marks no end, so it is read when the input ends.
type pasteBuffer struct {
	// text keeps each line's number and indentation, and is empty until a paste may have begun.
	text     []byte
	lastLine int
	// skipped counts the lines before it.
	skipped  int
	overflow bool
	// isTable and isDiff say what began it.
	isTable, isDiff bool
}

func (b *pasteBuffer) add(l *lines.Reader) {
	breaks, indent := l.Number-max(b.lastLine, 1), l.Indent()
	need := len(b.text) + breaks + indent + len(l.Text)
	switch {
	case len(b.text) == 0 && !b.begins(l.Text):
		b.skipped++
		return
	case need > maxPaste:
		b.overflow = true
		return
	}
	for range breaks {
		b.text = append(b.text, '\n')
	}
	for range indent {
		b.text = append(b.text, ' ')
	}
	b.text, b.lastLine = lines.Append(b.text, l.Text), l.Number
}

func (b *pasteBuffer) begins(line []byte) bool {
	// Only a paste's first lines get the slower tests, so that a long log is passed over quickly.
	if b.skipped > nearLabel {
		return bytes.Contains(line, []byte("@@ -")) || hasCommonLabel(line) && hasLabel(line)
	}
	_, isRow := lines.FindPrefix(line, isTableRow)
	_, b.isDiff = lines.FindPrefix(line, isHeader)
	b.isTable = isRow && b.skipped <= maxTableTitle
	return b.isTable || b.isDiff || isChangedLine(line) || hasLabel(line) || isTwoColumns(line) ||
		bytes.HasPrefix(line, []byte(shorterFile))
}

// isContinuedBy says that a line is more of a table or a diff, and needs no other look.
func (b *pasteBuffer) isContinuedBy(line []byte) bool {
	const longestRow = 32
	return b.isTable && len(line) <= longestRow && notation.Nibble(line[0]) <= 9 ||
		b.isDiff && (line[0] == '-' || line[0] == '+' || line[0] == '<') && bytes.IndexByte(line, '"') < 0
}

// found is a pair and the line where it begins.
type found struct {
	*Pair
	line int
}

// readPaste tries each layout that has both halves. A format of one half that the user named applies within them.
func (s *scanner) readPaste() error {
	if s.paste.overflow {
		return errors.New("it is longer than 1 GiB, the limit for a paste")
	}
	named := s.only
	if HoldsBoth(named) {
		named = ""
	}
	text, failure := s.paste.text, error(nil)
	for _, layout := range []struct {
		format Format
		read   func(text []byte, named Format) ([]found, error)
	}{{Cmp, readTable}, {TestFailure, readFailures}, {Diff, readDiff}} {
		if len(text) == 0 || named == "" && !s.wants(layout.format) {
			continue
		}
		pairs, err := layout.read(text, named)
		failure = cmp.Or(failure, err)
		for _, p := range pairs {
			if err := s.pair(p.Pair, layout.format, p.line); err != nil {
				return err
			}
		}
		if len(pairs) > 0 {
			return err
		}
	}
	return cmp.Or(failure, ErrNoPair)
}
