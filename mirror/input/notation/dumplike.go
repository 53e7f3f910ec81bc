package notation

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"wireproof/mirror/input/lines"
)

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
	return regexp.MustCompile(`(?i)(?:\b(?:0x[0-9a-f]{1,2}|[0-9a-f]{2})\b[ \t,:;|<>\[\]-]{1,4}){7,}|` +
		`(?:\\x[0-9a-f]{2}[^\\\s]{0,8}){4,}|(?:\b(?:0x)?(?:[0-9a-f]{4}){1,2} ){4,}|` +
		`[\[{<]\s*(?:(?:-?1?\d?\d|2[0-5]\d|\.\.\.)\b[\s,]+){16,}|` +
		`(?m:^\s*000[0-9a-f]{3}0(?:(?: +\S{1,3}){8,}|(?: +[-+.0-9a-f]{4,22}){2,})$)|` +
		`(?m:^(?:   .|  \\.| [0-3][0-7]{2}){14,16}\r?$)`)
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
		if bytes.ContainsFunc(run, func(r rune) bool { return r > ';' && r != '|' }) ||
			bytes.HasPrefix(bytes.TrimSpace(run), []byte("000")) {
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
