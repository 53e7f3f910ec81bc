package diffview

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"wireproof/internal/event"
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

// Hex writes both halves side by side. Without colour, carets point at the damage.
func (t Text) Hex(w io.Writer, d *event.Diagnosis) {
	g := gridFor(d, t.Width)
	rows := rowsOf(d, g.bytes)
	if len(rows) == 0 {
		return
	}
	fmt.Fprintln(w, t.paint(bold, fmt.Sprintf("%-*s   changed", g.width(), "original")))
	for _, r := range rows {
		if r.fold != "" {
			fmt.Fprintln(w, t.paint(faint, "... "+r.fold+" ..."))
			continue
		}
		gutter := " | "
		if r.finding > 0 {
			gutter = " ! "
		}
		fmt.Fprintln(w, strings.TrimRight(t.side(r.sides[0], g)+gutter+t.side(r.sides[1], g), " "))
		if !t.Color && r.finding > 0 &&
			slices.ContainsFunc(r.sides[0].cells, func(c cell) bool { return c.state != blank && c.mark == "" }) {
			fmt.Fprintln(w, strings.TrimRight(carets(r.sides[0], g)+"   "+carets(r.sides[1], g), " "))
		}
	}
	if text := unshown(d); text != "" {
		fmt.Fprintln(w, t.paint(faint, "... "+text+" ..."))
	}
}

func (t Text) side(s side, g grid) string {
	offset := strings.Repeat(" ", g.digits)
	if s.bytes > 0 {
		offset = t.paint(faint, fmt.Sprintf("%0*x", g.digits, s.offset))
	}
	text := offset + columns(s.cells, func(c cell) string { return t.paint(c.mark.colour(), c.hex()) })
	if !g.chars {
		return text
	}
	text += "  |"
	for _, c := range s.cells {
		text += t.paint(c.mark.colour(), c.char())
	}
	return text + "|"
}

func carets(s side, g grid) string {
	text := columns(s.cells, func(c cell) string {
		if c.mark == "" || c.state == absent {
			return "  "
		}
		return "^^"
	})
	return fmt.Sprintf("%*s%-*s", g.digits, "", g.width()-g.digits, text)
}

// columns spaces cells as hexdump -C does.
func columns(cells []cell, show func(cell) string) string {
	var text strings.Builder
	for i, c := range cells {
		if i%8 == 0 && len(cells) >= 8 {
			text.WriteByte(' ')
		}
		text.WriteString(" " + show(c))
	}
	return text.String()
}
