package diffview

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"

	"wireproof/internal/event"
	"wireproof/report/doc"
)

var (
	//go:embed bytes.css
	bytesCSS template.CSS
	//go:embed bytes.html
	bytesHTML string

	bytesTemplate = doc.Template(bytesHTML)
)

// htmlBytes is what bytes.html shows.
type htmlBytes struct {
	ID       string
	Maps     []damageMap
	Rows     []htmlRow
	Unshown  string
	Withheld bool
}

type htmlRow struct {
	Fold    string
	Damaged bool
	Anchor  string
	Sides   [2]htmlSide
	// Link leads from one end of a move to the other.
	Link, LinkText string
}

type htmlSide struct {
	Offset     string
	Hex, Chars []htmlRun
}

// htmlRun is neighbouring cells of one class.
type htmlRun struct{ Class, Text string }

func writeBytes(w io.Writer, d *event.Diagnosis, id string) error {
	view := htmlBytes{ID: id, Unshown: unshown(d)}
	view.Maps = mapsOf(d, view.addRows(d))
	return bytesTemplate().ExecuteTemplate(w, "bytes", view)
}

// addRows lays out the hex, and returns the anchor of each finding that has some.
func (v *htmlBytes) addRows(d *event.Diagnosis) map[int]string {
	anchors, firstRow := map[int]string{}, map[int]int{}
	previous := 0
	for i, r := range rowsOf(d, 16) {
		out := htmlRow{Fold: r.fold, Damaged: r.finding > 0}
		for half, s := range r.sides {
			out.Sides[half] = v.side(s)
		}
		if f := findingOf(d, r.finding); f != nil && r.finding != previous {
			out.Anchor = fmt.Sprintf("%s-row%d", v.ID, i)
			if first, seen := firstRow[r.finding]; !seen {
				anchors[r.finding], firstRow[r.finding] = out.Anchor, i
			} else if markOf(f.Kind) == markMoved {
				v.Rows[first].Link, out.Link = out.Anchor, v.Rows[first].Anchor
				v.Rows[first].LinkText, out.LinkText = linkTexts(f)
			}
		}
		v.Rows, previous = append(v.Rows, out), r.finding
	}
	return anchors
}

// linkTexts labels the earlier and the later end of a move.
func linkTexts(f *event.Finding) (earlier, later string) {
	switch {
	case f.Kind == event.Swapped:
		return fmt.Sprintf("↓ with %#x", f.Offset+f.Distance), fmt.Sprintf("↑ with %#x", f.Offset)
	case f.Distance < 0:
		return fmt.Sprintf("↓ from %#x", f.Offset), fmt.Sprintf("↑ to %#x", f.ChangedOffset)
	}
	return fmt.Sprintf("↓ to %#x", f.ChangedOffset), fmt.Sprintf("↑ from %#x", f.Offset)
}

func (v *htmlBytes) side(s side) (out htmlSide) {
	if s.bytes > 0 {
		out.Offset = fmt.Sprintf("%08x", s.offset)
	}
	for i, c := range s.cells {
		class := string(c.mark)
		if c.state == absent {
			class = "absent"
		}
		gap := " "
		switch i {
		case 0:
			gap = ""
		case 8:
			gap = "  "
		}
		out.Hex, out.Chars = extend(out.Hex, class, gap, c.hex()), extend(out.Chars, class, "", c.char())
		v.Withheld = v.Withheld || c.state == withheld
	}
	return out
}

// extend adds text to the last run if it has the same class. The gap between two classes has none.
func extend(runs []htmlRun, class, gap, text string) []htmlRun {
	if last := len(runs) - 1; last >= 0 && runs[last].Class == class {
		runs[last].Text += gap + text
		return runs
	}
	return append(runs, htmlRun{Text: gap}, htmlRun{class, text})
}
