package paste

import (
	"bytes"
	"slices"

	"wireproof/mirror/paste/lines"
	"wireproof/mirror/paste/notation"
)

// role is what a label says of the value after it. The roles are the groups of labelPattern.
type role int

const (
	roleChanged role = iota + 1
	roleOriginal
	// roleEither is a label that does not say. Of two such values, the left is taken for the original.
	roleEither
	// roleStandard is "to equal": the value is the original, and the one before it changed, whatever its label.
	roleStandard
)

// pairsWith says whether two neighbouring values can be the halves: one of each role, or two that do not say.
func (r role) pairsWith(other role) bool {
	if other == roleStandard {
		return true
	}
	if r == roleEither || other == roleEither {
		return r == other
	}
	return r != other
}

const (
	// labelReach is how far into a line, or past a value, a label is looked for.
	labelReach = 240
	// Every label is looked for within nearLabel lines of the start or of a value. The search is slow.
	nearLabel = 200
)

// hasCommonLabel is the quick test for the lines further away.
func hasCommonLabel(line []byte) bool {
	return bytes.Contains(line, []byte("xpected")) || bytes.Contains(line, []byte(" want")) ||
		bytes.Contains(line, []byte("left:")) || bytes.Contains(line, []byte("ssertion"))
}

const labelNoun = `(?: (?:bytes|data|value|buffer|output|payload|result|array|was|behaviou?r))?`

var labelPattern = lines.Pattern(`(?i)(?:` +
	`(\b(?:expecting actual|actual|got|have|obtained|received|recv|rx|but:? was|but found|changed|corrupt(?:ed)?|` +
	`bad|after)\b` + labelNoun + `|\) =|\bread(?: \d+ bytes)?:)|` +
	`(\b(?:expected|expecting|want|wanted|sent|tx|wrote|written|original|good|before)` + labelNoun + `)|` +
	`(\b(?:left|right|which is|assert|AssertionError)\b|^ [=!]=|^\S*[$#] (?:xxd|hexdump|hd|od) .*$)|` +
	`(\bto (?:be equal to|(?:deeply |strictly )?equal\b)|\bcontain exactly.*:$))` +
	`(?: \([\w =]{1,20}\))?(?:["']:|:?\*\*:?)?[ \t]*([:=]|\B|$|\b)[ \t]*`)

// labelled is a value that a label introduces.
type labelled struct {
	role role
	text []byte
	line int
	// delimited says that brackets or quotes hold it.
	delimited bool
}

func hasLabel(line []byte) bool {
	beforeValue := func(label []int) bool { return label[1] == len(line) || startsValue(line[label[1]:]) }
	return slices.ContainsFunc(labelPattern().FindAllIndex(line[:min(len(line), labelReach)], 4), beforeValue)
}

var valueStart = lines.Pattern("^`?(?:(?:new |&|vec!)?(?:\\[\\d*\\])?[\\w.]{0,24} ?(?:\\[\\] ?)?[\\[{(<]|b?[\"'])")

func startsValue(text []byte) bool {
	return valueStart().Match(text[:min(len(text), 64)]) || notation.MayHoldBytes(bytes.TrimPrefix(text, []byte("`")))
}

// failureScanner finds the labelled values in a text.
type failureScanner struct {
	text, rest []byte
	// lastLabel is the line on which the latest value ended, or else the text began.
	line, lastLabel int
}

func (s *failureScanner) advance(n int) {
	s.line += bytes.Count(s.rest[:n], []byte("\n"))
	s.rest = s.rest[n:]
}

func firstLine(text []byte) []byte {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return line
}

func (s *failureScanner) next() (v labelled, ok bool) {
	for len(s.rest) > 0 {
		near := firstLine(s.rest[:min(len(s.rest), labelReach)])
		var match []int
		if (s.line-s.lastLabel < nearLabel || hasCommonLabel(near)) && !isRow(lines.SkipSpace(near)) {
			match = labelPattern().FindSubmatchIndex(near)
		}
		if match == nil {
			s.advance(min(len(s.rest), len(firstLine(s.rest))+1))
			continue
		}
		v.role = roleChanged
		for match[2*v.role] < 0 {
			v.role++
		}
		v.line = s.line
		s.advance(match[1])
		v.text, v.delimited = s.value()
		v.text = s.inItsColumn(v.text)
		if len(v.text) > 0 {
			s.lastLabel = s.line
			return v, true
		}
	}
	return v, false
}

// inItsColumn puts blanks for the words before a value that has just been read, if it goes on over several lines.
// Only then do its lines show where they were wrapped, and which of their words are a log's prefix.
func (s *failureScanner) inItsColumn(value []byte) []byte {
	before := s.text[:len(s.text)-len(s.rest)-len(value)]
	lead := bytes.Clone(before[bytes.LastIndexByte(before, '\n')+1:])
	if len(value) > notation.HeadSize || bytes.IndexByte(value, '\n') <= 0 || len(lead) > labelReach {
		return value
	}
	for i, c := range lead {
		if !lines.IsSpace(c) {
			lead[i] = '_'
		}
	}
	if len(lead) > 0 {
		lead[len(lead)-1] = ' '
	}
	return append(lead, value...)
}

// isRow keeps a word in a dump's column of text from passing for a label.
func isRow(line []byte) bool {
	_, body, ok := notation.CutOffset(line)
	if ok && notation.MayHoldBytes(lines.SkipSpace(body)) {
		return true
	}
	// After a log's prefix, it takes a clearer offset. A label that stands in the prefix still counts.
	row := paddedRow().FindIndex(line[:min(len(line), labelReach)])
	return row != nil && !labelPattern().Match(line[:row[0]])
}

var paddedRow = lines.Pattern(` (0x)?00[[:xdigit:]]{2,6}(: | {2,3})[[:xdigit:]]{2}`)

// opening may stand between a label and its value: a code fence, or the type as Gomega prints it.
var opening = lines.Pattern("^\\s*(```\\w*\n|<[^<>]* \\| len:[^<>]*>: |`\\b)")

// value takes what follows a label: something in brackets or quotes, or else the lines that may hold bytes.
func (s *failureScanner) value() (text []byte, delimited bool) {
	near := s.rest[:min(len(s.rest), 64)]
	if next := labelPattern().FindIndex(near); next != nil && next[0] == 0 {
		return nil, false
	}
	s.advance(len(opening().Find(near)))
	start := len(s.rest) - len(bytes.TrimLeft(s.rest, "\n `"))
	if valueStart().Match(firstLine(s.rest[start:min(len(s.rest), start+64)])) && !isRow(s.rest[start:]) {
		s.advance(start)
		text = s.rest[:delimitedEnd(s.rest)]
		s.advance(len(text))
		return text, true
	}
	end := 0
	for line := range bytes.Lines(s.rest) {
		trimmed := bytes.TrimSpace(line)
		if end == 0 && len(line) < 64<<10 && !isRow(trimmed) {
			if next := labelPattern().FindIndex(line); next != nil {
				end = next[0]
				break
			}
		}
		if len(trimmed) > 0 && (!notation.MayHoldBytes(trimmed) || end > 0 && endsValue(trimmed)) {
			break
		}
		end += len(line)
	}
	text = bytes.TrimRight(s.rest[:end], " \n,;`")
	s.advance(len(text))
	return text, false
}

// endsValue recognises a fence, the next label, or a log's next message.
func endsValue(line []byte) bool {
	return !isRow(line) && (line[0] == '`' || hasLabel(line) || notation.EndsInWord(line))
}

// delimitedEnd finds where the brackets and quotes that text opens are closed.
func delimitedEnd(text []byte) int {
	depth := 0
	for at := 0; at < len(text); at++ {
		switch c := text[at]; c {
		case '[', '{', '(', '<':
			depth++
		case '"', '\'':
			at = closingQuote(text, at)
			fallthrough
		case ']', '}', ')', '>':
			if c != '"' && c != '\'' {
				depth--
			}
			if depth <= 0 && !goesOn(text[at:]) {
				return min(len(text), at+1+dots(text[min(len(text), at+1):]))
			}
		case '\n':
			if depth == 0 {
				return at
			}
		}
	}
	return len(text)
}

func dots(text []byte) int { return len(text) - len(bytes.TrimPrefix(text, []byte("..."))) }

func closingQuote(text []byte, at int) int {
	quote := text[at]
	for at++; at < len(text)-1 && text[at] != quote && text[at] != '\n'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return min(at, len(text)-1)
}

var typeGoesOn = lines.Pattern(`^[\])>](?:\w| ?[\[{(])`)

// goesOn says that a closing bracket was part of a type's name, as in []byte{ or Uint8Array(3) [.
func goesOn(text []byte) bool { return typeGoesOn().Match(text[:min(len(text), 3)]) }
