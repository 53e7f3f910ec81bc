package notation

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"wireproof/internal/hint"
	"wireproof/internal/lazy"
)

// A value is bytes without offsets: a list, a run of hex or base64, or a string.
type value struct {
	format Format
	data   []byte
	// end is what the notation itself shows. Brackets and a stated length may add to it.
	end End
	// quoted says that the value took in its own quotes.
	quoted bool
	// unsure says that its last number may have been cut.
	unsure bool
	weak   bool
}

// place is where a value may begin.
type place struct {
	// Lines stands at the value, and a notation moves it past.
	Lines
	// lead is the line up to the value, and opener the bracket or quote before it, or 0.
	lead   []byte
	opener byte
	Options
}

// A notation reads as much of a value as prints again. The value has no format if none begins at the place.
type notation func(*place) (value, error)

func notations() []notation {
	all := []notation{readString(String), readString(StringLatin1), readBareString, readBase64, readNothing}
	for _, c := range cells {
		if c.inList {
			all = append(all, c.readList)
		}
	}
	return all
}

// candidate is a reading, and how much of the text it accounts for.
type candidate struct {
	Reading
	size int
	// left counts the characters that follow it.
	left int
}

// search keeps the readings that account for most of a text.
type search struct {
	Options
	above margin
	found []candidate
	// failure is why the longest value that is not weak does not count, and failed is its size.
	failure error
	failed  int
}

var opening = lazy.Regexp("(?i)([\\[{(<\"'`])\\s*(?:Buffer\\s+|\\(byte\\) ?)?$")

// readValues tries every notation at each word of the first lines.
func readValues(text []byte, o Options) (_ []candidate, err error) {
	s, all, far := search{Options: o}, notations(), false
	for l, previous := (Lines{Rest: text}), []byte(nil); l.Next(); previous = l.Text {
		masked := withoutStamps(l.Text[:min(len(l.Text), maxLead)])
		for at, c := range masked {
			if at > 0 && isAlphanumeric(l.Text[at-1]) && !isQuote(l.Text[at:]) || isSpace(c) || c != l.Text[at] {
				continue
			}
			if endsInValues(l.Text[:at]) {
				break
			}
			p := place{Lines: l, lead: l.Text[:at], Options: o}
			p.Text, p.opener = l.Text[at:], openerOf(previous, p.lead)
			if far, err = s.try(all, p); err != nil {
				return nil, err
			} else if far {
				break
			}
		}
		if far || !s.above.add(l.Text) {
			if s.failure == nil && ShowsBytes(l.Text) {
				s.failure = l.Errorf("%s %s", Quote(l.Text), unreadable)
			}
			break
		}
	}
	return s.best()
}

// openerOf finds the bracket or quote just before a value. A bracket may end the line above.
func openerOf(previous, lead []byte) byte {
	if last := bytes.TrimSpace(lead); len(last) > 0 && strings.IndexByte("[{(<\"'`rR)", last[len(last)-1]) >= 0 {
		if match := opening().FindSubmatch(lead); match != nil {
			return match[1][0]
		}
	}
	if n := len(previous); n > 0 && strings.IndexByte("[{(", previous[n-1]) >= 0 {
		return previous[n-1]
	}
	return 0
}

// try reads at one place in every notation, with the prefix on the later lines that lets it read most.
// Far says that a value ran so far that whatever begins later is a part of it.
func (s *search) try(all []notation, start place) (far bool, err error) {
	for _, read := range all {
		best := start.attempt(read, 0)
		if best.format == "" {
			continue
		}
		for prefix := 1; prefix <= min(len(bytes.Fields(start.lead)), MaxPrefix); prefix++ {
			if !mayHavePrefix(start, prefix) {
				continue
			}
			if a := start.attempt(read, prefix); a.size >= best.size && a.after.Number > start.Number {
				best = a
			}
		}
		far = far || best.size > maxLead && (!best.quoted || len(best.data) < best.size)
		if err := s.consider(start, best); err != nil {
			return far, err
		}
	}
	return far, nil
}

// attempt is what a notation made of a place.
type attempt struct {
	value
	err   error
	after place
	// size is the number of characters that it took, without quotes.
	size int
}

func (p place) attempt(read notation, prefix int) attempt {
	a := attempt{after: p}
	a.after.Prefix = prefix
	a.value, a.err = read(&a.after)
	a.size = len(p.Text) + len(p.Rest) - len(a.after.Text) - len(a.after.Rest)
	if a.quoted {
		a.size -= 2
	}
	return a
}

// mayHavePrefix says that the next line has that many words before its values, and that they are no values.
func mayHavePrefix(p place, prefix int) bool {
	next := firstLine(p.Rest)
	words := bytes.Fields(next[:min(len(next), maxLead)])
	if len(words) < prefix {
		return false
	}
	last := bytes.TrimPrefix(bytes.TrimRight(words[prefix-1], ","), []byte("0x"))
	return !IsHex(last) || len(last) > 3 && len(last) != HexRun(p.Text[:min(len(p.Text), maxLead)]) ||
		counts(bytes.Fields(p.lead)[prefix-1], last)
}

// counts says that two words are the numbers of two lines in a row.
func counts(first, second []byte) bool {
	x, okX := ParseDigits(first, 10)
	y, okY := ParseDigits(second, 10)
	return okX && okY && y == x+1
}

// consider keeps a value if nothing that it leaves over shows bytes. Its error ends the search.
func (s *search) consider(start place, a attempt) error {
	weak := a.weak && s.Named == ""
	if weak && (a.err != nil || len(a.after.Text) > 2*maxLead) ||
		slices.ContainsFunc(s.found, func(c candidate) bool { return c.size > a.size && (weak || !c.Weak) }) {
		return nil
	}
	c, err := candidate{}, a.err
	if err == nil {
		c, err = s.complete(a.value, start, a.after)
	}
	switch {
	case errors.Is(err, errStrayNumber):
		return hint.With(err, "delete the words around the bytes, or put the bytes in brackets")
	case err == nil:
		// An ordinary file may hold a value too, but has more text than that.
		outweighed := a.size <= c.Around.size() && c.Around.size() > 0 && s.Named == ""
		if c.size, c.Weak = a.size, a.weak || outweighed; !weak || !outweighed {
			s.found = append(s.found, c)
		}
	case !weak && a.size > s.failed:
		s.failure, s.failed = err, a.size
	}
	return nil
}

// complete finds out how a value ends, and reads what follows it.
func (s *search) complete(v value, start, p place) (c candidate, err error) {
	if !v.quoted {
		if err := p.closeValue(&v); err != nil {
			return c, err
		}
	}
	tail := SkipSpace(p.Text)
	p.Text = tail
	below, err := marginBelow(p.Lines, v.end, s.Options)
	if err != nil {
		return c, err
	}
	if v.unsure && v.end == Cut && (v.quoted || !p.separated()) {
		v.data = v.data[:len(v.data)-1] // the last number may be half of one
	}
	if !v.quoted && p.opener == 0 && !v.weak && v.format != Base64 {
		if err := strayNumber(start, p, tail); err != nil {
			return c, err
		}
	}
	if IsOmission(tail) {
		v.end = Cut
	} else if v.end != Cut {
		v.end = statedEnd(v.end, len(v.data), append(slices.Clone(s.above), start.lead), below)
	}
	c.Reading = Reading{Format: v.format, Pieces: []Piece{{Data: v.data}}, End: v.end, Weak: v.weak,
		LastUnsure: v.unsure && v.end == Open}
	if !s.Labelled {
		c.Around = aroundOf(start.Text, s.above, Strip(start.lead, p.Prefix), below)
	}
	c.left = len(slices.Concat(below...))
	return c, nil
}

// separated says that the value stopped after a whole number.
func (p *place) separated() bool {
	line := bytes.TrimSpace(p.Raw)
	before := line[:max(0, len(line)-len(p.Text))]
	return len(before) > 0 && !isAlphanumeric(before[len(before)-1])
}

// closeValue matches the bracket or quote before a value with the one after it.
func (p *place) closeValue(v *value) error {
	const openers, closers = "[{(<\"'`", "]})>\"'`"
	after := *p
	if len(SkipSpace(after.Text)) == 0 && p.opener != 0 {
		after.Next()
	}
	tail, kind := SkipSpace(after.Text), strings.IndexByte(openers, p.opener)
	switch {
	case kind < 0 && len(tail) > 0 && strings.IndexByte("]}", tail[0]) >= 0:
		return p.Errorf("the list holds something that is no byte")
	case IsOmission(tail):
		v.end = Cut
	case kind < 0:
	case len(tail) > 0 && tail[0] == closers[kind]:
		*p, v.end = after, Marked
		p.Text = tail[1:]
		if p.opener == '`' { // it sets code apart, and is no part of the notation
			v.end = Open
		}
	case len(SkipSpace(p.Text)) == 0:
		v.end = Cut
	default:
		return p.Errorf("%s is not written as the bytes before it are", Quote(tail))
	}
	return nil
}

var (
	errStrayNumber = errors.New("may be a byte, or belong to the word beside it")
	// A number after these words is taken for a byte, and one after a colon unless numberLabel precedes it.
	bytesLabel = lazy.Regexp(`(?i)\b(?:data|bytes|payload|buf|buffer|hex|[tr]x|got|want|expected|actual|equal|was|` +
		`info|debug|trace|warn|warning|error) +$`)
	numberLabel = lazy.Regexp(`(?i)(?:[a-z] +|\d-|` +
		`(?:\b|_)(?:port|id|[pt]id|fd|n|no|seq|count|offset|type|code)[:=] *)$`)
	unit = lazy.Regexp(`^ +[A-Za-z]+(?:\W*$|[ ,])`)
)

// strayNumber refuses a list without brackets whose first or last number may be a part of the text around it.
func strayNumber(start, p place, tail []byte) error {
	isNumber := func(word []byte) bool {
		_, ok := ParseDigits(word, 10)
		return ok && len(word) <= 4
	}
	first, _ := Field(start.Text[:min(len(start.Text), 8)])
	next := start.Lines
	next.Prefix = p.Prefix
	second := first
	if p.Prefix > 0 && p.Number > start.Number && next.Next() {
		second, _ = Field(next.Text)
	}
	if isNumber(first) && isNumber(second) && numberLabel().Match(start.lead) && !bytesLabel().Match(start.lead) {
		return start.Errorf("%s %w", Quote(first), errStrayNumber)
	}
	if len(tail) == 0 || p.Labelled {
		return nil
	}
	line := bytes.TrimSpace(p.Raw)
	before := bytes.TrimSpace(line[:max(0, len(line)-len(tail))])
	if last := before[bytes.LastIndexByte(before, ' ')+1:]; isNumber(last) && unit().Match(line[len(before):]) {
		return p.Errorf("%s %w", Quote(last), errStrayNumber)
	}
	return nil
}

// best returns the longest readings that are not weak, and the longest of all.
func (s *search) best() (kept []candidate, err error) {
	longest, longestLikely := 0, 0
	for _, c := range s.found {
		longest = max(longest, c.size)
		if !c.Weak {
			longestLikely = max(longestLikely, c.size)
		}
	}
	for _, weak := range []bool{false, true} {
		for _, c := range s.found {
			isNew := !slices.ContainsFunc(kept, func(k candidate) bool { return k.Equal(c.Reading) })
			isLongest := c.size == longest || !weak && c.size == longestLikely
			if c.Weak == weak && isNew && isLongest && c.size >= s.failed {
				kept = append(kept, c)
			}
		}
	}
	return kept, s.failure
}
