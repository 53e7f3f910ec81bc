package diffview

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"wireproof/internal/event"
	"wireproof/report/doc"
)

// grid is the shape of one side of a row.
type grid struct {
	digits, bytes int
	chars         bool
}

func (g grid) width() int {
	width := g.digits + 3*g.bytes + g.bytes/8
	if g.chars {
		width += g.bytes + 4
	}
	return width
}

// gridFor returns the fullest grid of which two fit side by side.
func gridFor(d *event.Diagnosis, width int) grid {
	digits := max(8, len(strconv.FormatInt(d.Start+max(d.OriginalBytes, d.ChangedBytes), 16)))
	for _, g := range []grid{{digits, 16, true}, {digits, 16, false}, {digits, 8, true}, {digits, 8, false}} {
		if 2*g.width()+3 <= width {
			return g
		}
	}
	return grid{digits, 4, false}
}

// hexLines puts both halves side by side. Without colour, carets point at the damage.
func hexLines(d *event.Diagnosis, style doc.Style) (lines [][]doc.Span) {
	g := gridFor(d, style.Width)
	rows := rowsOf(d, g.bytes)
	if len(rows) == 0 {
		return nil
	}
	fold := func(text string) []doc.Span { return []doc.Span{{Text: "... " + text + " ...", Tone: doc.Quiet}} }
	unmarked := func(c cell) bool { return c.state != blank && c.mark == "" }
	lines = append(lines, []doc.Span{{Text: fmt.Sprintf("%-*s   changed", g.width(), "original"), Tone: doc.Strong}})
	for _, r := range rows {
		if r.fold != "" {
			lines = append(lines, fold(r.fold))
			continue
		}
		gutter := " | "
		if r.finding > 0 {
			gutter = " ! "
		}
		lines = append(lines, slices.Concat(g.side(r.sides[0]), []doc.Span{{Text: gutter}}, g.side(r.sides[1])))
		if !style.Color && r.finding > 0 && slices.ContainsFunc(r.sides[0].cells, unmarked) {
			lines = append(lines, []doc.Span{{Text: g.carets(r.sides[0]) + "   " + g.carets(r.sides[1])}})
		}
	}
	if text := unshown(d); text != "" {
		lines = append(lines, fold(text))
	}
	return lines
}

var tones = map[mark]doc.Tone{markMoved: doc.Marked, markChanged: doc.Doubtful, markLost: doc.Bad, markGained: doc.Good}

func (g grid) side(s side) []doc.Span {
	spans := []doc.Span{{Text: strings.Repeat(" ", g.digits)}}
	if s.bytes > 0 {
		spans[0] = doc.Span{Text: fmt.Sprintf("%0*x", g.digits, s.offset), Tone: doc.Quiet}
	}
	for i, c := range s.cells {
		spans = append(spans, doc.Span{Text: g.spaceBefore(i)}, doc.Span{Text: c.hex(), Tone: tones[c.mark]})
	}
	if !g.chars {
		return spans
	}
	spans = append(spans, doc.Span{Text: "  |"})
	for _, c := range s.cells {
		spans = append(spans, doc.Span{Text: c.char(), Tone: tones[c.mark]})
	}
	return append(spans, doc.Span{Text: "|"})
}

func (g grid) carets(s side) string {
	var text strings.Builder
	for i, c := range s.cells {
		caret := "^^"
		if c.mark == "" || c.state == absent {
			caret = "  "
		}
		text.WriteString(g.spaceBefore(i) + caret)
	}
	return fmt.Sprintf("%*s%-*s", g.digits, "", g.width()-g.digits, &text)
}

// spaceBefore spaces a row's cells as hexdump -C does.
func (g grid) spaceBefore(column int) string {
	if column%8 == 0 && g.bytes >= 8 {
		return "  "
	}
	return " "
}
