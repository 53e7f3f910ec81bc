package notation

import (
	"bytes"
	"slices"

	"wireproof/mirror/paste/lines"
)

// sampleRow is one of the first lines, read as a row, a final offset or a star.
type sampleRow struct {
	Line
	offset Offset
	body   []byte
	// jumps says that a star or an omission stands before it.
	jumps bool
}

// sample is the first lines under one guess at their prefix.
type sample struct {
	rowLayout
	rows []sampleRow
	// others counts the lines that are neither rows nor decoration.
	others int
}

func sampleRows(h head, prefix lines.Prefix, noOffsets bool) (s sample, ok bool) {
	s.rowLayout = rowLayout{prefix: prefix, firstPrefix: prefix, noOffsets: noOffsets}
	if !s.chooseFirst(h) {
		return s, false
	}
	jumps, echoes := false, 0
	for _, line := range h.lines {
		text := unboxed(prefix.Strip(line.Text))
		o, body, isRow := s.cut(text)
		if s.firstLine == 0 && (isRow || resemblesRow(text) && !isDecoration(text)) {
			s.firstLine = line.Number
		}
		switch {
		case isRow:
			s.rows, jumps = append(s.rows, sampleRow{line, o, body, jumps}), false
		case isStar(text) || lines.IsOmission(text):
			jumps = true
		case len(s.rows) > 0 && s.rows[len(s.rows)-1].isEchoedBy(line):
			echoes++
		case !isDecoration(text):
			s.others++
		}
	}
	s.echoed = echoes > 0 && 2*echoes >= len(s.rows)-1 && !s.first.colon && !noOffsets
	if !s.echoed {
		s.others += echoes
	}
	if len(s.rows) == 0 {
		return s, false
	}
	first := s.rows[0].Text // a prefix that has bytes in it would hide them
	return s, prefix == 0 || dumpCover(first[:min(maxLead, len(first)-len(prefix.Strip(first)))]) == 0
}

// isEchoedBy says that a line may be od's second notation for the row: it has short words only.
func (r sampleRow) isEchoedBy(line Line) bool {
	return line.Number == r.Number+1 && len(r.body) > 0 && len(r.offset.Digits) >= 6 && len(line.Text) <= 160 &&
		!slices.ContainsFunc(bytes.Fields(line.Text), func(word []byte) bool { return len(word) > 4 })
}

// chooseFirst finds the first offset that is spelt as most are.
func (s *sample) chooseFirst(h head) bool {
	type spelling struct {
		digits int
		colon  bool
	}
	votes, firsts, best := map[spelling]int{}, map[spelling]Offset{}, spelling{}
	for _, line := range h.lines {
		text := unboxed(s.prefix.Strip(line.Text))
		o, body, ok := CutOffset(text)
		this := spelling{len(o.Digits), o.colon}
		if s.noOffsets {
			word, rest := lines.Field(text)
			o, body, ok, this = Offset{}, rest, IsHex(word) && len(word) <= 16, spelling{digits: len(word)}
		} else if o.colon {
			this.digits = 0
		}
		if !ok || len(body) == 0 {
			continue
		}
		votes[this]++
		if votes[this] == 1 {
			firsts[this] = o
		}
		if votes[this] > votes[best] || votes[this] == votes[best] && this.digits > best.digits {
			best = this
		}
	}
	s.first, s.digits = firsts[best], best.digits
	return len(votes) > 0
}

// firstWords returns the first values of a few rows, since any one may be damaged.
func (s *sample) firstWords() (words [][]byte) {
	for _, row := range s.rows[:min(len(s.rows), 3)] {
		word, _ := lines.Field(lines.SkipSpace(row.body))
		words = append(words, bytes.TrimSuffix(word, []byte(",")))
	}
	return words
}

// fit is how well a layout explains a sample.
type fit struct {
	rowLayout
	// parsed counts the rows that read well, and agreeing those whose text shows their values.
	parsed, agreeing, exact int
	// steps counts the offsets that follow from the row before, of as many as there are.
	steps, possibleSteps int
	// aligned says that decimal values stand in the columns that od, hexdump or gdb gives them.
	aligned bool
	// orderShown says that the column of text tells in which order a word has its bytes.
	orderShown bool
	// border is the character that the column of text begins with.
	border byte
}

func (f *fit) compare(other *fit) int {
	return slices.Compare([]int{f.steps, f.parsed, f.agreeing}, []int{other.steps, other.parsed, other.agreeing})
}

// rowFit is one row under a guess at its cells.
type rowFit struct {
	row, text []byte
	// values is the text of the row's cells.
	values []byte
	agrees bool
}

func (c cell) fitRow(body []byte) (r rowFit) {
	r.row, r.text, r.agrees = c.splitByColumn(body, widestRow)
	if !r.agrees {
		r.row, r.text = c.appendCells(nil, body, anyGap, anyGap)
	}
	r.values = body[:len(body)-len(r.text)]
	switch {
	case len(bytes.Trim(r.text, "|, ")) == 0:
		r.text, r.agrees = nil, false
	case !r.agrees && (c.radix == 0 || !mayBeColumn(r.text, len(r.row))):
		r.row = nil
	}
	return r
}

func (s *sample) fit(c cell) fit {
	f := fit{rowLayout: s.rowLayout}
	f.cell = c
	sizes, withText := make([]int, len(s.rows)), 0
	var parsed []rowFit
	for i, row := range s.rows {
		r := c.fitRow(row.body)
		if len(r.row) == 0 {
			continue
		}
		sizes[i], parsed = len(r.row), append(parsed, r)
		f.aligned = f.aligned || c.radix == 10 && !s.echoed && isAligned(row.body, len(r.row)/c.size, c.size)
		if len(r.text) > 0 {
			withText, f.border = withText+1, lines.SkipSpace(r.text)[0]
			f.agreeing += count(r.agrees)
			f.exact += count(showsExactly(r.text, r.row))
		}
	}
	f.parsed = len(parsed)
	f.hasText, f.textAgrees = 2*withText >= f.parsed && withText > 0, 2*f.agreeing > f.parsed
	f.measure(parsed)
	f.chooseRadix(s.rows, sizes)
	return f
}

// measure finds the size of a full row and its widest gap, from the rows that their text bears out if most are.
func (f *fit) measure(rows []rowFit) {
	counts := map[int]int{}
	for _, r := range rows {
		if f.textAgrees && !r.agrees {
			continue
		}
		size := len(r.row)
		counts[size]++
		switch {
		case f.textAgrees || f.radix == 0:
			f.width = max(f.width, size)
		case size > f.width && counts[size] >= counts[f.width] || counts[size] > counts[f.width]+1:
			f.width = size
		}
		f.maxGap = max(f.maxGap, widestGap(r.values))
	}
	if !f.hasText {
		f.maxGap = anyGap
	}
	if f.radix == 0 && (f.width > 8 || len(rows) <= 2) { // spaces at the end of a row cannot be seen
		f.width = max(f.width, 16)
	}
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func isAligned(body []byte, values, size int) bool {
	pitches := map[int][]int{1: {4, 5}, 2: {6, 7}, 4: {11, 12}, 8: {21}}[size]
	if word, _ := lines.Field(lines.SkipSpace(body)); len(word) == 5 && size == 2 {
		pitches = append(pitches, 8)
	}
	return bytes.Count(body, []byte("\t")) == values || slices.Contains(pitches, len(body)/values)
}

// chooseRadix finds whether offsets count in hex, octal or decimal, which only their steps can tell.
func (f *fit) chooseRadix(rows []sampleRow, sizes []int) {
	radixes := []uint64{16, 8, 10}
	switch {
	case f.first.marked || f.border == '|':
		radixes = radixes[:1]
	case len(f.first.Digits) == 7 && !f.first.colon && (f.radix != 16 || f.size != 2):
		radixes = []uint64{8, 10, 16}
	}
	f.offsetRadix, f.possibleSteps = radixes[0], len(rows)-1
	best := 0
	for _, radix := range radixes {
		if steps, exact := f.fittingSteps(rows, sizes, radix); steps+exact > best && !f.noOffsets {
			f.offsetRadix, f.steps, best = radix, steps, steps+exact
		}
	}
}

func (f *fit) fittingSteps(rows []sampleRow, sizes []int, radix uint64) (steps, exact int) {
	for i, row := range rows[1:] {
		previous, _ := rows[i].offset.Value(radix)
		offset, ok := row.offset.Value(radix)
		step, size := offset-previous, int64(sizes[i])
		switch {
		case !ok:
			return 0, 0
		case step <= 0 || size == 0 && (f.radix != 0 || len(rows[i].body) > 0):
		case step == size || row.jumps && step%int64(max(f.width, 1)) == 0:
			steps, exact = steps+1, exact+1
		case len(row.body) == 0 && step < size && step > size-int64(f.size): // a last word that was filled up
			steps++
		case f.radix == 0 && step > size && step <= int64(f.width): // spaces at the end of the row
			steps++
		}
	}
	return steps, exact
}
