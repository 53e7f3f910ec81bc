package paste

import (
	"bytes"
	"errors"
	"fmt"

	"wireproof/mirror"
	"wireproof/mirror/paste/notation"
)

const leftIsOriginal = "The left side is taken as the original."

var errUneven = errors.New("the row is cut short, or holds something that is not hex")

// sideRow is one line of a side-by-side paste: an offset, the original's bytes, a divider or the offset again,
// and the changed half's bytes.
type sideRow struct {
	offset      int64
	left, right []byte
	// sparse says that a colon divides them, as in a table of only the rows that differ.
	sparse bool
}

// parse reads a row, reusing r's memory.
func (r *sideRow) parse(line []byte) bool {
	o, rest, ok := notation.CutOffset(line)
	if !ok || len(o.Digits) < 4 {
		return false
	}
	if bytes.IndexByte(rest, '_') >= 0 {
		rest = bytes.ReplaceAll(rest, []byte("__"), []byte("00"))
	}
	r.left, rest = notation.AppendBytes(r.left[:0], rest)
	divider, after := notation.Field(notation.SkipSpace(rest))
	r.right, r.sparse = r.right[:0], string(divider) == ":"
	if r.sparse || string(divider) == "|" || string(divider) == "│" {
		r.right, after = notation.AppendBytes(r.right, after)
	}
	if len(r.right) != len(r.left) { // what passed for the divider may have begun a column of text
		_, after, _ = bytes.Cut(rest, line[:bytes.IndexAny(line, " \t")+1])
		r.right, after = notation.AppendBytes(r.right[:0], after)
	}
	after = notation.SkipSpace(after)
	r.offset, ok = o.Value(16)
	return ok && len(r.left) > 0 && len(r.left) == len(r.right) && (len(after) == 0 || after[0] == '|')
}

func isSideRow(line []byte) bool {
	var row sideRow
	return row.parse(line) && len(row.left) >= 8
}

// sideBySide is the rows of a paste so far.
type sideBySide struct {
	Pair
	width int
	// repeats says that the latest row goes on up to the next, and folded that vim left those rows out as equal.
	repeats, folded bool
	// differing counts the rows in a row, up to here, whose sides differ.
	differing int
	end       int64
}

// readSideBySide reads a paste from vimdiff.
func readSideBySide(text []byte, _ Format) ([]found, error) {
	l, ok := findLine(text, nearStart, isSideRow)
	if !ok {
		return nil, nil
	}
	for above := (notation.Lines{Rest: text}); above.Next() && above.Number < l.Number; {
		if above.Number == l.Number-1 && !isFold(above.Text) && notation.ShowsBytes(above.Text) {
			return nil, above.Errorf("%w", errUneven)
		}
	}
	room := min(len(l.Rest)/6, notation.MaxHalf)
	s, first := sideBySide{}, l.Number
	s.Original, s.Changed, s.Notes = make([]byte, 0, room), make([]byte, 0, room), []string{leftIsOriginal}
	row := sideRow{left: make([]byte, 0, 64), right: make([]byte, 0, 64)}
	for more := true; more; more = l.Next() {
		if err := s.line(l.Text, &row); err != nil {
			return nil, l.Errorf("%w", err)
		}
	}
	if s.differing > 1 && len(s.Original)%s.width == 0 || s.repeats && !s.folded {
		s.OriginalOpen, s.ChangedOpen = true, true
		s.Notes = append(s.Notes,
			"The paste ends inside the damage, so there may be more, and a loss may be part of a move.")
		s.Doubt = "the sides differ only where the paste stops; the rest of it would decide"
	}
	return []found{{&s.Pair, first}}, nil
}

func isFold(line []byte) bool { return containsAny(line, "+--") || notation.IsOmission(line) }

func (s *sideBySide) line(text []byte, row *sideRow) error {
	if row.parse(text) {
		return s.add(row)
	}
	o, rest, hasOffset := notation.CutOffset(text)
	switch offset, _ := o.Value(16); {
	case isFold(text):
		s.repeats, s.folded, s.differing = true, true, 0
	case text[0] == '*' && text[len(text)-1] == '*' && len(text) > 1:
		s.repeats = true
	case hasOffset && len(o.Digits) >= 4 && bytes.HasSuffix(rest, o.Digits): // the final offset, for each side
		s.differing = 0
		return s.reach(offset)
	case hasOffset && len(o.Digits) >= 4 || notation.ShowsBytes(text):
		return errUneven
	}
	return nil
}

func (s *sideBySide) add(row *sideRow) error {
	if s.width == 0 {
		s.width, s.Start, s.end = len(row.left), row.offset, row.offset
	}
	if row.sparse && row.offset > s.end {
		s.AppendGap(row.offset - s.end)
		s.end, s.Notes = row.offset, []string{leftIsOriginal, onlyDifferences}
	}
	if err := s.reach(row.offset); err != nil {
		return err
	}
	if s.differing++; row.sparse || bytes.Equal(row.left, row.right) {
		s.differing = 0
	}
	s.Original, s.Changed = append(s.Original, row.left...), append(s.Changed, row.right...)
	s.end += int64(len(row.left))
	return nil
}

// reach fills a fold, on both sides, with the row before it. A shift can cross a fold only where
// the rows repeat, so this keeps a move in one piece.
func (s *sideBySide) reach(offset int64) error {
	size, at := offset-s.end, len(s.Original)
	switch {
	case size < 0 || size > 0 && (!s.repeats || size%int64(s.width) != 0):
		return fmt.Errorf("the offsets do not add up: %#x follows a row that ends at %#x", offset, s.end)
	case size > int64(notation.MaxHalf-at):
		return notation.ErrTooLarge
	case size > 0:
		right := s.Changed[at-s.width:]
		if s.folded {
			right, s.Gaps = s.Original[at-s.width:], append(s.Gaps, mirror.Gap{At: [2]int{at, at}, Filler: int(size)})
			s.Notes = []string{leftIsOriginal,
				"The paste folds equal rows away. They are taken to repeat the row above, which may widen a range."}
		}
		s.Changed = append(s.Changed, bytes.Repeat(right, int(size)/s.width)...)
		s.Original = append(s.Original, bytes.Repeat(s.Original[at-s.width:], int(size)/s.width)...)
	}
	s.end, s.repeats, s.folded = offset, false, false
	return nil
}
