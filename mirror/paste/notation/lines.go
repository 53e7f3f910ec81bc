package notation

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"wireproof/internal/lazy"
)

// HeadSize is how much of a text shows what sort it is.
const HeadSize = 64 << 10

// Head returns that much of a text.
func Head(text []byte) []byte { return text[:min(len(text), HeadSize)] }

var (
	colourCode    = lazy.Regexp("\x1b\\[[0-9;]*[mK]")
	numericEscape = lazy.Regexp(`\\(x|u00)[[:xdigit:]]{2}`)
)

// Clean undoes what terminals and web pages do to text. It copies the text only if its head needs that.
func Clean(text []byte) []byte {
	head := Head(text)
	if bytes.IndexByte(head, '\x1b') >= 0 {
		text = colourCode().ReplaceAll(text, nil)
	}
	if bytes.Contains(head, []byte("\ufeff")) { // files that were joined have a mark each
		text = bytes.ReplaceAll(text, []byte("\ufeff"), nil)
	}
	if bytes.IndexByte(head, '\r') >= 0 && bytes.IndexByte(head, '\n') < 0 {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	if bytes.Contains(head, []byte("\u00a0")) {
		// Web pages put it for a space, but it is data in a string that has other characters beyond ASCII.
		spaced := bytes.ReplaceAll(text, []byte("\u00a0"), []byte(" "))
		if utf8.RuneCount(spaced) == len(spaced) || !numericEscape().Match(head) {
			text = spaced
		}
	}
	return text
}

// Lines steps through a text, skipping blank lines. A copy of it keeps its place.
type Lines struct {
	// Text is the current line without the space around it, Raw is the same as it stands, and Rest follows it.
	Text, Raw, Rest []byte
	Number          int
	// Prefix is the number of words that a log or a mail put before each line, and that Text leaves out.
	// Words, not columns, because times and levels vary in width.
	Prefix int
}

// MaxPrefix is the longest prefix that is looked for.
const MaxPrefix = 12

// Next moves to the next line, if there is one.
func (l *Lines) Next() bool {
	for l.Text = nil; len(l.Text) == 0 && len(l.Rest) > 0; l.Number++ {
		end := bytes.IndexByte(l.Rest, '\n') + 1
		if end == 0 {
			end = len(l.Rest)
		}
		l.Raw, l.Rest = l.Rest[:end], l.Rest[end:]
		l.Text = Strip(bytes.TrimSpace(l.Raw), l.Prefix)
	}
	return len(l.Text) > 0
}

// Ended says that a line break follows the line.
func (l *Lines) Ended() bool { return bytes.HasSuffix(l.Raw, []byte("\n")) }

// Errorf blames the current line.
func (l *Lines) Errorf(format string, args ...any) error { return Errorf(l.Number, format, args...) }

// Errorf blames a line.
func Errorf(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}

// Strip takes a prefix off a line. It keeps a line that the prefix would swallow, if that may stand for bytes.
func Strip(line []byte, prefix int) []byte {
	const longestWord = 36 // a time with its zone, or a UUID
	text, last := line, line
	for ; prefix > 0 && len(text) > 0; prefix-- {
		last, text = Field(text)
	}
	if len(text) == 0 && (IsOmission(line) || IsHex(line) ||
		len(last) > longestWord || bytes.Count(last, []byte(",")) > 1) {
		return line
	}
	return text
}

// FindPrefix returns the fewest words after which a line is of some sort.
func FindPrefix(line []byte, isOfSort func([]byte) bool) (prefix int, ok bool) {
	for ; prefix <= MaxPrefix && len(line) > 0; prefix++ {
		if isOfSort(line) {
			return prefix, true
		}
		_, line = Field(line)
	}
	return 0, false
}

// Field splits text after its first word, and drops the space between.
func Field(text []byte) (word, rest []byte) {
	end := 0
	for end < len(text) && !isSpace(text[end]) {
		end++
	}
	return text[:end], SkipSpace(text[end:])
}

// SkipSpace drops the space that text begins with.
func SkipSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	return text
}

// Quote shows the start of some input in a message.
func Quote(text []byte) string {
	if len(text) > 24 {
		return fmt.Sprintf("%q...", text[:24])
	}
	return fmt.Sprintf("%q", text)
}

func isSpace(c byte) bool        { return c == ' ' || c == '\t' }
func isAlphanumeric(c byte) bool { return digitValues[c] < 36 }

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && bytes.EqualFold(text[:len(prefix)], []byte(prefix))
}
