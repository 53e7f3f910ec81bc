package notation

import (
	"bytes"
	"errors"
	"slices"

	"wireproof/internal/hint"
	"wireproof/mirror/input/lines"
)

// detectRows finds the prefix and the cells under which the offsets and the
// column of text fit best. A format that the user named limits the cells.
func detectRows(h head, named Format) []Reading {
	for _, noOffsets := range []bool{false, true} {
		var found []Reading
		var best fit
		for prefix := lines.Prefix(0); prefix <= lines.MaxPrefix && 2*best.steps <= best.possibleSteps; prefix++ {
			s, ok := sampleRows(h, prefix, noOffsets)
			if !ok {
				continue
			}
			if !noOffsets && s.isODNames() {
				return []Reading{{Format: OD, read: refuseODNames}}
			}
			fits := s.bestFits(named)
			if len(fits) == 0 || len(found) > 0 && fits[0].compare(&best) <= 0 {
				continue
			}
			if readings := s.readings(h, fits, named); len(readings) > 0 {
				found, best = readings, fits[0]
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

func (s *sample) isODNames() bool {
	return len(s.first.Digits) >= 6 && s.first.Digits[0] == '0' && !s.first.colon && s.others <= maxTitle &&
		slices.ContainsFunc(s.rows, func(r sampleRow) bool { return hasCharNames(r.body) })
}

func refuseODNames([]byte) (Half, error) {
	return Half{}, hint.With(errors.New("it is the output of od -a, which drops the top bit of each byte"),
		"dump it again with od -c or od -tx1")
}

// allows says whether a format that the user named has such cells.
func (f Format) allows(c cell) bool {
	switch f {
	case "", OD:
		return true
	case Decimal:
		return c.radix == 10
	case Octal:
		return c.radix == 8
	case Bits:
		return c.radix == 2
	case Chars:
		return c.radix == 0
	}
	return c.radix == 16
}

// bestFits returns the cells that fit best. There are several only where nothing tells them apart.
func (s *sample) bestFits(named Format) []fit {
	var tried []cell
	var fits []fit
	for _, word := range s.firstWords() {
		for _, c := range cellsLike(word) {
			if slices.Contains(tried, c) || !named.allows(c) || s.noOffsets && (c.radix != 16 || c.digits != s.digits) {
				continue
			}
			tried = append(tried, c)
			if f := s.fitEitherOrder(c); f.parsed > 0 {
				fits = append(fits, f)
			}
		}
	}
	slices.SortStableFunc(fits, func(x, y fit) int { return y.compare(&x) })
	fits = slices.DeleteFunc(slices.Clone(fits), func(f fit) bool { return f.compare(&fits[0]) < 0 })
	first := func(keep func(fit) bool) []fit {
		at := slices.IndexFunc(fits, keep)
		return fits[max(at, 0) : at+1]
	}
	ofRadix := func(radix uint64) []fit { return first(func(f fit) bool { return f.radix == radix }) }
	// Digits that are as good in octal as in hex are octal, since hex would have had letters.
	likeliest := slices.Concat(ofRadix(8), ofRadix(0))
	decimal := first(func(f fit) bool { return f.aligned })
	if len(likeliest)+len(decimal) > 0 {
		return slices.Concat(likeliest[:min(len(likeliest), 1)], decimal)
	}
	others := slices.Concat(ofRadix(16), ofRadix(2), fits)
	return others[:min(len(others), 1)]
}

// fitEitherOrder reverses the bytes of hex words if the column of text says so.
func (s *sample) fitEitherOrder(c cell) fit {
	inOrder := s.fit(c)
	if c.radix != 16 || c.size == 1 {
		return inOrder
	}
	c.reversed = true
	reversed := s.fit(c)
	lead := inOrder.agreeing + inOrder.exact - reversed.agreeing - reversed.exact
	if lead < 0 {
		inOrder = reversed
	}
	inOrder.orderShown = lead != 0
	return inOrder
}

func (s *sample) readings(h head, fits []fit, named Format) (found []Reading) {
	for _, f := range fits {
		f.hashed = f.steps == 0 && s.isHashed()
		s.findLabelledRow(h, &f)
		for i, layout := range f.orders(named) {
			confidence, ok := s.confidence(&f, layout.format)
			if i > 0 && layout.size == 2 && !layout.marked {
				confidence = Unlikely
			}
			if ok || named != "" && (!s.noOffsets || f.textAgrees) && (f.steps > 0 || s.isPadded() || f.textAgrees) {
				found = append(found, Reading{Format: layout.format, Confidence: confidence, read: layout.read})
			}
		}
	}
	return found
}

// isPadded says that the first offset is spelt as no ordinary number is.
func (s *sample) isPadded() bool {
	return s.first.marked || len(s.first.Digits) >= 4 && s.first.Digits[0] == '0'
}

// isHashed recognises the addresses that Linux prints for %p, which lie far apart.
func (s *sample) isHashed() bool {
	if digits := len(s.first.Digits); !s.first.colon || s.first.marked || digits%8 != 0 {
		return false
	}
	far := 0
	for i, row := range s.rows[1:] {
		previous, _ := s.rows[i].offset.Value(16)
		offset, _ := row.offset.Value(16)
		far += count(!row.jumps && max(offset-previous, previous-offset) > lowestAddress)
	}
	return len(s.first.Digits) == 0 || 2*far >= len(s.rows) && far > 0
}

// findLabelledRow looks above the rows for one with more words before it, as when a log prints "got " and a dump.
func (s *sample) findLabelledRow(h head, f *fit) {
	above := slices.IndexFunc(h.lines, func(l Line) bool { return l.Number == s.rows[0].Number }) - 1
	second, _ := s.rows[0].offset.Value(f.offsetRadix)
	if above < 0 || f.noOffsets {
		return
	}
	line := h.lines[above]
	for prefix := range 2 * lines.Prefix(lines.MaxPrefix) {
		o, body, ok := f.cut(prefix.Strip(line.Text))
		offset, _ := o.Value(f.offsetRadix)
		if row, _ := f.appendCells(nil, body, anyGap, f.maxGap); ok && len(row) > 0 && offset+int64(len(row)) == second {
			f.firstLine, f.firstPrefix, f.width = line.Number, prefix, max(f.width, len(row))
			f.steps, f.possibleSteps = f.steps+1, f.possibleSteps+1
			return
		}
	}
}

// orders returns the layout, or for hex words whose byte order nothing shows, one for each order.
func (f *fit) orders(named Format) []*rowLayout {
	as := func(reversed bool) *rowLayout {
		layout := f.rowLayout
		layout.reversed = reversed
		layout.format = f.formatOf(reversed)
		return &layout
	}
	digits := len(f.first.Digits)
	likeOD := !f.first.colon && !f.first.marked && !f.marked && (!f.hasText || f.border == '>') &&
		(digits == 6 || digits == 7 || digits > 7 && f.size == 2)
	switch {
	case f.radix != 16 || f.size == 1:
		return []*rowLayout{as(false)}
	case named != "" && named != OD:
		return []*rowLayout{as(named == WordsLE || named == Hexdump)}
	case f.orderShown:
		return []*rowLayout{as(f.reversed)}
	case likeOD:
		return []*rowLayout{as(true)}
	case f.size > 8 || f.size&(f.size-1) != 0 || f.size == 8 && f.width == 32 && !f.hasText && !f.marked:
		return []*rowLayout{as(false)} // no machine word, or the rows of a wireproof dump
	}
	return []*rowLayout{as(false), as(true)}
}

func (f *fit) formatOf(reversed bool) Format {
	digits := len(f.first.Digits)
	plain := !f.first.colon && digits >= 4 && !f.marked
	switch {
	case f.radix != 16:
		return map[uint64]Format{0: Chars, 2: Bits, 8: Octal, 10: Decimal}[f.radix]
	case reversed && plain && f.size == 2 && digits >= 6 && !f.hasText:
		return Hexdump
	case reversed:
		return WordsLE
	case f.marked && f.size > 1 || !f.orderShown && (f.size == 4 || f.size == 8) && f.width != 32:
		return WordsBE
	case f.first.colon && (digits >= 7 || f.first.marked) && !f.marked && !f.hashed:
		return XXD
	case plain && f.size == 1 && f.hasText && f.border == '|':
		return HexdumpC
	case plain && f.size == 1 && (!f.hasText || f.border == '>' && digits <= 7):
		return OD
	}
	return Rows
}

// confidence keeps tables of numbers and other ordinary text from passing for rows.
func (s *sample) confidence(f *fit, format Format) (c Confidence, ok bool) {
	stepping := f.steps > 0 && 2*f.steps >= f.possibleSteps
	shown := f.textAgrees && (f.width >= 4 || s.isPadded())
	titles := maxTitle
	if shown {
		titles *= 2
	}
	constant := len(s.rows) > 1 && !s.noOffsets && !f.hashed &&
		bytes.Equal(s.rows[0].offset.Digits, s.rows[len(s.rows)-1].offset.Digits) && f.steps == 0 && !s.isPadded()
	switch {
	case s.others > max(len(s.rows), titles) || constant || 3*f.parsed < len(s.rows) && f.radix != 0:
		return Likely, false
	case shown || s.noOffsets:
		return Likely, shown
	case format == XXD || format == HexdumpC || f.hashed:
		return Likely, f.radix == 16
	case format == OD || format == Hexdump:
		if f.steps == 0 && (!s.isPadded() || f.width < 8) {
			return Doubtful, true
		}
		return Likely, true
	case f.radix == 10 && !f.aligned && !s.isPadded():
		return Likely, false
	case stepping:
		return Likely, f.width >= 4 && (f.radix == 16 || s.isPadded() || len(s.first.Digits) >= 6) ||
			s.isPadded() && (len(s.first.Digits) >= 6 || f.radix == 16)
	}
	alone := len(s.rows) == 1 && f.width >= 4 && (s.isPadded() || f.radix == 16 && s.first.Digits[0] == '0')
	return Likely, alone && (s.first.colon || len(s.first.Digits) == 7)
}

// resemblesRow is lenient, so that a damaged row is an error and is not taken for a title.
func resemblesRow(text []byte) bool {
	text = text[:min(len(text), 48)]
	digits, others := 0, 0
	for _, c := range text {
		if nibbles[c] != notHex {
			digits++
		} else if !lines.IsSpace(c) {
			others++
		}
	}
	return digits >= 20 && digits >= 5*others
}

// HasOffsets says that a text is rows that give their offsets.
func HasOffsets(text []byte) bool {
	text = text[:min(len(text), HeadSize)]
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	for _, r := range detectRows(headOf(text), "") {
		if half, err := r.Read(text); err != nil || half.HasOffsets || len(half.Pieces) > 1 {
			return true
		}
	}
	return false
}
