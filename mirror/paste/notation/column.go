package notation

import (
	"bytes"
	"unicode/utf8"

	"wireproof/mirror/paste/lines"
)

const (
	// columnSlack is how many characters a column of text may have beyond its bytes, for borders and spaces.
	columnSlack = 6
	// widestRow bounds the bytes of a row whose end is searched for.
	widestRow = 512
)

// fitsColumn says that text is about as long as a column for size bytes.
func fitsColumn(text []byte, size int) bool {
	return len(text) <= 4*widestRow && utf8.RuneCount(bytes.Trim(text, "|- \t")) <= size+size/8+columnSlack
}

// agrees says that text is the column for row. Tools differ on everything but letters and digits.
func agrees(text, row []byte) bool {
	if !fitsColumn(text, len(row)) {
		return false
	}
	at, visible := 0, 0
	for _, c := range row {
		if c != ' ' {
			visible++
		}
		if !isAlphanumeric(c) {
			continue
		}
		for at < len(text) && !isAlphanumeric(text[at]) {
			at++
		}
		if at == len(text) || text[at]|0x20 != c|0x20 {
			return false
		}
		at++
	}
	for _, c := range text[at:] {
		if isAlphanumeric(c) {
			return false
		}
	}
	return len(lines.SkipSpace(text)) >= visible
}

// showsExactly says that text has each of row's characters in its place, which tells the order of a word's bytes.
func showsExactly(text, row []byte) bool {
	shown := bytes.Clone(row)
	for i, c := range shown {
		if c < ' ' || c > '~' {
			shown[i] = '.'
		}
	}
	return bytes.Contains(text, bytes.TrimSpace(shown))
}

// splitByColumn finds where a row's values end, by where what follows is their
// column of text. That column may itself begin like values.
func (c cell) splitByColumn(body []byte, limit int) (row, text []byte, ok bool) {
	row, text = c.appendCells(nil, body, min(limit, widestRow), anyGap)
	// If all of the line is values, only a wider gap can mark a column.
	allValues := len(text) == 0
	for len(row) > 0 && fitsColumn(text, len(row)) && c.radix != 0 {
		apart := len(text)-len(lines.SkipSpace(text)) > 1
		if len(text) > 0 && (apart || !allValues) && agrees(text, row) || allSpaces(row) && len(text) == 0 {
			return row, text, true
		}
		row, text = c.appendCells(row[:0], body, (len(row)-1)/c.size*c.size, anyGap)
	}
	return nil, nil, false
}

func allSpaces(row []byte) bool { return len(bytes.Trim(row, " ")) == 0 }

// mayBeColumn says that what follows a row's values is set apart as a column of text is.
func mayBeColumn(rest []byte, size int) bool {
	text := lines.SkipSpace(rest)
	return len(text) > 0 && fitsColumn(text, size) && (len(rest)-len(text) > 1 || text[0] == '|' || text[0] == '>')
}

// widestGap measures the longest run of separators between the values of a row.
func widestGap(values []byte) (widest int) {
	gap := 0
	for _, c := range lines.SkipSpace(values) {
		gap++
		if !endsCell[c] {
			gap = 0
		}
		widest = max(widest, gap)
	}
	return widest
}
