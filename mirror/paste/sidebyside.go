package paste

import (
	"bytes"
	"errors"
	"fmt"

	"wireproof/mirror"
	"wireproof/mirror/paste/lines"
	"wireproof/mirror/paste/notation"
)

type sideBySide struct {
	left, right notation.Collector
	// folds are the ranges of offsets that are left out.
	folds [][2]int64
	// folded says that equal rows are left out before the next one.
	folded bool
	// differing counts the rows in a row, up to here, whose sides differ.
	differing int
}

// readSideBySide reads from the first row, at which l stands, to the end.
func readSideBySide(l *lines.Reader, p lines.Prefix) (*Pair, error) {
	var s sideBySide
	var row sideRow
	var stray error
	for l.Unread(); l.Next(); {
		text := p.Strip(l.Text)
		var err error
		switch {
		case len(text) == 0:
		case row.parse(text):
			if stray != nil {
				return nil, stray
			}
			err = s.add(&row)
		case isFold(text):
			s.folded, s.differing = true, 0
			err = s.star(true)
		case text[0] == '*' && text[len(text)-1] == '*' && len(text) > 1:
			err = s.star(false)
		case row.isEnd:
			s.differing, err = 0, s.reach(row.offset)
		case row.hasOffset || resemblesSideRow(text):
			err = errors.New("the row is cut short, or holds something that is not hex")
		case stray == nil:
			stray = l.Errorf("%s is no row of the paste", lines.Quote(text))
		}
		if err != nil {
			return nil, l.Errorf("%w", err)
		}
	}
	return s.pair(), l.Failure()
}

func (s *sideBySide) star(fold bool) error {
	if fold && s.left.Short() {
		return nil
	}
	return errors.Join(s.left.Star(), s.right.Star())
}

func (s *sideBySide) reach(offset int64) error {
	if s.folded && offset > s.left.End {
		s.folds = append(s.folds, [2]int64{s.left.End, offset})
	}
	s.folded = false
	if err := s.left.Reach(offset); err != nil {
		return err
	}
	return s.right.Reach(offset)
}

func (s *sideBySide) add(row *sideRow) error {
	if len(row.left) != len(row.right) {
		return fmt.Errorf("the row is cut short: it has %d bytes on the left and %d on the right",
			len(row.left), len(row.right))
	}
	s.differing++
	if bytes.Equal(row.left, row.right) {
		s.differing = 0
	}
	if s.left.Short() {
		return errors.New("a row follows a short one")
	}
	if err := s.reach(row.offset); err != nil {
		return err
	}
	if err := s.left.Grew(lines.Append(s.left.Data, row.left)); err != nil {
		return err
	}
	return s.right.Grew(lines.Append(s.right.Data, row.right))
}

// pair fills each fold, on both sides, with the row before it. A shift can
// cross a fold only where the rows repeat, so this keeps a move in one piece.
func (s *sideBySide) pair() *Pair {
	p := &Pair{Halves: mirror.Halves{Original: s.left.Bytes(), Changed: s.right.Bytes(), Start: s.left.Start}}
	p.Notes = []string{leftIsOriginal}
	for _, fold := range s.folds {
		from, to := int(fold[0]-p.Start), int(fold[1]-p.Start)
		copy(p.Changed[from:to], p.Original[from:])
		p.Gaps = append(p.Gaps, mirror.Gap{At: [2]int{from, from}, Filler: to - from})
	}
	if len(s.folds) > 0 {
		p.Notes = append(p.Notes, foldedRows)
	}
	if s.differing > 1 && !s.left.Short() || s.left.Starred && !s.folded {
		p.OriginalOpen, p.ChangedOpen = true, true
		p.Notes = append(p.Notes, endsInsideDamage)
	}
	return p
}

const foldedRows = "The paste folds equal rows away. They are taken to repeat the row above, " +
	"which may widen a range."

const endsInsideDamage = "The paste ends inside the damage, so there may be more, and a loss may be part of a move."
