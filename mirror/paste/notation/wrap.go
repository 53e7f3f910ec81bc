package notation

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"wireproof/internal/hint"
	"wireproof/internal/lazy"
)

// No terminal wraps at fewer columns.
const narrowest = 60

// readWrapped reads a value as it stands, and as it was if a terminal wrapped it.
func readWrapped(text []byte, o Options) ([]Reading, error) {
	apart, err := readValues(text, o)
	if joined, sure := unwrap(text); joined != nil {
		together, _ := readValues(joined, o)
		switch {
		case len(together) == 0 || together[0].Weak && (o.Named == "" || len(apart) > 0):
		case len(apart) == 0 || apart[0].Weak && o.Named == "":
			apart = together
		case apart[0].Equal(together[0].Reading) || together[0].left > 0 && together[0].End != Marked:
		case sure || together[0].left < apart[0].left:
			apart = together
		case o.Named == "" && together[0].Format == apart[0].Format:
			return nil, hint.With(errors.New("a line may have been wrapped inside a number"),
				"join the lines, or add --from "+string(apart[0].Format)+" if each break is between two numbers")
		}
	}
	var found []Reading
	for _, c := range apart {
		found = append(found, c.Reading)
	}
	return found, err
}

// unwrap joins a run of lines of the greatest width, as they were before a terminal broke them. It returns nil
// unless there is one such run. Sure says that a program that breaks between words would not have left them so.
func unwrap(text []byte) (joined []byte, sure bool) {
	if len(text) > HeadSize+HeadSize/narrowest*2 {
		return nil, false
	}
	text = bytes.TrimRight(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), "\n")
	lines := bytes.Split(text, []byte("\n"))
	width, last := narrowest, -1
	for _, line := range lines {
		width = max(width, utf8.RuneCount(line))
	}
	for i, line := range lines {
		joined = append(joined, line...)
		lost := width - utf8.RuneCount(line) // a space at its end may have been trimmed
		if lost > 1 || i+1 == len(lines) || !mayContinue(lines[i+1]) {
			joined = append(joined, '\n')
			continue
		}
		if last >= 0 && last < i-1 {
			return nil, false
		}
		joined = append(joined, " "[:lost]...)
		sure = sure || isSpace(joined[len(joined)-1]) || isSpace(lines[i+1][0]) ||
			last >= 0 && len(bytes.Fields(line)) != len(bytes.Fields(lines[last]))
		last = i
	}
	if last < 0 {
		return nil, false
	}
	return joined, sure
}

// plainWord is a line such as FAIL or Done.
var plainWord = lazy.Regexp(`^(?:[A-Z]?[a-z]{1,11}|[B-Z][A-Z]{1,11})$`)

// mayContinue is false for a line that begins something else: a prompt, a fence, a log's line or a word.
func mayContinue(line []byte) bool {
	if len(line) >= narrowest-1 && !bytes.Contains(line[:narrowest-1], []byte(":")) {
		return true
	}
	isPrompt := isFurniture(line) && bytes.ContainsAny(line, "`@~ ")
	return len(line) > 0 && !isPrompt && !logLine().Match(line) && (IsHex(line) || !plainWord().Match(line))
}
