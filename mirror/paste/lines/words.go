package lines

import (
	"bytes"
	"fmt"
	"regexp"
	"sync"
)

// Pattern compiles an expression when it is first used, which keeps the program's start fast.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// IsSpace says that c parts words.
func IsSpace(c byte) bool { return c == ' ' || c == '\t' }

// SkipSpace drops the space that text begins with.
func SkipSpace(text []byte) []byte {
	for len(text) > 0 && IsSpace(text[0]) {
		text = text[1:]
	}
	return text
}

// Field splits text after its first word, and drops the space between.
func Field(text []byte) (word, rest []byte) {
	end := 0
	for end < len(text) && !IsSpace(text[end]) {
		end++
	}
	return text[:end], SkipSpace(text[end:])
}

// Prefix is the number of words that a log or a mail put before each line.
// Words, not columns, because times and levels vary in width.
type Prefix int

// MaxPrefix is the longest prefix that is looked for.
const MaxPrefix = 12

// PrefixOf counts the words before some place in a line.
func PrefixOf(before []byte) Prefix { return Prefix(len(bytes.Fields(before))) }

// FindPrefix returns the fewest words after which a line is of some sort.
func FindPrefix(text []byte, isOfSort func([]byte) bool) (Prefix, bool) {
	for p := Prefix(0); p <= MaxPrefix && len(text) > 0; p++ {
		if isOfSort(text) {
			return p, true
		}
		_, text = Field(text)
	}
	return 0, false
}

// Strip takes the prefix off a line. The mark of an omission is kept, since whoever pasted it gave it no prefix.
func (p Prefix) Strip(line []byte) []byte {
	text := line
	for range p {
		_, text = Field(text)
	}
	if len(text) == 0 && IsOmission(line) {
		return line
	}
	return text
}

// IsOmission recognises a line that stands for rows that were left out.
func IsOmission(text []byte) bool {
	text = bytes.ToLower(bytes.TrimLeft(text[:min(len(text), 16)], "[<(- "))
	return bytes.HasPrefix(text, []byte("...")) || bytes.HasPrefix(text, []byte("…")) ||
		bytes.HasPrefix(text, []byte("snip"))
}

// Quote shows the start of some input in a message.
func Quote(text []byte) string {
	if len(text) > 24 {
		return fmt.Sprintf("%q...", text[:24])
	}
	return fmt.Sprintf("%q", text)
}

var prompt = Pattern("^(```[\\w+-]*$|~~~|\\{(code|noformat)|</?(pre|code|details)>|" +
	"(PS .*>|\\(gdb\\)|\\(lldb\\)|\\[.*\\][$#]|" +
	`(\(\S+\) )?\S*[$#%>❯]|\S+@\S+ \S+ [$#%])( |$))`)

// IsPrompt recognises what people paste along with a tool's output: a shell's prompt or a code fence.
func IsPrompt(text []byte) bool { return prompt().Match(text[:min(len(text), 200)]) }
