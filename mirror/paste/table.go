package paste

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"wireproof/mirror/paste/lines"
	"wireproof/mirror/paste/notation"
)

const (
	maxTableTitle = 6
	shorterFile   = "cmp: EOF on "
)

// tableRow is a line with an offset, the old byte and the new one, as cmp -l and fc /b print them.
type tableRow struct {
	offset, was, is []byte
	// hex says that something in the row is not as cmp writes it.
	hex bool
}

func parseTableRow(text []byte) (row tableRow, ok bool) {
	row.offset, text = lines.Field(text)
	row.was, text = lines.Field(text)
	if value, octal := notation.ParseDigits(row.was, 8); octal && value <= 0xff {
		text = skipShownChar(text, byte(value))
	}
	if bytes.HasPrefix(text, []byte("=> ")) || bytes.HasPrefix(text, []byte("-> ")) {
		text, row.hex = lines.SkipSpace(text[2:]), true
	}
	row.is, text = lines.Field(text)
	value, octal := notation.ParseDigits(row.is, 8)
	if octal && value <= 0xff && isShownChar(text, byte(value)) || row.hex && bytes.Equal(text, row.offset) {
		text = nil
	}
	offset := bytes.TrimSuffix(row.offset, []byte(":"))
	row.hex = row.hex || len(offset) < len(row.offset)
	row.offset = offset
	for _, word := range []*[]byte{&row.offset, &row.was, &row.is} {
		digits := bytes.TrimPrefix(*word, []byte("0x"))
		_, decimal := notation.ParseDigits(digits, 10)
		if !decimal && !notation.IsHex(digits) {
			return row, false
		}
		row.hex = row.hex || !decimal || len(digits) < len(*word) || len(digits) == 2 && digits[0] == '0'
		*word = digits
	}
	row.hex = row.hex || row.offset[0] == '0'
	return row, len(text) == 0 && len(row.was) <= 3 && len(row.is) <= 3
}

// isShownChar says that text is how cmp -b shows a byte, such as a, ^J or M-^?.
func isShownChar(text []byte, c byte) bool {
	var shown [4]byte
	n := 0
	if c >= 0x80 {
		n, c = copy(shown[:], "M-"), c-0x80
	}
	if c < ' ' || c == 0x7f {
		shown[n], n, c = '^', n+1, c^0x40
	}
	shown[n] = c
	return bytes.EqualFold(text, bytes.TrimSpace(shown[:n+1]))
}

func skipShownChar(text []byte, c byte) []byte {
	if word, rest := lines.Field(text); len(rest) > 0 && isShownChar(word, c) {
		return rest
	}
	return text
}

func isTableRow(text []byte) bool {
	_, ok := parseTableRow(text[:min(len(text), 256)])
	return ok
}

// readTable reads a table of the bytes that differ. It finds nothing in other text.
func readTable(text []byte, _ Format) ([]found, error) {
	// cmp writes this to standard error, so it may stand in the middle of a row.
	before, after, shorter := bytes.Cut(text, []byte(shorterFile))
	message, after, _ := bytes.Cut(after, []byte("\n"))
	if shorter {
		text = slices.Concat(before, after)
	}
	l := lines.Of(text)
	l.Next()
	prefix, ok := lines.FindPrefix(l.Text, isTableRow)
	if !ok && shorter {
		return nil, fmt.Errorf("it shows no byte, only that one file is the start of the other: %s%s",
			shorterFile, message)
	}
	t := table{prefix: prefix, firstLine: l.Number}
	if _, size, found := bytes.Cut(message, []byte("after byte ")); found {
		t.shorterSize, _ = strconv.ParseInt(string(size[:notation.HexRun(size)]), 10, 64)
	}
	if !ok || !t.survey(text) {
		return nil, nil
	}
	p, err := t.read(text)
	if err != nil {
		return nil, err
	}
	if shorter {
		p.Notes = append(p.Notes, shorterFileText(shorterFile+string(message[:min(len(message), 200)])))
	}
	return []found{{p, t.firstLine}}, nil
}

type table struct {
	prefix    lines.Prefix
	firstLine int
	hex       bool
	// shorterSize is that of the file that ended first, if cmp gave it.
	shorterSize int64
}

// survey says whether the first lines are mostly table rows. A single row with words before it is not enough.
func (t *table) survey(text []byte) bool {
	rows, others := 0, 0
	for _, line := range notation.Head(text) {
		row, ok := parseTableRow(t.prefix.Strip(line.Text))
		if ok {
			rows, t.hex = rows+1, t.hex || row.hex
		} else if !lines.IsPrompt(line.Text) {
			others++
		}
	}
	return rows >= others && (rows > 1 || t.prefix == 0 || t.prefix == 1 && bytes.Contains(text, []byte("> ")))
}

// parse is parseTableRow, with a short cut for a row of three plain numbers.
func (t *table) parse(text []byte) (row tableRow, ok bool) {
	cut := func(text []byte) (digits, rest []byte) {
		n := notation.HexRun(text)
		return text[:n], lines.SkipSpace(text[n:])
	}
	var rest []byte
	row.offset, rest = cut(text)
	row.was, rest = cut(rest)
	row.is, rest = cut(rest)
	if len(rest) == 0 && len(row.is) > 0 && len(row.is) <= 3 && len(row.was) <= 3 {
		return row, true
	}
	return parseTableRow(text)
}

func (t *table) values(row tableRow) (offset int64, was, is byte, ok bool) {
	// cmp counts from 1, and prints the bytes in octal.
	offsetRadix, radix, first := uint64(10), uint64(8), uint64(1)
	if t.hex {
		offsetRadix, radix, first = 16, 16, 0
	}
	at, okAt := notation.ParseDigits(row.offset, offsetRadix)
	x, okWas := notation.ParseDigits(row.was, radix)
	y, okIs := notation.ParseDigits(row.is, radix)
	return int64(at - first), byte(x), byte(y), okAt && okWas && okIs && at-first < 1<<62 && x|y <= 0xff && x != y
}

func (t *table) read(text []byte) (*Pair, error) {
	p := &Pair{Notes: []string{onlyDifferences}}
	var next int64
	var stray error
	for l := lines.Of(text); l.Next(); {
		line := t.prefix.Strip(l.Text)
		row, isRow := t.parse(line)
		offset, was, is, ok := t.values(row)
		switch {
		case !isRow && (len(line) == 0 || line[0] < '0' || line[0] > '9'):
			if stray == nil && len(line) > 0 {
				stray = l.Errorf("%s is no row of the table", lines.Quote(line))
			}
			continue
		case stray != nil:
			return nil, stray
		case !isRow || !ok:
			return nil, l.Errorf("%s is no offset with two different bytes", lines.Quote(line))
		case len(p.Original) == 0:
			p.Start = offset
		case offset < next:
			return nil, l.Errorf("the offsets go backwards")
		case offset > next && is == 0 && p.Changed[len(p.Changed)-1] == 0:
			p.AppendWideGap(offset - next) // or zeroed bytes would merge across it, and be called overwritten
		case offset > next:
			p.AppendGap(offset - next)
		}
		p.Original, p.Changed, next = append(p.Original, was), append(p.Changed, is), offset+1
	}
	p.OriginalOpen, p.ChangedOpen = true, true
	t.finish(p, next)
	return p, nil
}

func (t *table) finish(p *Pair, end int64) {
	const nearEnd = 64
	shift := inferShifted(&p.Halves)
	switch {
	case shift == 0:
		p.AppendUnknownRest()
	case t.shorterSize == 0 || end+nearEnd < t.shorterSize:
	// If the shift lasts to the end of the shorter file, drop the bytes that it brings in there, or they
	// would look like a move.
	case shift < 0:
		p.Changed = p.Changed[:len(p.Changed)+shift]
	default:
		p.Original = p.Original[:len(p.Original)-shift]
	}
}

// shorterFileText passes on what cmp says of a file that ended first.
func shorterFileText(message string) string {
	return fmt.Sprintf("The files also differ in length, since the paste says %q.", message)
}
