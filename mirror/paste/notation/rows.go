package notation

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
)

const (
	maxRowWidth = 256
	// od and hexdump print this many bytes in a row.
	usualWidth = 16
	// From lowestAddress up, a debugger's numbers are addresses. Hashed ones lie further apart than that.
	lowestAddress = 1 << 16
)

// numbering is what the numbers before the rows are: offsets in a radix, or one of these.
type numbering uint64

const (
	unnumbered numbering = 0
	// hashed is the kernel's pointers, which do not say where a row lies.
	hashed numbering = 1
)

// rows reads lines of values in one layout.
type rows struct {
	cell      cell
	numbering numbering
	// first and firstValues are the two parts of the first row.
	first       Offset
	firstValues []byte
	// width is the number of bytes in the first row, and last that in the latest.
	width, last int
	// column is the first column of text, if there is one.
	column []byte
	// verified counts the offsets that followed from the rows before them.
	verified int

	pieces []Piece
	// data is the current piece, from the offset start. address is the number before the latest row.
	data           []byte
	start, address int64
	// begun is false until a piece has an offset. starred and closed say that the latest line was a * or
	// the final offset.
	begun, starred, closed bool
}

// read reads on from the first row, at which l stands. It returns the line at which it stopped.
func (r *rows) read(l Lines, prefix int, above margin, o Options) (reading Reading, line int, err error) {
	r.data = slices.Grow(r.data, min(len(l.Rest)/len(l.Raw)*r.width+maxRowWidth, MaxHalf))
	previous, ended := l.Number, l.Ended()
	for l.Next() && !r.closed {
		text := Strip(l.Text, prefix)
		if len(text) == 0 {
			continue
		}
		if err = r.line(text, &l); err != nil && !r.isOtherwiseRead(l, &prefix) {
			break
		}
		err, previous, ended = nil, l.Number, l.Ended()
	}
	cut := err != nil && r.takeCutRow(l, prefix)
	if cut {
		l.Next()
	} else if next, _, ok := CutOffset(Strip(l.Text, prefix)); err != nil && ok && r.numbering != unnumbered &&
		len(next.Digits) >= len(r.first.Digits) {
		if errors.Is(err, errShortRow) {
			l.Number = previous
		}
		return reading, l.Number, l.Errorf("%w", err)
	}
	reading = r.reading(ended, cut)
	below, err := marginBelow(l, reading.End, o)
	if reading.End == Open {
		reading.End = statedEnd(Open, len(reading.Data()), above, below)
	}
	return reading, l.Number, err
}

// isOtherwiseRead takes a line that repeats the latest row as characters, or that has another prefix.
func (r *rows) isOtherwiseRead(l Lines, prefix *int) bool {
	if isCharsOf(Strip(l.Text, *prefix), r.data[len(r.data)-r.last:]) {
		return true
	}
	if r.numbering == unnumbered || !r.isConvincing() {
		return false
	}
	other, ok := FindPrefix(l.Text, func(text []byte) bool {
		o, values, _ := CutOffset(text)
		return len(values) > 0 && len(o.Digits) == len(r.first.Digits) && r.begun && r.line(text, &l) == nil
	})
	if ok {
		*prefix = other
	}
	return ok
}

var (
	errShortRow = errors.New("the row is shorter than the first, and is not the last")
	errNoRow    = errors.New("the row holds something that is no value, or its text does not match its values")
)

// line takes one line. After an error, nothing has changed.
func (r *rows) line(text []byte, l *Lines) error {
	o, values, ok := r.split(text)
	switch {
	case r.width == 0 || ok:
	case string(bytes.TrimLeft(text, "> ")) == "*" && (r.last == r.width || !r.begun):
		r.starred = r.begun
		return nil
	case IsOmission(bytes.TrimLeft(text, "> ")):
		r.endPiece()
		return nil
	}
	if !ok {
		return errNoRow
	}
	offset, err := r.place(o)
	if err != nil {
		return err
	}
	// A row that was cut just after its offset has a colon or a space there.
	isFinal := len(values) == 0 && !o.colon && r.numbering > hashed && (l.Ended() || !isSpace(l.Raw[len(l.Raw)-1]))
	if isFinal && r.width > 0 && (r.cell.format != Chars || !moreRowsFollow(*l, o)) {
		return r.close(offset)
	}
	if r.begun && r.last < r.width {
		return errShortRow
	}
	size, column := r.parse(values)
	if size == 0 {
		return errNoRow
	}
	if err := r.reach(offset); err != nil {
		return err
	}
	if r.width == 0 {
		r.width = size
	}
	if r.column == nil && len(column) > 0 {
		r.column = column
	}
	r.data, r.last = r.data[:len(r.data)+size], size
	if r.numbering == hashed {
		r.address, _ = o.Value(16)
	}
	return nil
}

func (r *rows) split(text []byte) (o Offset, values []byte, ok bool) {
	if r.numbering == unnumbered {
		return o, text, true
	}
	return CutOffset(text)
}

// moreRowsFollow tells a row of spaces, of which od -c shows only the offset, from the final offset.
func moreRowsFollow(l Lines, o Offset) bool {
	_, ok := FindPrefix(bytes.TrimSpace(firstLine(l.Rest)), func(text []byte) bool {
		next, _, ok := CutOffset(text)
		return string(text) == "*" || ok && len(next.Digits) == len(o.Digits)
	})
	return ok
}

func firstLine(text []byte) []byte {
	l := Lines{Rest: text}
	l.Next()
	return l.Text
}

func (r *rows) end() int64 { return r.start + int64(len(r.data)) }

// place returns the offset of a row that has some number before it.
func (r *rows) place(o Offset) (int64, error) {
	offset, ok := o.Value(uint64(cmp.Or(r.numbering&^hashed, 16)))
	switch {
	case r.numbering == unnumbered:
		return r.end(), nil
	case !ok || r.numbering == hashed && r.begun && max(offset-r.address, r.address-offset) < lowestAddress:
		return 0, errNoRow
	case r.numbering == hashed:
		return r.end(), nil
	}
	return offset, nil
}

// parse decodes a row into the spare room of data, and returns its size and its column of text.
func (r *rows) parse(text []byte) (size int, column []byte) {
	r.data = slices.Grow(r.data, 2*maxRowWidth)
	room := r.data[len(r.data):]
	row, rest := r.cell.cutRow(room, text, cmp.Or(r.width, maxRowWidth))
	if len(row) == r.width && (len(rest) == 0 && r.column == nil || isColumn(rest, row)) {
		return len(row), SkipSpace(rest)
	}
	if r.cell.format == Chars && len(rest) == 0 { // the spaces at its end were trimmed
		return len(append(row, bytes.Repeat([]byte(" "), max(0, cmp.Or(r.width, usualWidth)-len(row)))...)), nil
	}
	// The words of a column may look like values too, so the values end where the rest is their column.
	for part := room; len(part) < len(row) && r.cell.format != Chars; {
		part, text = r.cell.cutRow(part, text, 1)
		apart := len(part) >= 8 && r.width == 0 || hasPrefix(text, "  ")
		if (r.column != nil || len(text) > 0 && apart) && isColumn(text, part) {
			return len(part), SkipSpace(text)
		}
	}
	if len(rest) > 0 || r.column != nil || r.cell.format == WordsLE && len(row)%r.cell.size != 0 {
		return 0, nil
	}
	return len(row), nil
}

// reach checks the offset of the next row, and spells out the repeats that a * stands for.
func (r *rows) reach(offset int64) error {
	if !r.begun {
		if n := len(r.pieces); n > 0 && offset < r.pieces[n-1].End() {
			return errors.New("the offsets go backwards")
		}
		r.start, r.begun = offset, true
		return nil
	}
	skipped := offset - r.end()
	switch {
	case skipped < 0 || skipped > 0 && (!r.starred || skipped%int64(r.width) != 0):
		return fmt.Errorf("the offsets do not add up: %#x follows a row that ends at %#x", offset, r.end())
	case offset-r.start > MaxHalf:
		return ErrTooLarge
	case skipped > 0:
		r.repeat(int(skipped))
	}
	r.starred = false
	if r.numbering != unnumbered {
		r.verified++
	}
	return nil
}

// repeat adds size bytes of the latest row. It moves the row that was parsed after it along.
func (r *rows) repeat(size int) {
	from, parsed := len(r.data), slices.Clone(r.data[len(r.data):min(cap(r.data), len(r.data)+r.width)])
	r.data = slices.Grow(r.data, size+2*maxRowWidth)[:from+size]
	run := r.data[from-r.width:]
	for n := r.width; n < len(run); {
		n += copy(run[n:], run[:n])
	}
	copy(r.data[len(r.data):cap(r.data)], parsed)
}

// filling returns the most bytes that od may have added to fill up the last word or row, and their value.
func (r *rows) filling() (most int, filler string) {
	switch r.cell.format {
	case Chars:
		return r.width, " "
	case Hex:
		return 0, ""
	}
	return r.cell.size - 1, "\x00"
}

// close takes the final offset.
func (r *rows) close(offset int64) error {
	most, filler := r.filling()
	if over := r.end() - offset; r.begun && over > 0 && over <= int64(min(most, len(r.data))) &&
		len(bytes.Trim(r.data[len(r.data)-int(over):], filler)) == 0 {
		r.data = r.data[:len(r.data)-int(over)]
	}
	err := r.reach(offset)
	r.closed = err == nil
	return err
}

// takeCutRow takes the values of a last line that stops in the middle.
func (r *rows) takeCutRow(l Lines, prefix int) bool {
	o, values, ok := r.split(Strip(l.Text, prefix))
	offset, err := r.place(o)
	row, rest := r.cell.cutRow(nil, values, r.width)
	rest = SkipSpace(rest)
	stops := HexRun(rest) == len(rest) || IsOmission(rest) || len(row) == r.width && len(rest) < r.width
	if !ok || err != nil || !stops || r.numbering == unnumbered && len(row) == 0 ||
		l.Next() && !isFurniture(l.Text) || r.last < r.width || r.reach(offset) != nil {
		return false
	}
	r.data = append(r.data, row[:len(row)-len(row)%r.cell.size]...)
	return true
}

func (r *rows) endPiece() {
	if !r.begun {
		return
	}
	piece := Piece{Start: r.start, Data: r.data[:len(r.data):len(r.data)]}
	if r.starred {
		piece.Repeats = r.data[len(r.data)-r.width:]
	}
	r.pieces, r.data = append(r.pieces, piece), r.data[len(r.data):]
	r.begun, r.starred, r.last = false, false, 0
}

// endsShort says that the last row is not full. An only row shows that by an unusual width, or by a column
// that stands where a longer row's would.
func (r *rows) endsShort() bool {
	if len(r.data) != r.width || r.width >= usualWidth || r.column == nil {
		return r.last < r.width
	}
	return r.width%8 != 0 || bytes.HasSuffix(r.firstValues, append([]byte("    "), r.column...))
}

// reading sums the rows up. Ended says that a line break followed the last.
func (r *rows) reading(ended, cut bool) Reading {
	reading := Reading{Format: r.format(), End: Open}
	switch most, filler := r.filling(); {
	case r.closed:
		reading.End = Marked
	case cut || r.starred || !r.begun:
		reading.End = Cut
	case r.isLikeOD() && r.column == nil: // its final offset is lost, and with it what was filling
		r.data = r.data[:max(len(r.data)-most, len(bytes.TrimRight(r.data, filler)))]
	case r.endsShort() && (ended || r.column != nil):
		reading.End = Marked
	}
	if n := len(r.data); reading.End == Open && r.cell.columns > 0 && n > 0 {
		reading.LastUnsure = r.cell.mayBeCut(r.data[n-1])
	}
	r.endPiece()
	reading.Pieces = r.pieces
	start := r.pieces[0].Start
	ofDebugger := slices.Contains([]Format{Rows, WordsLE, WordsBE}, reading.Format) && !r.isLikeOD()
	ofFile := !r.first.marked && len(r.first.Digits) < 12 && !ofDebugger
	reading.HasOffsets = r.numbering > hashed && (ofFile || start < lowestAddress)
	if r.numbering == hashed {
		reading.Notes = []string{"has hashed addresses, so its rows are taken to follow one another"}
	} else if !reading.HasOffsets && start > 0 {
		reading.Notes = []string{fmt.Sprintf("has addresses, and offsets count from the first, 0x%s", r.first.Digits)}
		for i := range reading.Pieces {
			reading.Pieces[i].Start -= start
		}
	}
	return reading
}
