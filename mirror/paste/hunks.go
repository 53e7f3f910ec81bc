package paste

import (
	"bytes"
	"strconv"
	"strings"

	"wireproof/internal/lazy"
	"wireproof/mirror/paste/notation"
)

// hunk is one part of a diff, as the lines of either side.
type hunk [2]struct {
	text []byte
	// from is the number that the first line had in its file, and want the count in the header. Both may be 0.
	from, want, lines int
}

// hunks are the lines of a diff, sorted by side.
type hunks struct {
	all []hunk
	// line is where they begin.
	line int
	// markers begin the lines of the original and of the changed side. Other lines are of both.
	markers string
	headed  bool
	// format is that of the dumps, where their sides no longer show it.
	format Format
}

var (
	unifiedHeader = lazy.Regexp(`^@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@`)
	normalHeader  = lazy.Regexp(`^(\d{1,9})(?:,(\d{1,9}))?[acdACD](\d{1,9})(?:,(\d{1,9}))?$`)
	// changedLine begins a diff that was pasted without its headers.
	changedLine = lazy.Regexp(`^[-+<] ?\s*(?:0x)?[[:xdigit:]]+\b|^\+ actual - expected`)
)

// parseHeader reads the line that opens a hunk of a unified or a normal diff. It has no markers if it is none.
func parseHeader(line []byte) (h hunk, markers string) {
	var match [][]byte
	if bytes.HasPrefix(line, []byte("@@")) {
		match, markers = unifiedHeader().FindSubmatch(line), "-+"
	} else if len(line) <= 40 && notation.HexRun(line) > 0 {
		match, markers = normalHeader().FindSubmatch(line), "<>"
	}
	if match == nil {
		return h, ""
	}
	for i := range h {
		s := &h[i]
		s.from, _ = strconv.Atoi(string(match[1+2*i]))
		second, err := strconv.Atoi(string(match[2+2*i]))
		switch {
		case markers == "<>" && bytes.ContainsAny(line, []string{"aA", "dD"}[i]):
		case err != nil:
			s.want = 1
		case markers == "<>":
			s.want = second - s.from + 1
		default:
			s.want = second
		}
		if s.want == 0 {
			s.from++ // an empty side names the line before it
		}
	}
	return h, markers
}

func readHunks(text []byte) (r hunks) {
	l, headed := findLine(text, nearStart, func(line []byte) bool {
		_, markers := parseHeader(line)
		return markers != ""
	})
	if !headed {
		for l = (notation.Lines{Rest: text}); l.Next() && !changedLine().Match(l.Text[:min(len(l.Text), 64)]); {
			if l.Number > nearStart {
				return r
			}
		}
		if r.markers = "-+"; len(l.Text) == 0 {
			return r
		} else if l.Text[0] == '<' {
			r.markers = "<>"
		}
		r.all = []hunk{{}}
	}
	r.line, r.headed = l.Number, headed
	indent := func() int { return len(l.Raw) - len(notation.SkipSpace(l.Raw)) }
	for more, margin := true, indent(); more; more = l.Next() {
		if h, markers := parseHeader(l.Text); markers != "" && headed {
			r.all, r.markers = append(r.all, h), markers
		} else {
			r.add(l.Text, headed && l.Prefix == 0 && indent() > margin && r.markers == "-+")
		}
	}
	return r
}

// add takes a line. One that is indented further than the header is common to both sides, whatever it begins with.
func (r *hunks) add(line []byte, indented bool) {
	h, side := &r.all[len(r.all)-1], strings.IndexByte(r.markers, line[0])
	if bytes.HasPrefix(line, []byte(`\ `)) || string(line) == "---" || r.headed && !h.isCut() {
		return
	}
	if side >= 0 && !indented {
		line = line[1:]
	} else if side = -1; r.markers == "<>" {
		return
	}
	for i := range h {
		if side < 0 || side == i {
			h[i].text = append(append(h[i].text, line...), '\n')
			h[i].lines++
		}
	}
}

// isCut says that a hunk has fewer lines than its header says.
func (h *hunk) isCut() bool { return h[0].lines < h[0].want || h[1].lines < h[1].want }

// joined returns the lines of each side, with a mark after each hunk.
func (r *hunks) joined(mark string) (texts [2][]byte) {
	for _, h := range r.all {
		for i := range texts {
			texts[i] = append(append(texts[i], h[i].text...), mark...)
		}
	}
	return texts
}

// splitColumns splits a line of diff -y between two dumps, where the row's offset stands a second time.
func splitColumns(line []byte) (left, right []byte, ok bool) {
	offset, _ := notation.Field(line)
	at := len(offset) + bytes.Index(line[len(offset):], offset)
	if notation.HexRun(offset) < 4 || at <= len(offset) || !bytes.ContainsAny(line[at-1:at], " \t") {
		return nil, nil, false
	}
	return withoutGutter(bytes.TrimSpace(line[:at]), "|"), line[at:], true
}

func withoutGutter(text []byte, mark string) []byte {
	if rest, ok := bytes.CutSuffix(text, []byte(mark)); ok && len(bytes.TrimSpace(rest)) < len(rest) {
		return bytes.TrimSpace(rest)
	}
	return text
}

// withoutColumn drops xxd's column of text, which diff -y cuts at its usual width.
func withoutColumn(row []byte) []byte {
	if isXXD(row) {
		row, _, _ = bytes.Cut(row, []byte("  "))
	}
	return row
}

func isXXD(row []byte) bool {
	return len(row) > 14 && row[8] == ':' && row[14] == ' ' && notation.IsHex(row[10:14])
}

// readColumns reads the output of diff -y as one hunk, of which equal lines may be left out.
func readColumns(text []byte) hunks {
	l, ok := findLine(text, maxTitle, func(line []byte) bool {
		left, right, ok := splitColumns(line)
		return ok && notation.IsRow(withoutColumn(left)) && notation.IsRow(withoutColumn(right))
	})
	if !ok {
		return hunks{}
	}
	r := hunks{all: []hunk{{}}, line: l.Number}
	if isXXD(l.Text) {
		r.format = notation.XXD
	}
	for more, starred := true, true; more; more = l.Next() {
		left, right, both := splitColumns(l.Text)
		switch first, rest := notation.Field(l.Text); {
		case both:
		case string(first) == ">":
			right = rest
		case len(withoutGutter(l.Text, "<")) < len(l.Text):
			left = withoutGutter(l.Text, "<")
		default: // a * or the final offsets, or else what then fails to read
			left, right = first, bytes.TrimLeft(rest, "| \t")
		}
		for i, side := range [2][]byte{left, right} {
			s := &r.all[0][i]
			if both && !starred { // an offset that jumps is then no error
				s.text = append(s.text, "...\n"...)
			}
			s.text = append(append(s.text, withoutColumn(side)...), '\n')
		}
		starred = string(left) == "*" || string(right) == "*"
	}
	return r
}
