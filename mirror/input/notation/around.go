package notation

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"wireproof/mirror/input/lines"
)

const (
	// A list, a literal or base64 begins within leadLines lines, and within maxLead columns of one.
	leadLines = 8
	maxLead   = 200
)

// around is the text beside a value. It tells a paste from an ordinary file that has such a value in it.
type around struct {
	// lead is what stands before the value on its line, and tail what follows it on its last.
	lead, tail []byte
	// others are the lines above and below, but for prompts and fences.
	others [][]byte
}

func aroundOf(h head, start place) (a around) {
	for _, line := range h.lines {
		if line.Number == start.line {
			a.lead = line.Text[:start.column]
		} else if line.Number < start.line && !lines.IsPrompt(line.Text) {
			a.others = append(a.others, line.Text)
		}
	}
	return a
}

// trailer reads what follows a value: the rest of its line, and a few more.
func trailer(tail []byte, l *lines.Reader) (a around, err error) {
	a.tail = tail
	if len(tail) > maxLead || showsBytes(tail) {
		return a, l.Errorf("%s follows the bytes", lines.Quote(tail))
	}
	for l.Next() {
		if len(a.others) == maxTitle || len(l.Text) > maxLead || showsBytes(l.Text) {
			return a, l.Errorf("%s follows the bytes", lines.Quote(l.Text))
		}
		if !lines.IsPrompt(l.Text) && bytes.ContainsFunc(l.Text, func(r rune) bool { return keepLetters(r) > 0 }) {
			a.others = append(a.others, l.Text)
		}
	}
	return a, nil
}

func (a around) with(after around) around {
	return around{a.lead, after.tail, slices.Concat(a.others, after.others)}
}

// holdsBytes says that the value found is only a part of the bytes that the text shows.
func (a around) holdsBytes() bool {
	return showsBytes(a.lead) || slices.ContainsFunc(a.others, showsBytes)
}

func showsBytes(text []byte) bool { return byteRun(text) >= 4 || bytes.Contains(text, []byte(`\x`)) }

// isField says that the value is one field of a JSON document, other than Node's spelling of a buffer.
func (a around) isField() bool {
	quoted := func(text []byte) bool { return bytes.Contains(text, []byte(`":`)) }
	return (quoted(a.lead) || quoted(a.tail) || slices.ContainsFunc(a.others, quoted)) &&
		!strings.Contains(a.words(), "typebufferdata")
}

func (a around) size() int { return len(a.lead) + len(a.tail) + len(slices.Concat(a.others...)) }

// words returns the letters and digits, in lower case.
func (a around) words() string {
	text := bytes.ToLower(slices.Concat(a.lead, a.tail, slices.Concat(a.others...)))
	return string(slices.DeleteFunc(text, func(c byte) bool { return !isAlphanumeric(c) }))
}

// settle finishes the readings of a value of some length in text. A weak value
// is one that ordinary files have too, such as a list of decimal numbers.
func (a around) settle(found []Reading, length int, weak bool) []Reading {
	dwarfed := len(a.others) > 0 && length < a.size() && (weak || len(a.others) > 1)
	if a.holdsBytes() || len(a.others) > 2*maxTitle {
		return nil
	}
	for i, r := range found {
		found[i].Tentative = true
		if r.Confidence == Likely && (dwarfed || a.isField() && length < max(64, a.size())) {
			found[i].Confidence = Doubtful
		}
		if found[i].Confidence == Doubtful && length < min(8, a.size()) {
			found[i].Confidence = Unlikely
		}
		if weak {
			found[i].read = func(text []byte) (Half, error) {
				half, err := r.read(text)
				half.Around = a.words()
				return half, err
			}
		}
	}
	if a.isField() && isLikely(found) {
		return append(found, AsBytes())
	}
	return found
}

// byteRun returns the most hex bytes or small numbers that stand in a row in text, a space or a comma apart.
func byteRun(text []byte) (longest int) {
	run := 0
	for word := range bytes.FieldsFuncSeq(text[:min(len(text), 1024)], func(r rune) bool {
		return strings.ContainsRune(" \t,[]{}()<>", r)
	}) {
		n, end := scanNumber(word, 0)
		_, decimal := n.appendValue(nil, 10, 1)
		run++
		if end < len(word) || len(n.digits) != 2 && !decimal && (!n.marked || len(n.digits) != 1) {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

var dumpLike = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:\b(?:0x[0-9a-f]{1,2}|[0-9a-f]{2})\b[ \t,:;|-]{1,4}){7,}|` +
		`(?:\\x[0-9a-f]{2}[^\\\s]{0,8}){4,}|(?:\b(?:0x)?(?:[0-9a-f]{4}){1,2} ){4,}|` +
		`[\[{<]\s*(?:(?:-?1?\d?\d|2[0-5]\d|\.\.\.)\b[\s,]+){16,}|` +
		`(?m:^\s*000[0-9a-f]{3}0(?:(?: +\S{1,3}){8,}|(?: +[0-9a-f]{4,22}){2,})$)`)
})

// LooksLikeDump says that much of a text is bytes in some notation, whether or not Detect can read it.
func LooksLikeDump(text []byte) bool {
	h := headOf(text[:min(len(text), 8<<10)])
	if len(h.lines) == 0 {
		return false
	}
	covered := 0
	for _, run := range dumpLike().FindAll(h.text, -1) {
		// Ordinary tables have rows of two-digit numbers too.
		if bytes.ContainsAny(run, "abcdefABCDEFx[{<") || bytes.HasPrefix(bytes.TrimSpace(run), []byte("000")) {
			covered += len(run)
		}
	}
	return 3*covered > len(h.text)
}

// MayBeDump is the weaker test for a text beside a dump: most of its lines could hold bytes.
func MayBeDump(text []byte) bool {
	h, held := headOf(text), 0
	for _, line := range h.lines {
		word := lastWord(line.Text)
		held += count(MayHoldBytes(line.Text) || showsBytes(line.Text) || len(word) >= 24 && looksEncoded(word))
	}
	return 2*held >= len(h.lines) && held > 0 || LooksLikeDump(text)
}

// MayHoldBytes says that a line could be part of a dump, a list or base64.
func MayHoldBytes(line []byte) bool {
	word, _ := lines.Field(line[:min(len(line), 256)])
	n, end := scanNumber(word, 0)
	_, _, isRow := CutOffset(unboxed(line))
	return isRow || len(n.digits) > 0 && (end == len(word) || !isAlphanumeric(word[end])) || byteRun(line) >= 4 ||
		len(word) == len(line[:min(len(line), 256)]) && isBase64(word) && len(word)%4 == 0 && !isWord(word) ||
		isDecoration(line)
}

// isWord recognises a word such as FAIL or Done.
func isWord(text []byte) bool {
	rest := text[1:]
	return len(text) <= 12 && !slices.ContainsFunc(text, func(c byte) bool { return !isLetter(c) }) &&
		(bytes.Equal(rest, bytes.ToLower(rest)) || bytes.Equal(text, bytes.ToUpper(text)) && text[0] != 'A')
}
