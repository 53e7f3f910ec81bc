package notation

import (
	"bytes"

	"wireproof/mirror/paste/lines"
)

// listSample is how many numbers show what sort a list is.
const listSample = 2048

var closers = [256]byte{'[': ']', '{': '}', '(': ')', '<': '>', '"': '"', '\'': '\'', '`': '`'}

// listStats is what the first numbers of a list have in common.
type listStats struct {
	*listScanner
	around around
	// length is that of the numbers in text. The others count those of each sort.
	length                               int
	marked, negative, lettered, extended int
	padded, nonOctal, overByte, high     int
	binary, ones, octalWords             int
	// shortest and longest count digits, but for sign-extended bytes.
	shortest, longest int
	// descents counts the numbers below the one before.
	descents int
}

// detectList finds the longest list near the start of a text. PlainLike says that it is plain hex as well.
func detectList(h head, named Format) (found []Reading, plainLike bool) {
	text := h.text
	if h.partial {
		text = text[:max(bytes.LastIndexAny(text, " ,:\n"), len(text)-64)&^1]
	}
	var best *listStats
	for i, line := range h.lines[:min(len(h.lines), leadLines)] {
		for _, layout := range listStarts(line) {
			if i+1 < len(h.lines) {
				layout.prefix = layout.prefixOf(h.lines[i+1].Text, lines.PrefixOf(line.Text[:layout.start.column]))
			}
			s := layout.survey(h, text)
			if s != nil && (best == nil || s.length > best.length && best.count < listSample) {
				best = s
			}
		}
		if best != nil && best.count >= 16 {
			break
		}
	}
	if best == nil {
		return nil, false
	}
	labelled := best.lineCount > 1 && best.prefix != lines.PrefixOf(best.around.lead)
	plainLike = best.closer == 0 && best.separator == 0 && best.marked+best.negative == 0 &&
		(best.extended == 0 || best.longest != 2) &&
		best.shortest%2 == 0 && best.longest%2 == 0 && !best.isPaddedDecimal() && best.rareRadix() == "" &&
		!labelled && !best.continued &&
		len(best.around.tail) == 0 && !bytes.HasSuffix(best.around.lead, []byte("="))
	if named != "" {
		return best.named(named), plainLike
	}
	weak := best.marked == 0 && (best.lettered == 0 || best.count == 1)
	return best.around.weigh(best.readings(), best.length+best.count, weak), plainLike
}

var typeName = lines.Pattern(`(?i)^(?:\w*Buffer |length = \d+, bytes = )`)

// counter is a label whose number is no byte, however much it looks like the first of them.
var counter = lines.Pattern(`(?i)\b((len|length|size|count)(=|:? +)|(n|to)=)[1-9]$`)

// begun is the start of a list, within which no other begins.
var begun = lines.Pattern(`([\[{(<](0x)?-?[[:xdigit:]]{1,3},?|(^| )(0x)?-?[[:xdigit:]]{1,3},) +$`)

// listStarts returns the places in a line where a list may begin: after a bracket, a label, or any word.
func listStarts(line Line) (starts []*listLayout) {
	text := line.Text
	add := func(column int, closer byte) {
		starts = append(starts, &listLayout{start: place{line.Number, column}, closer: closer})
	}
	add(0, 0)
	for i, c := range text[:min(len(text), maxLead)] {
		switch {
		case c == '`' && bytes.Contains(text[:min(len(text), maxLead)], []byte("```")): // a fence
		case closers[c] != 0:
			add(i+1+len(typeName().Find(text[i+1:min(len(text), i+40)])), closers[c])
		case byteRun(text[:i]) >= 4:
			return starts
		case i+1 == len(text) || lines.IsSpace(text[i+1]):
		case (lines.IsSpace(c) || c == '=') && !counter().Match(text[:i+2]) && !begun().Match(text[:i+1]):
			add(i+1, 0)
		}
	}
	return starts
}

// prefixOf finds how many words stand before the list on its second line: none, or up to as many as on its first.
func (l *listLayout) prefixOf(second []byte, most lines.Prefix) lines.Prefix {
	for prefix := range most + 1 {
		probe := listLayout{start: place{line: 1}, closer: l.closer}
		s := probe.scanner(prefix.Strip(second))
		for more := true; more && s.count < 8; {
			more = len(s.next().digits) > 0
		}
		if s.err == nil && (s.count > 0 || s.closed) {
			return prefix
		}
	}
	return 0
}

// survey reads the first numbers, and returns nil if they are no list.
func (l *listLayout) survey(h head, text []byte) *listStats {
	s := &listStats{listScanner: l.scanner(text), shortest: MaxHalf}
	var previous uint64
	for s.count < listSample {
		n := s.next()
		if len(n.digits) == 0 {
			break
		}
		value, _ := ParseDigits(n.digits, 10)
		s.add(n, value)
		s.descents, previous = s.descents+count(value <= previous), value
	}
	s.around = aroundOf(h, l.start)
	if s.err != nil || s.count == 0 && (!s.closed || l.closer == '"' || l.closer == '\'' || l.closer == '(') {
		return nil
	}
	if s.count < listSample && !h.partial {
		after, err := trailer(s.text[s.at:], s.lines)
		// The brackets of a type, as in []byte or data[48], are no list.
		if err != nil || s.count <= 1 && bytes.ContainsAny(after.tail, "0123456789") {
			return nil
		}
		s.around = s.around.with(after)
	}
	s.length += count(s.closed)
	return s
}

func (s *listStats) add(n number, decimal uint64) {
	digits := n.digits
	s.length += len(digits) + 2*count(n.marked)
	s.marked += count(n.marked)
	s.negative += count(n.negative)
	s.lettered += count(bytes.ContainsAny(digits, "abcdefABCDEF"))
	s.padded += count(len(digits) > 1 && digits[0] == '0')
	s.nonOctal += count(bytes.ContainsAny(digits, "89") || decimal > 377)
	s.overByte += count(decimal > 255 && !n.marked)
	bits, prefixed := bytes.CutPrefix(digits, []byte("0b"))
	s.binary += count((prefixed && len(bits) > 0 || len(digits) == 8) && len(bytes.Trim(bits, "01")) == 0)
	s.ones += count(bytes.Contains(bits, []byte("1")))
	s.octalWords += count(len(digits) == 6 && digits[0] <= '1' && len(bytes.Trim(digits, "01234567")) == 0)
	s.high += count(decimal > 127 && !n.negative)
	if isSignExtended(digits) {
		s.extended++
		return
	}
	s.shortest, s.longest = min(s.shortest, len(digits)), max(s.longest, len(digits))
}
