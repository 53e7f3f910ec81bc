package notation

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"wireproof/internal/hint"
	"wireproof/mirror/paste/lines"
)

const (
	// checkedRows bounds the rows that are checked against their column of text.
	checkedRows = 1024
	// A first offset from lowestAddress up is an address, in all but the dumps of files.
	lowestAddress = 1 << 20
)

// rowLayout describes rows of values, perhaps after an offset, perhaps before a column of text.
type rowLayout struct {
	cell
	// The rows begin on firstLine, which may have a prefix of its own.
	firstLine           int
	prefix, firstPrefix lines.Prefix
	// first is the first row's offset. Without offsets, or with hashed ones, rows just follow one another.
	first             Offset
	noOffsets, hashed bool
	offsetRadix       uint64
	width, maxGap     int
	// hasText says that there is a column of text, and textAgrees that it is ASCII for the same bytes.
	hasText, textAgrees bool
	// echoed says that a line below each row repeats it in another notation.
	echoed bool
	format Format
}

// cut splits a line that is a row, or the final offset.
func (r *rowLayout) cut(text []byte) (o Offset, body []byte, ok bool) {
	if r.noOffsets {
		word, _ := lines.Field(text)
		return o, text, len(word) == r.digits && IsHex(word)
	}
	o, body, ok = CutOffset(text)
	if o.colon {
		return o, body, ok && r.first.colon
	}
	return o, body, ok && len(o.Digits) >= len(r.first.Digits) && (!r.first.colon || len(body) == 0)
}

type rowReader struct {
	*rowLayout
	lines *lines.Reader
	Collector
	half Half
	// closed says that the final offset has been read, and omitted that rows are left out before the next.
	closed, omitted bool
	// lastRow is the line of the latest row, and cutRow says that it stops short of its end.
	lastRow int
	cutRow  error
	// rowEnded says that a line break follows it.
	rowEnded bool
	// stray is the first line since then that is no row, and strays counts them.
	stray        error
	strays, rows int
	disagreement int
}

func (r *rowLayout) read(text []byte) (Half, error) {
	d := rowReader{rowLayout: r, lines: lines.Of(text)}
	d.Collector = Collector{Data: make([]byte, 0, len(text)/3+256), width: r.width}
	for d.lines.Next() {
		prefix := r.prefix
		if d.lines.Number < r.firstLine {
			continue
		} else if d.lines.Number == r.firstLine {
			prefix = r.firstPrefix
		}
		if err := d.line(unboxed(prefix.Strip(d.lines.Text))); err != nil {
			return Half{}, err
		}
	}
	if d.strays > max(d.rows, 2*maxTitle) {
		return Half{}, d.stray
	}
	return d.finish(), nil
}

func (d *rowReader) line(text []byte) error {
	o, body, isRow := d.cut(text)
	if !isRow {
		return d.other(text)
	}
	var err error
	switch {
	case d.closed && len(body) == 0 && d.radix != 0:
	case d.closed && d.radix != 0:
		err = hint.With(errors.New("a second dump begins"), "put each half in a file of its own")
	case d.stray != nil || d.cutRow != nil:
		return cmp.Or(d.cutRow, d.stray)
	default:
		err = d.row(o, body)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errOffsets) && d.last > 0 && d.Short():
		return lines.Errorf(d.lastRow, "the row has %d bytes, and a full one has %d", d.last, d.Collector.width)
	}
	return d.lines.Errorf("%w", err)
}

// other takes a line that is no row.
func (d *rowReader) other(text []byte) error {
	switch {
	case len(text) == 0 || d.closed && d.radix != 0:
	case isStar(text) && !d.omitted && !d.noOffsets:
		d.padChars(d.End + int64(d.rowLayout.width))
		if err := d.Star(); err != nil {
			return d.lines.Errorf("%w", err)
		}
	case d.echoed && d.lines.Number == d.lastRow+1:
	case lines.IsOmission(text) && !d.noOffsets && !d.hashed:
		d.omitted, d.closed, d.stray = d.begun, false, nil
	case isDecoration(text) && !lines.IsOmission(text) && !isStar(text) || d.omitted && isStar(text):
	case resemblesRow(text) && len(text) > len(d.first.Digits):
		return d.lines.Errorf("%s is no row of %s output", lines.Quote(text), d.format)
	default:
		d.strays++
		if d.stray == nil {
			d.stray = d.lines.Errorf("%s is no row of %s output", lines.Quote(text), d.format)
		}
	}
	return nil
}

func (d *rowReader) row(o Offset, body []byte) error {
	offset := d.End
	if !d.noOffsets && !d.hashed {
		var ok bool
		offset, ok = o.Value(d.offsetRadix)
		if !ok {
			return fmt.Errorf("%s is no offset", lines.Quote(o.Digits))
		}
	}
	if d.omitted && offset > d.End {
		d.endPiece()
	}
	d.padChars(offset)
	d.closed, d.omitted = len(body) == 0 && !o.colon, false
	// A last word is filled up with zeros.
	padding := d.End - offset
	if d.closed && padding > 0 && padding < int64(d.size) && d.last > 0 {
		d.Data, d.End = d.Data[:len(d.Data)-int(padding)], offset
	}
	if err := d.Reach(offset); err != nil {
		return err
	}
	if len(body) == 0 {
		d.last = 0
		return nil
	}
	return d.values(body)
}

// padChars restores the spaces at the end of a row of od -c, which cannot be seen, up to an offset.
func (d *rowReader) padChars(offset int64) {
	if d.radix != 0 || !d.begun || d.Starred || offset == d.End {
		return
	}
	spaces := int(max(0, min(offset-d.End, int64(d.rowLayout.width-d.last))))
	d.Data = append(d.Data, bytes.Repeat([]byte(" "), spaces)...)
	d.End, d.last = d.End+int64(spaces), d.last+spaces
}

func (d *rowReader) values(body []byte) error {
	width := d.rowLayout.width
	data, rest := d.appendCells(d.Data, body, width, d.maxGap)
	size := len(data) - len(d.Data)
	d.lastRow, d.rowEnded, d.rows = d.lines.Number, d.lines.Ended, d.rows+1
	switch {
	case d.hasText && (size < width || len(rest) < size):
		if row, _, ok := d.splitByColumn(body, width); ok {
			return d.Grew(append(d.Data, row...))
		}
		if len(rest) == 0 || isHalfCell(rest, d.digits) {
			d.cutRow = d.lines.Errorf("the row is cut short: its column of text is missing")
		} else if size == 0 || size < width && !mayBeColumn(rest, size) {
			return d.notValues(rest)
		}
	case d.hasText:
	case isHalfCell(rest, d.digits) && size < width:
		d.cutRow = d.lines.Errorf("%w", d.notValues(rest))
	case len(bytes.Trim(rest, "|, ")) > 0:
		return d.notValues(rest)
	case d.reversed && size%d.size != 0:
		d.cutRow = d.lines.Errorf("the row ends in half a word")
	}
	if d.reversed && d.cutRow != nil { // what is left of a word is its last bytes
		data = data[:len(data)-size%d.size]
	}
	checked := d.textAgrees && d.rows <= checkedRows && d.disagreement == 0 && d.cutRow == nil
	if checked && !agrees(rest, data[len(d.Data):]) {
		d.disagreement = d.lines.Number
	}
	return d.Grew(data)
}

func isHalfCell(rest []byte, digits int) bool {
	text := lines.SkipSpace(rest)
	return IsHex(text) && len(text) < digits
}

func (d *rowReader) notValues(rest []byte) error {
	what := "a value like the others"
	if d.radix == 16 {
		what = "hex"
	}
	return fmt.Errorf("%s is not %s", lines.Quote(lines.SkipSpace(rest)), what)
}
