// Package printable keeps text from users and peers from acting as anything
// but text.
package printable

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"wireproof/internal/lazy"
)

// Line escapes whatever a terminal would obey or hide, line breaks included.
func Line(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return text
	}
	quoted := strconv.QuoteToGraphic(text)
	return quoted[1 : len(quoted)-1]
}

var plainWord = lazy.Regexp(`^[A-Za-z0-9_@%+=:,./-]+$`)

// Command joins words into one line that a POSIX shell splits back into them.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord().MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(Line(word), "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
