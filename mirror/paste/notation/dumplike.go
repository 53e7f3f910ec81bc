package notation

import (
	"bytes"
	"slices"
	"strings"

	"wireproof/mirror/paste/lines"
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

var dumpLike = lines.Pattern(`(?i)(?:\b(?:0x[0-9a-f]{1,2}|(?:16#)?[0-9a-f]{2})\b[ \t,.:;|#<>\[\]-]{1,4}){7,}|` +
	`(?:\[?0x[0-9a-f]{1,2}\]?[^\[\s]{0,8}?){8,}|(?:\\(?:x[0-9a-f]{2}|[0-3][0-7]{2})[^\\\s]{0,8}){4,}|` +
	`(?:\b(?:0x)?(?:[0-9a-f]{4}){1,2} ){4,}|[0-9a-f]{130,}|(?:-?\d+ '(?:\\\d{3}|\\?.)'[,\s]+){8,}|` +
	`[\[{<]\s*(?:(?:-?1?\d?\d|2[0-5]\d|\.\.\.)\b[\s,]+){16,}|(?m:^(?:\d{1,3}\.){32,}\d{0,3}\r?$)|` +
	`(?m:^\s*000[0-9a-f]{3}0(?:(?: +\S{1,3}){8,}|(?: +[-+.0-9a-f]{4,22}){2,})$)|` +
	`(?m:^(?:   .|  \\.| [0-3][0-7]{2}){14,16}\r?$)`)

// dumpCover counts the characters of a text that stand in runs of bytes, in any notation.
func dumpCover(text []byte) (covered int) {
	for _, run := range dumpLike().FindAll(text, -1) {
		// Ordinary tables have rows of two-digit numbers too.
		if bytes.ContainsFunc(run, func(r rune) bool { return r > ';' && r != '|' }) ||
			bytes.Count(run, []byte(".")) >= 32 ||
			bytes.HasPrefix(bytes.TrimSpace(run), []byte("000")) || bytes.Contains(run, []byte("00 00 00 00")) {
			covered += len(run)
		}
	}
	return covered
}

// LooksLikeDump says that much of a text is bytes in some notation, whether or not Detect can read it.
func LooksLikeDump(text []byte) bool {
	const strayNULs = 2 // more make it a binary file
	text = bytes.Replace(lines.UTF8(text[:min(len(text), 8<<10)]), []byte{0}, nil, strayNULs)
	return bytes.IndexByte(text, 0) < 0 && 4*dumpCover(text) > len(text)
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

// EndsInWord says that a line ends as a message does, and shows no bytes.
func EndsInWord(line []byte) bool {
	word := lastWord(line)
	return len(word) < len(line) && len(word) > 2 && isWord(word) && !IsHex(word) && !showsBytes(line)
}

// isWord recognises a word such as FAIL or Done.
func isWord(text []byte) bool {
	rest := text[1:]
	return len(text) <= 12 && !slices.ContainsFunc(text, func(c byte) bool { return !isLetter(c) }) &&
		(bytes.Equal(rest, bytes.ToLower(rest)) || bytes.Equal(text, bytes.ToUpper(text)) && text[0] != 'A')
}
