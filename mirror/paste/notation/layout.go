package notation

import "slices"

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
	case len(first.Digits) == 7 && !first.colon && !first.marked && named == Hexdump:
		add(first, values, 16, 8, 10)
	case len(first.Digits) == 7 && !first.colon && !first.marked:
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

// isLastResort says that the layout is an unusual one. It matters after a *, whose length adds up in several radixes.
func (r *rows) isLastResort(named Format) bool {
	c, wide := r.cell, hasPrefix(r.firstValues, "  ")
	ofHexdump := c.format == WordsLE && c.size == 2 || c.format == Chars || c.digits == 3 || c.digits == 5 ||
		c.digits == 6 && wide
	switch {
	case r.numbering == 10 || named == OD || named == Hexdump:
		return true
	case len(r.first.Digits) != 7:
		return false
	}
	return r.numbering == 16 && !ofHexdump || c == hexByte && wide
}

// isInUse rules out what prints again, but what no tool prints.
func (r *rows) isInUse(named Format, found []Reading) bool {
	words := r.cell.isGroup() && r.cell.size > 1 && named == ""
	switch {
	case r.numbering == unnumbered && r.column == nil:
		return false // it is a list
	case found != nil && r.isLastResort(named):
		return false
	case words && r.isLikeOD():
		return r.cell.format == WordsLE
	case words && r.cell.format == WordsLE && found != nil:
		// The text shows no order. But pairs beside a column are xxd's, and rows of 32 a wireproof dump's.
		return r.width != 32 && (r.cell.size > 2 || r.column == nil)
	}
	return true
}

// format names the layout, after its tool where that is well known.
func (r *rows) format() Format {
	c := r.cell
	bare := r.numbering > hashed && !r.first.colon && len(r.first.Digits) >= 4 && c.mark == ""
	switch {
	case c.format == WordsLE && r.isLikeOD() && c.size == 2:
		return Hexdump
	case c.format != Hex:
		return c.format
	case c.size > 1 && (c.mark != "" || r.column == nil && r.width != 32):
		return WordsBE
	case c.size == 1 && len(r.column) > 2 && r.column[0] == '|' && r.column[len(r.column)-1] == '|':
		return HexdumpC
	case r.first.colon && (len(r.first.Digits) >= 7 || r.first.marked) && c.mark == "" && r.numbering != hashed:
		return XXD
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
