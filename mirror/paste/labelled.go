package paste

import (
	"bytes"
	"cmp"
	"errors"

	"wireproof/internal/hint"
	"wireproof/internal/lazy"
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
	if r == roleEither || other == roleEither {
		return r == other || other == roleStandard
	}
	return r != other
}

const labelNoun = `(?: (?:body|bytes|data|value|buffer|output|payload|result|array|was|behaviou?r))?`

var (
	labelPattern = lazy.Regexp(`(?i)(?:` +
		`(\b(?:expecting actual|actual|got|have|obtained|received|recv|rx|but:? was|but found|changed|corrupt(?:ed)?|` +
		`incorrect|bad|after)` + labelNoun + `|\) =|\bread(?: \d+ bytes)?:)|` +
		`(\b(?:expected|expecting|want|wanted|sent|tx|wrote|written|original|correct|good|before)` + labelNoun + `)|` +
		`(\b(?:left|right|which is|assert|AssertionError:)| [=!]=|\S*[$#] (?:xxd|hexdump|hd|od) .*$)|` +
		`(\bto (?:be equal to|(?:deeply |strictly )?equal)|\bcontain exactly.*:$))(?:[\s:=*"'(<\[]|$)`)
	// pytest and unittest leave out the middle of a long string, with no other mark.
	abridged = lazy.Regexp(`\S\.\.\.\S|\[\d+ chars\]`)
)

// label is where one stands in the paste.
type label struct {
	role           role
	line           int
	lineStart      int
	start, end     int
	firstOnItsLine bool
}

// labelsOf finds the labels.
func labelsOf(text []byte) (labels []label) {
	var near vicinity
	for l := (notation.Lines{Rest: text}); l.Next(); {
		if !near.includes(l) {
			continue
		}
		lineStart := len(text) - len(l.Rest) - len(l.Raw)
		line := bytes.TrimRight(l.Raw, " \r\n")
		for i, match := range matchLabels(line) {
			next := label{roleChanged, l.Number, lineStart, lineStart + match[0], lineStart + match[1], i == 0}
			for match[2*next.role] < 0 {
				next.role++
			}
			// A word in a dump's column of text is none, and one on each line of a value is its prefix.
			if notation.IsRow(line) && !notation.IsRow(line[match[1]:]) {
				continue
			}
			n := len(labels) - 1
			if n < 0 || near.label != l.Number-1 || i > 0 || !labels[n].firstOnItsLine || next.role == roleEither ||
				!bytes.Equal(text[labels[n].start:labels[n].end], text[next.start:next.end]) {
				labels = append(labels, next)
			}
			near.label = l.Number
		}
	}
	return labels
}

// vicinity spares most lines of a long log or dump the search for labels, which is slow.
type vicinity struct {
	// label and values are the latest lines that had those.
	label, values int
}

func (v *vicinity) includes(l notation.Lines) bool {
	const gap, ahead = 3, 300
	isCommon := func() bool { return containsAny(l.Text, "xpected", " want", "left:", "ssertion") }
	if hasValues(l.Text) {
		v.values = l.Number
		return l.Number-v.label <= nearStart || isCommon()
	}
	return l.Number <= nearStart || l.Number-v.values <= gap ||
		isCommon() && hasValues(l.Rest[:min(len(l.Rest), ahead)])
}

// hasValues is a quick test for an escape, a long run of numbers, or a word as long as base64's.
func hasValues(text []byte) bool {
	const longRun, longWord = 24, 44
	run, word := 0, 0
	for i, c := range text {
		run, word = run+1, word+1
		if c == ' ' || c == '\n' {
			word = 0
		} else if c != ',' && c != 'x' && !notation.IsHex(text[i:i+1]) {
			run = 0
		}
		if run >= longRun || word >= longWord || c == '\\' {
			return true
		}
	}
	return false
}

// matchLabels searches a very long line only at its start, and where a second label is likely.
func matchLabels(line []byte) (matches [][]int) {
	const reach = 240
	if len(line) <= notation.HeadSize {
		return labelPattern().FindAllSubmatchIndex(line, -1)
	}
	matches = labelPattern().FindAllSubmatchIndex(line[:reach], -1)
	for _, word := range []string{" want", " but ", " got", " to ", ` "actual`, " actual", " received", " == "} {
		at := reach + bytes.Index(line[reach:], []byte(word))
		if match := labelPattern().FindSubmatchIndex(line[at:min(len(line), at+32)]); at >= reach && match != nil {
			match[0], match[1] = at+match[0], at+match[1]
			return append(matches, match)
		}
	}
	return matches
}

// value returns the text from a label up to end. What stood before the label is blanked out and not cut off,
// so that later lines still show where they were wrapped, and which of their words are a log's prefix.
func (l label) value(text []byte, end int) []byte {
	lead := text[l.lineStart:l.start]
	if len(lead) > 160 {
		return text[l.start:end]
	}
	blank := bytes.Map(func(r rune) rune {
		if r == ' ' || r == '\t' {
			return r
		}
		return '~'
	}, lead)
	return append(blank, text[l.start:end]...)
}

// labelled is a value that a label introduces.
type labelled struct {
	label
	*source
}

// readLabelled reads each two neighbouring values that a test expected and got.
func readLabelled(text []byte, named Format) (pairs []found, failure error) {
	var previous labelled
	labels := append(labelsOf(text), label{start: len(text)})
	for i, l := range labels[:len(labels)-1] {
		options := notation.Options{Named: named, Labelled: true}
		v := labelled{l, newSource("", l.value(text, labels[i+1].start), options)}
		if errors.Is(v.failure, notation.ErrNoBytes) || len(v.readings) > 0 && !v.isDump() &&
			v.readings[0].End != notation.Marked && len(v.readings[0].Data()) < 2 {
			continue
		}
		if previous.source != nil && previous.role.pairsWith(v.role) && (previous.isDump() || v.isDump()) {
			p, err := labelledPair(previous, v)
			if failure = cmp.Or(failure, err); p != nil {
				pairs = append(pairs, found{p, previous.line})
			}
			v = labelled{}
		}
		previous = v
	}
	return pairs, failure
}

func labelledPair(first, second labelled) (*Pair, error) {
	line := first.line
	if first.role == roleChanged || second.role == roleStandard {
		first, second = second, first
	}
	first.source.label, second.source.label = "the expected value", "the actual value"
	for _, v := range []labelled{first, second} {
		if len(v.readings) == 0 {
			return nil, notation.Errorf(v.line, "%s, counting from there: %w", v.source.label, v.failure)
		}
		r := v.readings[0]
		if r.Format == notation.String && len(r.Data()) < 256 && abridged().Match(firstLine(v.text)) {
			err := notation.Errorf(v.line, "the test left out some of the bytes")
			return nil, hint.With(err, "print both values whole; pytest does with -vv")
		}
	}
	halves, err := choose([2]*source{first.source, second.source})
	if err != nil {
		return nil, notation.Errorf(line, "%w", err)
	}
	p, err := pairOf(halves)
	if err == nil && first.role == roleEither {
		p.Notes = append(p.Notes, leftIsOriginal)
	}
	return p, err
}

func firstLine(text []byte) []byte {
	line, _, _ := bytes.Cut(text, []byte("\n"))
	return line
}
