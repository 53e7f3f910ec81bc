package notation

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"wireproof/internal/hint"
	"wireproof/internal/lazy"
)

const (
	// A title or a footer has at most maxMargin lines, and a value begins within maxLead columns.
	maxMargin = 8
	maxLead   = 200
)

var (
	// furniture is what people paste along with a tool's output: a fence, a prompt, or a border.
	// A lone # is no prompt, since it begins a comment too.
	furniture = lazy.Regexp("(?i)^(?:> )*(?:```[\\w+-]*$|~~~|\\{(?:code|noformat)|</?(?:pre|code|details)>|" +
		`(?:PS .*>|\(gdb\)|\(lldb\)|\[.*\][$#]|(?:\(\S+\) )?(?:\S*[$%❯]|\S+#)|\S+@\S+ \S+ [$#%])(?: |$)|[-+=|> ]+$)`)
	ruler = lazy.Regexp(`(?i)(?:^|[\s|])0?0 +0?1 +0?2 +0?3 +0?4 +0?5 +0?6 +0?7` +
		` +0?8 +0?9 +0?a +0?b +0?c +0?d +0?e +0?f\b`)
	// stamp is a date, a time or a stated length: numbers that are never bytes.
	stamp = lazy.Regexp(`(?i)\d{4}[-/]\d\d[-/]\d\d(?:T[\d:.]+)?|` +
		`(?:^|[\s\[="])(?:\d\d[- ])*\d\d?:\d\d:\d\d?(?:[.,]\d+)?(?:[\s\]"Z+-]|$)|` + statedLength)
	stated = lazy.Regexp(`(?i)` + statedLength)
	// logLine begins with a time.
	logLine = lazy.Regexp(`^[\[> ]*(?:(?:time="?|\w{3} +\d+ |[IWE]\d{4} )?(?:[\d/-]{5,10}[ T])?\d\d:\d\d:\d|` +
		`\d+\.\d{6}\])`)

	// manyBytes is a run of bytes in any notation.
	manyBytes = anyOf(`(?:\b(?:0x[0-9a-f]{1,2}|[0-9a-f]{2})\b[ \t,.:;|#<>\[\]-]{1,4}){7,}`, // hex bytes
		`(?:\b(?:0x)?(?:[0-9a-f]{4}){1,2} ){4,}`,                        // hex words
		`(?:(?:\\x|%)[0-9a-f]{2}[^\\%\s]*|\\[0-3][0-7]{2}[^\\\s]*){4,}`, // escapes
		`[\[{<]\s*(?:(?:-?\d{1,3}|\.\.\.)[\s,]+){16,}`,                  // a decimal list
		`^(?:\d{1,3}\.){32,}\d*\r?$`,                                    // the same with dots
		`^\s*000\w{3}0(?: +\S{1,3}){3,}\r?$`)                            // a row of od
	// fewBytes is one that is short enough for ordinary text to have.
	fewBytes = anyOf(`(?:^|[\s\[{(<])(?:(?:0x[0-9a-f]+|[0-9a-f]{2}|-?\d{1,3})(?:, ?| +)){3}(?:0x|[0-9a-f]{2}\b|-?\d)`,
		`\\x[0-9a-f]{2}`, `^[0-9a-f]{12}\S*$`, `^0\d{5,7} \S+ \S+ \S+`)
	// valuesInLead is two bytes in a row, or a byte or an offset that begins a line.
	valuesInLead = anyOf(`(?:^|\s)(?:0x)?[0-9a-f]{2}[ ,:-]+(?:0x)?[0-9a-f]{2}(?:[ ,:-]|$)`,
		`^(?:0x..|[a-f]\d|\d[a-f]|00[0-9a-f]{4,6}:?)[ ,]`)
)

const statedLength = `(?:\b|_)(?:len|length|size)"? ?[:=] ?(\d+)|\b(\d+) bytes\b`

func anyOf(expressions ...string) func() *regexp.Regexp {
	return lazy.Regexp("(?im)" + strings.Join(expressions, "|"))
}

func isFurniture(line []byte) bool { return furniture().Match(line[:min(len(line), maxLead)]) }

// IsOmission recognises the mark for bytes that were left out.
func IsOmission(text []byte) bool {
	text = bytes.TrimLeft(text[:min(len(text), 16)], "[<(-, ")
	return hasPrefix(text, "...") || hasPrefix(text, "…") || hasPrefix(text, "snip")
}

// withoutStamps overwrites each date, time and stated length, so that its digits are not taken for bytes.
func withoutStamps(text []byte) []byte {
	if !bytes.ContainsAny(text, ":=/-yY") {
		return text
	}
	return stamp().ReplaceAllFunc(text, func(found []byte) []byte {
		found = bytes.Clone(found)
		for i, c := range found {
			if isAlphanumeric(c) || c == ':' {
				found[i] = '~'
			}
		}
		return found
	})
}

// ShowsBytes says that some text, which a reading leaves over, has bytes in it.
func ShowsBytes(text []byte) bool {
	if !bytes.ContainsAny(text, "0123456789") && len(text) < 40 {
		return false
	}
	text = ruler().ReplaceAll(withoutStamps(text[:min(len(text), 2*maxLead)]), nil)
	return fewBytes().Match(text) || manyBytes().Match(text) || longWords(text) > 0
}

// endsInValues says that the words before a value are values too, so that it has lost its first bytes to them.
func endsInValues(lead []byte) bool {
	return bytes.ContainsAny(lead, "0123456789") && (valuesInLead().Match(withoutStamps(lead)) || ShowsBytes(lead))
}

// longWords counts the characters in runs of hex or base64 that are too long to be anything else.
func longWords(text []byte) (n int) {
	const longest = 40
	for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r > '~' || !inBase64[r] }) {
		if len(word) <= longest || isHash(word) {
			continue
		}
		if IsHex(word[:longest]) || IsHex(word[len(word)-longest:]) || looksEncoded(word) {
			n += len(word)
		}
	}
	return n
}

func isHash(word []byte) bool {
	return slices.Contains([]int{32, 40, 64, 128}, len(word)) && IsHex(word)
}

var unlikeTable = anyOf(`[a-z%<>\[\]{\\]`, `000|00 00`, `(?:\.\d+){31}`)

// LooksLikeDump says that much of a text is bytes in some notation, whether or not it can be read.
func LooksLikeDump(text []byte) bool {
	const strayNULs = 2 // more make it a binary file
	text = bytes.Replace(text[:min(len(text), 4<<10)], []byte{0}, nil, strayNULs)
	if bytes.IndexByte(text, 0) >= 0 {
		return false
	}
	covered := longWords(text)
	for _, run := range manyBytes().FindAll(text, -1) {
		// Ordinary tables have rows of two-digit numbers too.
		if unlikeTable().Match(run) {
			covered += len(run)
		}
	}
	return 4*covered > len(text) || IsRow(firstLine(text))
}

// margin is the lines above or below the bytes, less the furniture.
type margin [][]byte

// add returns false if the line shows bytes, or is one too many.
func (m *margin) add(line []byte) bool {
	if len(line) > 2*maxLead || ShowsBytes(line) {
		return false
	}
	if !isFurniture(line) {
		*m = append(*m, line)
	}
	return len(*m) <= maxMargin
}

// marginBelow reads what follows the bytes, from the rest of the current line on.
func marginBelow(l Lines, end End, o Options) (below margin, err error) {
	more := len(l.Text) > 0 || l.Next()
	for first := l; more; more = l.Next() {
		if len(below) == 0 {
			first = l
		}
		if o.Labelled && (end == Marked || len(below) > 0 && len(l.Text) > 0) {
			break
		}
		if string(l.Text) == "*" {
			err := l.Errorf("without offsets, a * does not say how many rows it stands for")
			return nil, hint.With(err, "give od the -v flag")
		}
		if IsOmission(l.Text) && ShowsBytes(l.Text) {
			return nil, l.Errorf("it leaves out bytes in its middle")
		}
		if !below.add(l.Text) {
			return nil, first.Errorf("%s is not written as the bytes before it are", Quote(first.Text))
		}
	}
	return below, nil
}

// statedEnd lets the margins mark an end with the number of bytes, or say that there are more.
func statedEnd(end End, size int, above, below margin) End {
	if len(below) > 0 && IsOmission(below[0]) {
		return Cut
	}
	for _, line := range slices.Concat(above, below) {
		for _, match := range stated().FindAllSubmatch(line, -1) {
			n, _ := strconv.Atoi(string(match[1]) + string(match[2]))
			if n == size {
				return Marked
			}
			if n > size {
				end = Cut
			}
		}
	}
	return end
}

// Around is the text beside a value, which may as well be the rest of an ordinary file, such as a C header.
type Around struct {
	// spelling is the start of the value.
	spelling      string
	title, beside string
}

var (
	label     = lazy.Regexp(`^[\w$ ]{1,24}[:=]`)
	arrayName = lazy.Regexp(`unsigned char (\w+)\[\] =`)
	anyWord   = lazy.Regexp(`\w`)
)

// aroundOf leaves out what differs between two pastes of the same bytes: a log's lines, a label, and the name
// that xxd -i gives its array and then its length.
func aroundOf(value []byte, above margin, lead []byte, below margin) Around {
	join := func(lines margin) []byte {
		return bytes.Join(slices.DeleteFunc(slices.Clone(lines), logLine().Match), []byte("\n"))
	}
	title, beside := join(above), join(slices.Concat(margin{label().ReplaceAll(lead, nil)}, below))
	if logLine().Match(lead) {
		beside = nil
	}
	name := arrayName().FindSubmatch(title)
	if name != nil && bytes.Contains(beside, slices.Concat(name[1], []byte("_len"))) {
		frame := regexp.MustCompile(`unsigned (char|int) ` + string(name[1]) + `(\[\]|_len) = `)
		title, beside = frame.ReplaceAll(title, nil), frame.ReplaceAll(beside, nil)
	}
	return Around{string(value[:min(len(value), 32)]), string(title), string(beside)}
}

func (a Around) size() int { return len(a.title) + len(a.beside) }

// Differs says that two texts spell their value alike, and have different words around it.
func (a Around) Differs(b Around) bool {
	hasWords := anyWord().MatchString(a.title+a.beside) && anyWord().MatchString(b.title+b.beside)
	return a.spelling == b.spelling && hasWords &&
		(a.beside != b.beside || a.title != b.title && a.title != "" && b.title != "")
}
