package diffview

import (
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// maxWithheld bounds the withheld bytes that are drawn: a file can claim any number of them at no cost.
const maxWithheld = 4096

// side is one half's part of a row. Offset is that of its first byte.
type side struct {
	offset int64
	cells  []cell
	bytes  int
}

func (s *side) put(column int, c cell, offset int64) {
	s.cells[column] = c
	if c.state == absent {
		return
	}
	s.bytes++
	if s.bytes == 1 {
		s.offset = offset
	}
}

// row is a line of both halves, or a fold.
type row struct {
	sides [2]side
	// finding numbers the first finding in the row, or is 0.
	finding int
	fold    string
}

// rowCutter cuts an excerpt into rows. The original's bytes keep the columns
// that hexdump gives them, and the changed half's stand beside their partners.
type rowCutter struct {
	width int
	rows  []row
	// next is the first free column of the last row.
	next int
}

func rowsOf(d *event.Diagnosis, width int) []row {
	l := rowCutter{width: width, next: width}
	for _, span := range d.Excerpt {
		size := max(span.Length, span.ChangedLength)
		if span.Folded || size > max(maxWithheld, int64(len(span.Original)), int64(len(span.Changed))) {
			l.rows, l.next = append(l.rows, row{fold: foldText(d, span, size), finding: span.Finding}), width
			continue
		}
		var damage mark
		if f := findingOf(d, span.Finding); f != nil {
			damage = markOf(f.Kind)
		}
		for i := range size {
			l.add(span, i, damage)
		}
	}
	return l.rows
}

func (l *rowCutter) add(span event.Span, i int64, damage mark) {
	was, is := cellAt(span.Original, span.Length, i), cellAt(span.Changed, span.ChangedLength, i)
	if damage != markChanged || was != is || was.state != shown {
		was.mark, is.mark = damage, damage
	}
	column := int(uint64(span.Offset+i) % uint64(l.width))
	if column < l.next {
		l.rows = append(l.rows, row{sides: [2]side{{cells: make([]cell, l.width)}, {cells: make([]cell, l.width)}}})
	}
	r := &l.rows[len(l.rows)-1]
	r.sides[0].put(column, was, span.Offset+i)
	r.sides[1].put(column, is, span.ChangedOffset+i)
	if r.finding == 0 && was.mark != "" {
		r.finding = span.Finding
	}
	l.next = column + 1
}

func cellAt(data []byte, length, i int64) cell {
	switch {
	case i >= length:
		return cell{state: absent}
	case i >= int64(len(data)):
		return cell{state: withheld}
	}
	return cell{state: shown, value: data[i]}
}

func foldText(d *event.Diagnosis, span event.Span, size int64) string {
	switch f := findingOf(d, span.Finding); {
	case span.Unknown && f == nil:
		return phrase.Counted(size, "byte") + " with no difference shown"
	case span.Unknown:
		return phrase.Counted(size, "byte") + ", not all shown"
	case f != nil && f.ByRule:
		return phrase.Counted(size, "byte") + " more, changed by the rule alone"
	case f != nil:
		return fmt.Sprintf("%s more, %s", phrase.Counted(size, "byte"), markOf(f.Kind))
	}
	text := phrase.Counted(size, "equal byte")
	if shift := span.ChangedOffset - span.Offset; shift > 0 {
		text += fmt.Sprintf(", now %d later", shift)
	} else if shift < 0 {
		text += fmt.Sprintf(", now %d earlier", -shift)
	}
	return text
}

// unshown says how many findings lie past the end of the excerpt.
func unshown(d *event.Diagnosis) string {
	last := 0
	for _, span := range d.Excerpt {
		last = max(last, span.Finding)
	}
	more := slices.DeleteFunc(ownFindings(d), func(index int) bool { return index < last })
	if last == 0 || len(more) == 0 {
		return ""
	}
	return "no hex for " + phrase.Counted(len(more), "more finding")
}
