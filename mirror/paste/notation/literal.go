package notation

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"wireproof/mirror/paste/lines"
)

// literalLayout is a string with escapes, as C, Go, Python, Rust, JSON, gdb or strace write it, or several in a row.
type literalLayout struct {
	// start is at the opening quote, if there is one.
	start    place
	unquoted bool
	// percent says that a byte is written %0B, as in a URL.
	percent bool
	// latin1 says that a character is one byte, not its UTF-8.
	latin1 bool
	// nulOnly says that \0 is never the start of an octal number, as in Rust.
	nulOnly bool
}

type literalReader struct {
	literalLayout
	lines *lines.Reader
	data  []byte
	// escapes counts those with a number, and controls those such as \n.
	escapes, controls int
	// narrow counts the characters from U+0080 to U+00FF, and wide those above.
	narrow, wide int
	end          End
	after        around
}

// detectLiteral finds the longest string near the start of a text.
func detectLiteral(h head, named Format) []Reading {
	var best *literalReader
	for _, line := range h.lines[:min(len(h.lines), leadLines)] {
		for _, layout := range literalStarts(line) {
			r, err := layout.reader(h.text)
			if (err == nil || h.partial && r.end == Open) && (best == nil || len(r.data) > len(best.data)) {
				best = r
			}
		}
	}
	if best == nil {
		return nil
	}
	utf, latin := best.literalLayout, best.literalLayout
	latin.latin1 = true
	found := []Reading{{Format: String, read: utf.read}, {Format: StringLatin1, read: latin.read}}
	if named != "" {
		return found[count(named == StringLatin1):]
	}
	around := aroundOf(h, best.start).with(best.after)
	ofBytes := isBytesPrefix(around.lead)
	if best.narrow == 0 || best.wide > 0 {
		found = found[:1]
	}
	escaped := best.escapes > 0 && (20*best.escapes >= len(best.data) || 4*around.size() <= len(best.data)) ||
		best.controls > 1 && 2*around.size() <= len(best.data) && len(around.others) == 0
	for i := range found {
		if !ofBytes && !escaped {
			found[i].Confidence = Doubtful
		}
	}
	return around.weigh(found, len(best.data)+3*best.escapes, !ofBytes)
}

func isBytesPrefix(lead []byte) bool {
	before, ok := bytes.CutSuffix(lead, []byte("b"))
	return ok && (len(before) == 0 || !isAlphanumeric(before[len(before)-1]))
}

var bytea = lines.Pattern(`^\\x([[:xdigit:]]{2}){4,}[[:xdigit:]]?('|$)`)

var byteEscape = lines.Pattern(`\\(x|[0-3][0-7]{2})`)

var octalEscape = lines.Pattern(`(^|[^\\])(\\\\)*\\[1-7]`)

func literalStarts(line Line) (starts []literalLayout) {
	lead := line.Text[:min(len(line.Text), maxLead)]
	for i, c := range lead {
		// PostgreSQL's '\x0bb9bb1b' is hex throughout.
		if c != '"' && c != '\'' || bytea().Match(lead[i+1:]) {
			continue
		}
		if bytes.IndexByte(lead[:i], '\\') >= 0 && len(starts) > 0 {
			break
		}
		rust := isBytesPrefix(lead[:i]) && c == '"' && !octalEscape().Match(line.Text)
		starts = append(starts, literalLayout{start: place{line.Number, i}, nulOnly: rust})
	}
	percents := bytes.Count(line.Text, []byte("%"))
	if percents >= 4 && 8*percents >= len(line.Text) && !bytes.ContainsAny(line.Text, " /") {
		return []literalLayout{{start: place{line: line.Number}, unquoted: true, percent: true}}
	}
	first := bytes.IndexByte(lead, '\\')
	if first >= 0 && (len(starts) == 0 || first < starts[0].start.column) &&
		len(byteEscape().FindAllIndex(line.Text[:min(len(line.Text), 1024)], 4)) == 4 &&
		!bytes.ContainsAny(lead[:first], " =") {
		return []literalLayout{{start: place{line: line.Number}, unquoted: true}}
	}
	return starts
}

func (l literalLayout) read(text []byte) (Half, error) {
	r, err := l.reader(text)
	return whole(r.data, r.end), err
}

// joint is what stands between two strings of one value: a comma or a plus, gdb's count, and a prefix.
var joint = lines.Pattern(`^(?: <repeats (\d{1,7}) times>)?[ ,+\\]*(?:b?(["'])|$)?`)

func (l literalLayout) reader(text []byte) (r *literalReader, err error) {
	r = &literalReader{literalLayout: l, lines: lines.Of(text), data: make([]byte, 0, len(text)/2)}
	r.lines.SkipTo(l.start.line)
	rest := r.lines.Text[min(l.start.column, len(r.lines.Text)):]
	if l.unquoted {
		whole := bytes.TrimSuffix(rest, []byte("..."))
		_, err = r.body(whole, 0)
		rest, r.end = rest[len(whole):], Unmarked
	}
	for more := !l.unquoted && len(rest) > 0; more && err == nil; {
		rest, err = r.body(rest[1:], rest[0])
		rest, more = r.nextString(rest)
	}
	if err != nil {
		return r, err
	}
	if bytes.HasPrefix(rest, []byte("...")) {
		r.end = Open
	}
	r.after, err = trailer(rest, r.lines)
	return r, err
}

// nextString moves to the quote of a string that continues the value, on this line or the next.
func (r *literalReader) nextString(rest []byte) (next []byte, ok bool) {
	match := joint().FindSubmatch(rest[:min(len(rest), 64)])
	if times, _ := strconv.Atoi(string(match[1])); times > 1 && len(r.data) > 0 && len(r.data) < MaxHalf {
		r.data = append(r.data, bytes.Repeat(r.data[len(r.data)-1:], times-1)...)
	}
	// After a comma, only gdb goes on with the same value, and one of its two strings has a count.
	listed := bytes.Contains(match[0], []byte(",")) && match[1] == nil && string(match[2]) != "'"
	switch {
	case listed:
		return rest, false
	case match[2] != nil:
		return rest[len(match[0])-1:], true
	case len(match[0]) < len(rest) || !r.lines.Next():
		return rest[len(match[0]):], false
	}
	match = joint().FindSubmatch(r.lines.Text[:min(len(r.lines.Text), 64)])
	if match[2] == nil {
		r.lines.Unread()
		return nil, false
	}
	return r.lines.Text[len(match[0])-1:], true
}

// body decodes up to the closing quote, and returns what follows it.
func (r *literalReader) body(text []byte, quote byte) (rest []byte, err error) {
	for at := 0; at < len(text); {
		c, size := text[at], 1
		switch {
		case c == '\\' && at+3 < len(text) && text[at+1] == 'x' && nibbles[text[at+2]]|nibbles[text[at+3]] < notHex:
			r.data, size = append(r.data, nibbles[text[at+2]]<<4|nibbles[text[at+3]]), 4
			r.escapes++
		case c == '%' && r.percent:
			r.data, _ = AppendHex(r.data, text[at+1:min(len(text), at+3)])
			size, r.escapes = 3*count(HexRun(text[at+1:min(len(text), at+3)]) == 2), r.escapes+1
		case c == '\\':
			size = r.escape(text[at:])
		case c == quote:
			return text[at+1:], nil
		case c < utf8.RuneSelf:
			r.data = append(r.data, c)
		default:
			char, length := utf8.DecodeRune(text[at:])
			size = length * count(length > 1 && r.appendRune(char))
		}
		if size == 0 && len(text)-at >= 10 {
			return nil, r.lines.Errorf("%s is no character or escape", lines.Quote(text[at:]))
		} else if size == 0 {
			break
		}
		at += size
		if at == len(text) && quote == 0 {
			return nil, nil
		}
	}
	r.end = Open
	return nil, r.lines.Errorf("the string has a bad escape at its end, or no closing quote")
}
