package notation

import (
	"bytes"
	"slices"

	"wireproof/mirror/paste/lines"
)

// detectRows finds the prefix and the cells under which the offsets and the
// column of text fit best. A format that the user named limits the cells.
func detectRows(h head, named Format) []Reading {
	var found []Reading
	var best fit
	for _, noOffsets := range []bool{false, true} {
		for prefix := lines.Prefix(0); prefix <= lines.MaxPrefix && 2*best.steps <= best.possibleSteps; prefix++ {
			s, ok := sampleRows(h, prefix, noOffsets)
			if !ok {
				continue
			}
			if !noOffsets && s.isODNames() {
				return refusal(OD, "it is the output of od -a, which drops the top bit of each byte",
					"dump it again with od -c or od -tx1")
			}
			fits := s.bestFits(named)
			if len(fits) == 0 || len(found) > 0 && fits[0].compare(&best) <= 0 {
				continue
			}
			if readings := s.readings(h, fits, named); len(readings) > 0 {
				found, best = readings, fits[0]
			}
		}
		if best.steps > 0 || best.agreeing > 0 && best.possibleSteps == 0 {
			break
		}
	}
	return found
}

func (s *sample) isODNames() bool {
	return len(s.first.Digits) >= 6 && s.first.Digits[0] == '0' && !s.first.colon && s.others <= maxTitle &&
		slices.ContainsFunc(s.rows, func(r sampleRow) bool { return hasCharNames(r.body) })
}

// allows says whether a format that the user named has such cells.
func (f Format) allows(c cell) bool {
	if c.radix == 16 {
		return !slices.Contains(radixFormats[:], f) || f == ""
	}
	return f == "" || f == OD || f == radixFormats[c.radix]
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
			if c.radix == 8 && c.digits == 4 && !s.first.marked { // gdb's octal byte, or else hexdump's word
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
		r := f.fitRow(body)
		if ok && len(r.row) > 0 && offset+int64(len(r.row)) == second {
			f.firstLine, f.firstPrefix = line.Number, prefix
			f.width, f.maxGap = max(f.width, len(r.row)), max(f.maxGap, widestGap(r.values))
			f.steps, f.possibleSteps = f.steps+1, f.possibleSteps+1
			return
		}
	}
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
