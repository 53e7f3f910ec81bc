package notation

import (
	"bytes"
	"slices"
	"strings"

	"wireproof/mirror/paste/lines"
)

const (
	// A list, a literal or base64 begins within leadLines lines, and within maxLead columns of one.
	leadLines = 8
	maxLead   = 200
)

// around is the text beside a value. It helps to tell a pasted value from an ordinary file that happens to hold one.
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
		} else if line.Number < start.line && !isFrame(line.Text) {
			a.others = append(a.others, bytes.Join(bytes.Fields(line.Text), []byte(" ")))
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
		if isFrame(l.Text) {
			continue
		}
		if len(a.others) == maxTitle || len(l.Text) > maxLead || showsBytes(l.Text) {
			return a, l.Errorf("%s follows the bytes", lines.Quote(l.Text))
		}
		a.others = append(a.others, l.Text)
	}
	return a, nil
}

// isFrame recognises a prompt, a fence or a table's border.
func isFrame(line []byte) bool {
	return !slices.ContainsFunc(line, isAlphanumeric) || lines.IsPrompt(line) && !showsBytes(line)
}

func (a around) with(after around) around {
	return around{a.lead, after.tail, slices.Concat(a.others, after.others)}
}

// holdsBytes says that the value found is only a part of the bytes that the text shows.
func (a around) holdsBytes() bool {
	return showsBytes(a.lead) || slices.ContainsFunc(a.others, showsBytes)
}

func showsBytes(text []byte) bool {
	text = text[:min(len(text), 2*maxLead)]
	word := lastWord(text)
	return byteRun(text) >= 4 || bytes.Contains(text, []byte(`\x`)) || dumpCover(text) > 0 ||
		HexRun(text) > 40 || HexRun(word) > 40 && !isHashLength(len(word)) ||
		len(word) > 40 && isBase64(word) && looksEncoded(word)
}

// isField says that the value is one field of a JSON document, other than Node's spelling of a buffer.
func (a around) isField() bool {
	quoted := func(text []byte) bool { return bytes.Contains(text, []byte(`":`)) }
	return (quoted(a.lead) || quoted(a.tail) || slices.ContainsFunc(a.others, quoted)) &&
		!strings.Contains(a.words(), "typebufferdata")
}

func (a around) text() []byte { return slices.Concat(a.lead, a.tail, slices.Concat(a.others...)) }

func (a around) size() int { return len(a.text()) }

// words returns the letters and digits, in lower case.
func (a around) words() string {
	return string(slices.DeleteFunc(bytes.ToLower(a.text()), func(c byte) bool { return !isAlphanumeric(c) }))
}

// weigh lowers the confidence of the readings where the text around the value is large beside it. A
// weak value is one that ordinary files have too, such as a list of decimal numbers.
func (a around) weigh(found []Reading, length int, weak bool) []Reading {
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
		if weak && a.words() != "" {
			found[i].read = func(text []byte) (Half, error) {
				half, err := r.read(text)
				half.Around = string(bytes.ToLower(a.text()))
				return half, err
			}
		}
	}
	if a.isField() && isLikely(found) {
		return append(found, AsBytes())
	}
	return found
}
