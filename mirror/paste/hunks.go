package paste

import (
	"bytes"
	"strconv"
	"strings"

	"wireproof/mirror/paste/lines"
	"wireproof/mirror/paste/notation"
)

// hunk is one part of a diff, as the lines of either side.
type hunk struct {
	line  int
	sides [2]hunkSide
}

type hunkSide struct {
	// text has the side's lines, and from is the number that the first had in its file, or 0 if unknown.
	text        []byte
	from        int
	lines, want int
}

var hunkHeader = lines.Pattern(`(?i)^(?:@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@.*|` +
	`(\d{1,9})(?:,(\d{1,9}))?([acd])(\d{1,9})(?:,(\d{1,9}))?)$`)

// parseHeader reads the line that opens a hunk of a unified or a normal diff.
func parseHeader(text []byte) (h hunk, unified, ok bool) {
	if len(text) == 0 || len(text) > 200 || text[0] != '@' && (text[0] < '0' || text[0] > '9' || len(text) > 40) {
		return h, false, false
	}
	match := hunkHeader().FindSubmatch(text)
	if match == nil {
		return h, false, false
	}
	number := func(group, otherwise int) int {
		if n, err := strconv.Atoi(string(match[group])); err == nil {
			return n
		}
		return otherwise
	}
	unified = match[1] != nil
	for i := range h.sides {
		s := &h.sides[i]
		s.from, s.want = number(1+2*i, 0), number(2+2*i, 1)
		if !unified {
			s.from = number(5+3*i, 0)
			s.want = number(6+3*i, s.from) - s.from + 1
		}
		if !unified && match[7][0]|0x20 == "ad"[i] {
			s.want = 0
		}
		if s.want == 0 {
			s.from++ // an empty side names the line before it
		}
	}
	return h, unified, true
}

func isHeader(text []byte) bool {
	_, _, ok := parseHeader(text)
	return ok
}

// isChangedLine recognises a line of a diff that was pasted without its headers.
func isChangedLine(text []byte) bool {
	if len(text) < 3 || bytes.IndexByte([]byte("-+<"), text[0]) < 0 || text[1] == text[0] {
		return false
	}
	return notation.MayHoldBytes(lines.SkipSpace(text[1:])) || bytes.HasPrefix(text, []byte("+ actual - expected"))
}

// hunkReader sorts the lines of a diff by side.
type hunkReader struct {
	hunks []hunk
	// markers begin the lines of the original and of the changed side. Other lines are of both.
	markers string
	headed  bool
}

func readHunks(text []byte) (r hunkReader) {
	var prefix lines.Prefix
	for _, line := range notation.Head(text) {
		prefix, r.headed = lines.FindPrefix(line.Text, isHeader)
		if r.headed {
			break
		}
	}
	markerIndent := leastMarkerIndent(text)
	for l := lines.Of(text); l.Next(); {
		line := prefix.Strip(l.Text)
		h, unified, opens := parseHeader(line)
		switch {
		case len(line) == 0:
		case opens && r.headed:
			h.line, r.markers = l.Number, markersOf(unified)
			r.hunks = append(r.hunks, h)
		case !r.headed && len(r.hunks) == 0 && isChangedLine(line):
			r.markers = markersOf(line[0] != '<')
			r.hunks = append(r.hunks, hunk{line: l.Number})
			r.add(line, false)
		case len(r.hunks) > 0:
			r.add(line, r.headed && prefix == 0 && l.Indent() > markerIndent)
		}
	}
	return r
}

func markersOf(unified bool) string {
	if unified {
		return "-+"
	}
	return "<>"
}

// leastMarkerIndent finds the column of a diff's markers. A line that is indented further is common to both sides.
func leastMarkerIndent(text []byte) int {
	least := len(text)
	for l := lines.Of(text[:min(len(text), notation.HeadSize)]); l.Next(); {
		if strings.IndexByte("-+<>", l.Text[0]) >= 0 && !bytes.HasPrefix(l.Text, []byte("---")) {
			least = min(least, l.Indent())
		}
	}
	return least
}

func (r *hunkReader) add(line []byte, indented bool) {
	h := &r.hunks[len(r.hunks)-1]
	side := bytes.IndexByte([]byte(r.markers), line[0])
	switch {
	case bytes.HasPrefix(line, []byte(`\ `)) || string(line) == "---":
	case r.headed && h.sides[0].lines >= h.sides[0].want && h.sides[1].lines >= h.sides[1].want:
	case side >= 0 && (!indented || r.markers == "<>"):
		h.sides[side].add(line[1:])
	case r.markers == "-+":
		h.sides[0].add(line)
		h.sides[1].add(line)
	}
}

func (s *hunkSide) add(line []byte) {
	s.text, s.lines = append(lines.Append(s.text, line), '\n'), s.lines+1
}

// isCut says that a hunk has fewer lines than its header says.
func (h *hunk) isCut() bool {
	return h.sides[0].lines < h.sides[0].want || h.sides[1].lines < h.sides[1].want
}
