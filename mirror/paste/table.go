package paste

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"wireproof/internal/lazy"
	"wireproof/mirror/paste/notation"
)

// shorterFile is what cmp writes to standard error, so it may stand in the middle of a row.
var shorterFile = lazy.Regexp(`^cmp: EOF on .*?(?:after byte (\d+).*)?\r?(?:\n|$)`)

// difference is a line with an offset, the old byte and the new one.
type difference struct {
	offset  int64
	was, is byte
}

// parseCmp reads a line as cmp -l prints it: counting from 1, in octal, and with -b each byte as a character too.
func parseCmp(line []byte) (d difference, ok bool) {
	word, line := notation.Field(line)
	offset, ok := notation.ParseDigits(word, 10)
	ok, d.offset = ok && word[0] != '0', offset-1
	for i, b := range []*byte{&d.was, &d.is} {
		word, line = notation.Field(line)
		value, isOctal := notation.ParseDigits(word, 8)
		ok, *b = ok && isOctal && value <= 0xff && (len(word) != 2 || word[0] != '0'), byte(value)
		if char, rest := notation.Field(line); (i == 1 || len(rest) > 0) && isShownChar(char, *b) {
			line = rest
		}
	}
	return d, ok && len(line) == 0
}

// isShownChar says that text is how cmp -b shows a byte, such as a, ^J or M-^?.
func isShownChar(text []byte, c byte) bool {
	shown := make([]byte, 0, 4)
	if c >= 0x80 {
		shown, c = append(shown, "M-"...), c-0x80
	}
	if c < ' ' || c == 0x7f {
		shown, c = append(shown, '^'), c^0x40
	}
	return bytes.EqualFold(text, bytes.TrimSpace(append(shown, c)))
}

// parseHexTable reads a line as fc /b and radiff2 print it.
func parseHexTable(line []byte) (d difference, ok bool) {
	words := slices.DeleteFunc(bytes.Fields(line[:min(len(line), 80)]), func(word []byte) bool {
		return string(word) == "=>" || string(word) == "->"
	})
	if len(words) != 3 && (len(words) != 4 || !bytes.Equal(words[0], words[3])) {
		return d, false
	}
	number := func(word []byte) (int64, bool) {
		word = bytes.TrimPrefix(bytes.ToLower(word), []byte("0x"))
		return notation.ParseDigits(bytes.TrimSuffix(word, []byte(":")), 16)
	}
	offset, okOffset := number(words[0])
	was, okWas := number(words[1])
	is, okIs := number(words[2])
	return difference{offset, byte(was), byte(is)}, okOffset && okWas && okIs && was|is <= 0xff
}

// readTable reads a table of the bytes that differ.
func readTable(text []byte, _ Format) ([]found, error) {
	var message [][]byte
	if at := bytes.Index(text, []byte("cmp: EOF on ")); at >= 0 {
		message = shorterFile().FindSubmatch(text[at:])
		text = slices.Concat(text[:at], text[at+len(message[0]):])
	}
	l, ok := findLine(text, maxTitle, func(line []byte) bool {
		_, isCmp := parseCmp(line)
		_, isHex := parseHexTable(line)
		return isCmp || isHex
	})
	if !ok && message != nil {
		return nil, fmt.Errorf("it shows no byte, only that one file is the start of the other: %s",
			bytes.TrimSpace(message[0]))
	}
	if !ok {
		return nil, nil
	}
	p, rows, err := readDifferences(l, parseCmp)
	if err != nil {
		if inHex, more, errHex := readDifferences(l, parseHexTable); more > rows {
			p, rows, err = inHex, more, errHex
		}
	}
	// One line with words before it, or among others, is no table.
	if rows == 0 || rows == 1 && (l.Prefix > 1 || l.Prefix == 1 && l.Raw[0] != '>' || p == nil && !errorInRow(l)) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var shorterSize int64
	if message != nil {
		shorterSize, _ = strconv.ParseInt(string(message[1]), 10, 64)
		p.Notes = append(p.Notes, fmt.Sprintf("The files also differ in length, since the paste says %.200q.",
			bytes.TrimSpace(message[0])))
	}
	p.finishTable(shorterSize)
	return []found{{p.Pair, l.Number}}, nil
}

// errorInRow says that the second line begins as a row does.
func errorInRow(l notation.Lines) bool {
	l.Next()
	word, _ := notation.Field(l.Text)
	return notation.IsHex(word)
}

// table is the differences so far, which end at the offset end.
type table struct {
	*Pair
	end int64
}

// readDifferences returns the number of rows that it read, with or without an error.
func readDifferences(l notation.Lines, parse func([]byte) (difference, bool)) (t *table, rows int, err error) {
	t = &table{Pair: &Pair{Notes: []string{onlyDifferences}}}
	var stray error
	for more := true; more; more = l.Next() {
		switch d, ok := parse(l.Text); {
		case !ok && rows > 0 && (l.Text[0] < '0' || l.Text[0] > '9'):
			if stray == nil {
				stray = l.Errorf("%s is no row of the table", notation.Quote(l.Text))
			}
		case stray != nil:
			return nil, rows, stray
		case !ok || d.was == d.is:
			return nil, rows, l.Errorf("%s is no offset with two different bytes", notation.Quote(l.Text))
		case d.offset < t.end:
			return nil, rows, l.Errorf("the offsets go backwards")
		default:
			t.add(d)
			rows++
		}
	}
	return t, rows, nil
}

func (t *table) add(d difference) {
	switch {
	case len(t.Original) == 0:
		t.Start = d.offset
	case d.offset > t.end && d.is == 0 && t.Changed[len(t.Changed)-1] == 0:
		t.AppendWideGap(d.offset - t.end) // or zeroed bytes would merge across it, and be called overwritten
	case d.offset > t.end:
		t.AppendGap(d.offset - t.end)
	}
	t.Original, t.Changed, t.end = append(t.Original, d.was), append(t.Changed, d.is), d.offset+1
}

// finishTable takes the size of the file that ended first, or 0.
func (t *table) finishTable(shorterSize int64) {
	const nearEnd = 64
	t.OriginalOpen, t.ChangedOpen = true, true
	switch shift := inferShifted(&t.Halves); {
	case shift == 0:
		t.AppendUnknownRest()
	case shorterSize == 0 || t.end+nearEnd < shorterSize:
	// If the shift lasts to the end of the shorter file, drop the bytes that it brings in there, or they
	// would look like a move.
	case shift < 0:
		t.Changed = t.Changed[:len(t.Changed)+shift]
	default:
		t.Original = t.Original[:len(t.Original)-shift]
	}
}
