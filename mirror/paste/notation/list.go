package notation

import (
	"bytes"
	"errors"
	"strconv"

	"wireproof/mirror/paste/lines"
)

// place is where a value begins in a text.
type place struct{ line, column int }

// listLayout is numbers with one separator between them, perhaps in brackets, perhaps over several lines.
type listLayout struct {
	start place
	// closer ends the list, or is 0 for one without brackets.
	closer byte
	// prefix stands before each line but the first.
	prefix lines.Prefix
	// radix is that of numbers without 0x.
	radix uint64
	// words says that a hex number may be several bytes, and reversed that the last comes first.
	words, reversed bool
}

// listScanner goes through the numbers of a list.
type listScanner struct {
	*listLayout
	lines *lines.Reader
	text  []byte
	at    int
	// separator is the one after the first number, and pending the one since the latest.
	separator, pending byte
	count, lineCount   int
	// wide says that numbers stand more than one space apart.
	wide bool
	// continued says that a + marks the lines that go on, as Trino and psql do.
	continued bool
	// likeTable says that a line ends without its comma, as rows of a table do.
	likeTable bool
	// closed says that the closer was met, and abridged that the list says that it leaves out its end.
	closed, abridged bool
	// repeats is how often gdb says that the latest number stands.
	repeats int
	err     error
}

var errNoList = errors.New("there is no list")

func (l *listLayout) scanner(text []byte) *listScanner {
	s := &listScanner{listLayout: l, lines: lines.Of(text), lineCount: 1, err: errNoList}
	found := s.lines.SkipTo(l.start.line)
	if found && l.start.column <= len(s.lines.Text) {
		s.text, s.at, s.err = s.lines.Text, l.start.column, nil
	}
	return s
}

var isSeparator = [256]bool{',': true, ':': true, ';': true}

// next returns the next number. At the end it has no digits, and err says whether the end is a proper one.
func (s *listScanner) next() number {
	for s.err == nil {
		text, at, pending := s.text, s.at, s.pending
		for ; at < len(text); at++ {
			c := text[at]
			if isSeparator[c] || c == '-' && at == s.at && at > 0 && s.count > 0 && pending == 0 {
				pending = c
			} else if !lines.IsSpace(c) {
				break
			}
		}
		n, end := scanNumber(text, at)
		if len(n.digits) > 0 && (end == len(text) || !isAlphanumeric(text[end]) && text[end] != '_') {
			s.wide = s.wide || pending == 0 && at-s.at > 1 && s.count > 0
			s.pending = pending
			return s.take(n, end)
		}
		s.at, s.pending = at, pending
		if n, more := s.unusual(n, end); len(n.digits) > 0 || !more {
			return n
		}
	}
	return number{}
}

func (s *listScanner) take(n number, end int) number {
	if s.count == 1 {
		s.separator = s.pending
	}
	switch {
	case s.count == 0 || s.pending == s.separator:
	case s.pending == 0 && (n.marked || s.separator == '-' && s.closer != 0):
	case s.pending == 0 && s.separator == ',' && s.at == 0:
		s.likeTable = true
	default:
		s.err = s.lines.Errorf("the separator before %s is not that of the list", lines.Quote(n.digits))
		return number{}
	}
	s.at, s.pending, s.count = end, 0, s.count+1
	return n
}

var (
	// What may stand among the numbers: a cast, a comment, a key, gdb's character or count, or a note
	// that the rest is left out.
	aside = lines.Pattern(`(?i)^(?:\((?:byte|u?int8_t|(?:unsigned )?char)\)|/\*.*?\*/|//.*|"\d+":|'(?:\\\d{3}|\\?.)'|` +
		`<repeats (\d{1,7}) times>|(\.\.\.|…)(?: ?\d+ more \w+)?)`)
	// What may end a list that has no brackets: its length, a log's next field, or a cell's border.
	remark = lines.Pattern(`^(\(\d+ \w+\)|[A-Za-z_.]+=|[|\]}]$)`)
	suffix = lines.Pattern(`(?i)^(?:_?[ui]8|uy?|y|h)\b`)
)

// unusual takes what is no plain number. It returns one if it finds it, and whether the list goes on.
func (s *listScanner) unusual(n number, end int) (found number, more bool) {
	rest := s.text[s.at:]
	switch {
	case len(rest) == 0:
		return found, s.nextLine()
	case string(rest) == "+":
		s.continued = true
		return found, s.nextLine()
	case rest[0] == s.closer:
		s.at, s.closed = s.at+1, true
		return found, false
	case s.closer == 0 && s.count > 0 && remark().Match(rest[:min(len(rest), 40)]):
		return found, false
	case (rest[0] == '%' || rest[0] == '$' || rest[0] == '#') && HexRun(rest[1:]) == 2 && !s.abridged:
		return s.take(number{digits: rest[1:3], marked: true}, s.at+3), false
	case (rest[0] == '\'' || rest[0] == '"') && s.closer == ']': // as in Python's ['0xb', '0xb9']
		s.at++
		return found, true
	case bytes.HasPrefix(rest, []byte("# ")) && s.at > 0 && s.count > 0:
		return found, s.nextLine()
	case bytes.HasPrefix(rest, []byte("(byte)")): // spares Java's lists the expression below
		s.at += len("(byte)")
		return found, true
	case bytes.HasPrefix(rest, []byte("0o")):
		digits := rest[2:][:HexRun(rest[2:])]
		if value, ok := ParseDigits(digits, 8); ok {
			return s.take(number{digits: strconv.AppendUint(nil, value, 16), marked: true}, s.at+2+len(digits)), false
		}
	case len(n.digits) > 0:
		if letters := suffix().Find(s.text[end:min(len(s.text), end+5)]); letters != nil {
			n.marked = n.marked || letters[0]|0x20 == 'h'
			return s.take(n, end+len(letters)), false
		}
	}
	match := aside().FindSubmatch(rest[:min(len(rest), 400)])
	if match == nil {
		s.err = s.lines.Errorf("%s is no byte of the list", lines.Quote(rest))
		return found, false
	}
	s.at, s.abridged = s.at+len(match[0]), s.abridged || match[2] != nil
	if match[1] != nil {
		s.repeats, _ = strconv.Atoi(string(match[1]))
	}
	return found, true
}

func (s *listScanner) nextLine() bool {
	if !s.lines.Next() {
		return false
	}
	text := s.prefix.Strip(s.lines.Text)
	n, _ := scanNumber(text, 0)
	if s.closer == 0 && (len(n.digits) == 0 || lines.IsPrompt(text)) && !lines.IsOmission(text) {
		s.lines.Unread()
		return false
	}
	s.text, s.at, s.lineCount = text, 0, s.lineCount+1
	return true
}
