package notation

import (
	"bytes"
	"slices"

	"wireproof/internal/hint"
	"wireproof/mirror/paste/lines"
)

// plainLayout is bare hex, as `xxd -p` writes it.
type plainLayout struct {
	prefix    lines.Prefix
	firstLine int
	// named says that the user gave the format, and so vouches for lines of different lengths.
	named bool
}

func isPlain(text []byte) bool {
	data, rest := AppendGroups(nil, text)
	first, others := lines.Field(text)
	// A number before a long run is its length, or a part of a log's prefix.
	counted := HexRun(others) > max(len(first), 16)
	return len(data) > 0 && len(rest) == 0 && !counted || len(text) >= 32 && IsHex(text)
}

// detectPlain keeps ordinary text that happens to hold numbers or hashes from passing for hex.
func detectPlain(h head, named bool) []Reading {
	p := plainLayout{prefix: plainPrefix(h), named: named}
	var rows [][]byte
	others := 0
	for _, line := range h.lines {
		text := p.prefix.Strip(line.Text)
		if !isPlain(text) && !resemblesRow(text) && !isStar(text) {
			others += min(len(text), 1)
			continue
		}
		rows = append(rows, text)
		if len(rows) == 1 {
			p.firstLine = line.Number
		}
	}
	reading := Reading{Format: Hex, read: p.read}
	if named {
		return []Reading{reading}
	}
	if !slices.ContainsFunc(rows, isPlain) || others > max(len(rows), maxTitle) {
		return nil
	}
	width := len(rows[0])
	hash := isHashLength(width) && len(rows[len(rows)-1]) == width && !bytes.HasPrefix(h.text, []byte(">"))
	if others > 0 && (width < 32 || hash && others >= len(rows)) || p.prefix > 0 && (hash || width < 32) {
		return nil
	}
	lettered := slices.ContainsFunc(rows, func(row []byte) bool { return bytes.ContainsAny(row, "abcdefABCDEF") })
	if !lettered && width < 32 {
		reading.Confidence = Doubtful
	}
	if width >= 32 && looksLikeBits(bytes.Join(rows, nil)) {
		return refusal(Hex, "its digits are all 0 and 1, so they may be bits", "if they are hex, add --from hex")
	}
	if odWords().Match(h.text) {
		return []Reading{reading, namedIn(h, WordsLE)}
	}
	return []Reading{reading}
}

// odWords is the first row of od -An for words, which have their last byte first.
var odWords = lines.Pattern(`^(( [0-9a-f]{4}){8}|( [0-9a-f]{8}){4}|( [0-9a-f]{16}){2})\r?\n`)

// looksLikeBits is false for hex of zeros with a few flipped bits, whose ones stand alone.
func looksLikeBits(digits []byte) bool {
	return len(bytes.Trim(digits, "01")) == 0 && bytes.Contains(digits, []byte("0110")) &&
		bytes.Contains(digits, []byte("0111")) && 8*bytes.Count(digits, []byte("1")) > len(digits)
}

func isHashLength(digits int) bool {
	return digits == 32 || digits == 40 || digits == 64 || digits == 128
}

// plainPrefix finds after how many words most lines are plain hex.
func plainPrefix(h head) lines.Prefix {
	var votes [lines.MaxPrefix + 1]int
	for _, line := range h.lines {
		prefix, ok := lines.FindPrefix(line.Text, isPlain)
		votes[prefix] += count(ok)
	}
	return lines.Prefix(slices.Index(votes[:], slices.Max(votes[:])))
}

// read checks that all lines but the last agree in length: without offsets, nothing else can show lost digits.
func (p plainLayout) read(text []byte) (Half, error) {
	l, data := lines.Of(text), make([]byte, 0, len(text)/2+1)
	width, oddLine, oddSize := 0, 0, 0
	for l.Next() {
		line := p.prefix.Strip(l.Text)
		if l.Number < p.firstLine || len(line) == 0 {
			continue
		}
		more, rest := AppendGroups(data, line)
		size := len(more) - len(data)
		switch word, _ := lines.Field(lines.SkipSpace(rest)); {
		case isStar(word):
			err := l.Errorf("without offsets, a * does not say how many rows it stands for")
			return Half{}, hint.With(err, "give od the -v flag")
		case IsHex(word):
			return Half{}, l.Errorf("the hex has an odd number of digits, so one is missing")
		case len(word) > 0 && width > 0 && HexRun(line) < 4 && lines.IsPrompt(l.Text) && !showsBytes(l.Text):
			continue
		case len(word) > 0:
			return Half{}, l.Errorf("%s is not hex", lines.Quote(word[HexRun(word):]))
		case width == 0:
			width = size
		case p.named:
		case oddLine > 0 || size > width:
			if oddLine == 0 {
				oddLine, oddSize = l.Number, size
			}
			err := lines.Errorf(oddLine, "the line has %d bytes, and the first has %d", oddSize, width)
			return Half{}, hint.With(err, "if that is as it should be, add --from hex")
		case size < width:
			oddLine, oddSize = l.Number, size
		}
		data = more
	}
	return whole(data, Unmarked), nil
}

// CaseFlipped says that two texts of equal hex differ in the case of some of
// its letters, and not of all. That is no matter of spelling: it is a flipped bit.
func CaseFlipped(a, b []byte) bool {
	letters := func(text []byte) (found []byte) {
		prefix := plainPrefix(headOf(text))
		for l := lines.Of(lines.UTF8(text)); l.Next(); {
			if line := prefix.Strip(l.Text); isPlain(line) {
				found = append(found, line...)
			}
		}
		return slices.DeleteFunc(found, func(c byte) bool { return !isLetter(c) })
	}
	x, y := letters(a), letters(b)
	same := 0
	for i := range min(len(x), len(y)) {
		same += count(x[i] == y[i])
	}
	return bytes.EqualFold(x, y) && same > 0 && same < len(x)
}
