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
	cell        cell
	numbering   numbering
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

// readRows returns neither readings nor an error if the text does not begin as rows do.
func readRows(text []byte, o Options) ([]Reading, error) {
	if o.Named == Hex {
		return nil, nil
	}
	var above margin
	for l := (Lines{Rest: text}); l.Next(); {
		for prefix, line := 0, l.Text; prefix <= MaxPrefix && len(line) > 0 && len(line) < 5*maxRowWidth; prefix++ {
			found, err := readLayouts(l, prefix, above, o)
			if (found != nil || err != nil) && (prefix == 0 || !endsInValues(l.Text[:len(l.Text)-len(line)])) {
				return found, err
			}
			_, line = Field(line)
		}
		if !above.add(l.Text) {
			break
		}
	}
	return nil, nil
}

// readLayouts tries each layout that the first row may have. The error is that of the one that read most.
func readLayouts(l Lines, prefix int, above margin, o Options) (found []Reading, failure error) {
	furthest := -1
	for _, r := range layouts(l.Text, prefix, o.Named) {
		// od -Ad is the last resort, since the length after a * is often right in several radixes.
		if r.numbering == 10 && found != nil {
			continue
		}
		if r.line(Strip(l.Text, prefix), &l) != nil || !r.isInUse(o.Named, found) {
			continue
		}
		reading, line, err := r.read(l, prefix, above, o)
		switch {
		case !r.isConvincing() && (o.Named == "" || r.numbering == unnumbered || r.verified == 0 && err != nil):
		case err == nil && !slices.ContainsFunc(found, reading.Equal):
			found = append(found, reading)
		case err != nil && line > furthest:
			furthest, failure = line, err
		}
	}
	if found != nil {
		return found, nil
	}
	return nil, failure
}

// layouts lists those in which a line's first value can be read.
func layouts(line []byte, prefix int, named Format) (all []*rows) {
	add := func(first Offset, values []byte, numberings ...numbering) {
		for _, n := range numberings {
			for _, c := range cells {
				if c, ok := c.fit(SkipSpace(values), named); ok && c.inRow {
					all = append(all, &rows{cell: c, numbering: n, first: first, firstValues: values})
				}
			}
		}
	}
	switch first, values, ok := CutOffset(Strip(line, prefix)); {
	case !ok:
	case len(first.Digits) == 7 && !first.colon && !first.marked && named != Hexdump:
		add(first, values, 8, 16, 10)
	case first.colon && len(first.Digits)%8 == 0:
		add(first, values, 16, 10, hashed)
	default:
		add(first, values, 16, 10)
	}
	// Rows whose offsets do not add up must not pass for rows without any.
	before, _ := Field(Strip(line, prefix-1))
	if _, _, afterOffset := CutOffset(before); prefix == 0 || !afterOffset {
		add(Offset{}, Strip(line, prefix), unnumbered)
	}
	return all
}

// isConvincing keeps tables of numbers and plain hex from passing for rows.
func (r *rows) isConvincing() bool {
	padded, digits := r.first.isPadded(), len(r.first.Digits)
	switch {
	case r.numbering == hashed && r.verified == 0:
		return false
	case r.column != nil:
		return r.width >= 4 || padded
	case r.verified > 0:
		return r.width%4 == 0 && r.cell.radix == 16 || padded && (r.width >= 4 || digits >= 6)
	}
	unlikeValues := r.first.colon || !r.first.marked && digits != r.cell.digits
	return padded && unlikeValues && r.width >= 4 && len(r.firstValues) > 0 && (r.cell.format != Chars || digits == 7)
}

// isLikeOD says that the rows are laid out as od and hexdump do, which print whole words in the machine's order.
func (r *rows) isLikeOD() bool {
	digits := len(r.first.Digits)
	return !r.first.colon && !r.first.marked && (r.column == nil || r.column[0] == '>') &&
		(digits == 6 || digits == 7 || digits > 7 && r.cell.size == 2)
}

// isInUse rules out what prints again, but what no tool prints.
func (r *rows) isInUse(named Format, found []Reading) bool {
	words := r.cell.isGroup() && r.cell.size > 1 && named == ""
	switch {
	case r.numbering == unnumbered && r.column == nil:
		return false // it is a list
	case r.cell.digits == 2 && r.numbering == 16 && len(r.first.Digits) == 7:
		return found == nil // od's hex offsets have six digits
	case words && r.isLikeOD():
		return r.cell.format == WordsLE
	case words && r.cell.format == WordsLE && found != nil:
		// The text shows no order. But pairs beside a column are xxd's, and rows of 32 a wireproof dump's.
		return r.width != 32 && (r.cell.size > 2 || r.column == nil)
	}
	return true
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
	switch {
	case r.cell.format == Chars:
		return r.width, " "
	case r.cell.format == Hex:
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

// reading sums the rows up. Ended says that a line break followed the last.
func (r *rows) reading(ended, cut bool) Reading {
	reading := Reading{Format: r.format(), End: Open}
	// An only row is short if its width is unusual, or its column stands where a longer row's would.
	padded := bytes.HasSuffix(r.firstValues, append([]byte("    "), r.column...))
	short := r.last < r.width || len(r.data) == r.width && r.width < usualWidth && r.column != nil && (r.width%8 != 0 || padded)
	switch most, filler := r.filling(); {
	case r.closed:
		reading.End = Marked
	case cut || r.starred || !r.begun:
		reading.End = Cut
	case r.isLikeOD() && r.column == nil: // its final offset is lost, and with it what was filling
		r.data = r.data[:max(len(r.data)-most, len(bytes.TrimRight(r.data, filler)))]
	case short && (ended || r.column != nil):
		reading.End = Marked
	}
	reading.LastUnsure = reading.End == Open && r.cell.columns > 0 && len(r.data) > 0 && r.cell.mayBeCut(r.data[len(r.data)-1])
	r.endPiece()
	reading.Pieces = r.pieces
	start := r.pieces[0].Start
	ofFile := !r.first.marked && len(r.first.Digits) < 12 && !slices.Contains([]Format{Rows, WordsLE, WordsBE}, reading.Format)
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

// format names the layout, after its tool where that is well known.
func (r *rows) format() Format {
	c, bare := r.cell, r.numbering > hashed && !r.first.colon && len(r.first.Digits) >= 4 && r.cell.mark == ""
	switch {
	case c.format == WordsLE && r.isLikeOD() && r.numbering != 16:
		return OD
	case c.format == WordsLE && r.isLikeOD() && c.size == 2:
		return Hexdump
	case c.format != Hex:
		return c.format
	case c.size > 1 && (c.mark != "" || r.column == nil && r.width != 32):
		return WordsBE
	case r.first.colon && (len(r.first.Digits) >= 7 || r.first.marked) && c.mark == "" && r.numbering != hashed:
		return XXD
	case bare && c.size == 1 && r.column != nil && r.column[0] == '|':
		return HexdumpC
	case bare && c.size == 1 && (r.column == nil || r.isLikeOD()):
		return OD
	}
	return Rows
}

// IsRow says that a line is a row of a dump, perhaps after a log's prefix.
func IsRow(line []byte) bool {
	found, _ := readRows(line, Options{})
	return found != nil
}

// HasOffsets says that a text begins with rows that say where they lie.
func HasOffsets(text []byte) bool {
	for l := (Lines{Rest: Head(text)}); l.Next() && l.Number <= maxMargin; {
		if found, _ := readRows(l.Text, Options{}); found != nil {
			_, _, ok := CutOffset(l.Text)
			return ok && (found[0].HasOffsets || len(found[0].Notes) > 0)
		}
	}
	return false
}
