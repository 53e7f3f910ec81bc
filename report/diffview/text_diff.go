package diffview

import (
	"fmt"
	"io"

	"wireproof/internal/event"
	"wireproof/internal/printable"
)

// Diff writes the whole report on a comparison.
func (t Text) Diff(w io.Writer, d *event.Diff) {
	t.Findings(w, &d.Diagnosis)
	if len(d.Findings) == 0 {
		t.paragraph(w, "", headline(d), bold)
	}
	section(w, func(w io.Writer) {
		for _, fact := range evidence(d) {
			t.paragraph(w, fmt.Sprintf("%-9s ", printable.Line(fact.Name)+":"), fact.Value, "")
		}
	})
	section(w, func(w io.Writer) { t.Clues(w, &d.Diagnosis) })
	section(w, func(w io.Writer) { t.values(w, d.Values) })
	section(w, func(w io.Writer) { t.Hex(w, &d.Diagnosis) })
}

// Brief writes one sentence on a comparison, for the many that are like an earlier one.
func (t Text) Brief(w io.Writer, d *event.Diff) {
	text := headline(d)
	if len(d.Inputs) > 0 {
		text = packetNames(d) + ": " + text
	}
	t.paragraph(w, "* ", text, "")
	if d.Values != nil {
		t.paragraph(w, "  ", valuesText(d.Values), "")
	}
}

func (t Text) values(w io.Writer, v *event.Values) {
	if v == nil {
		return
	}
	t.paragraph(w, "", valuesText(v), bold)
	width := 0
	for _, value := range v.Examples {
		width = max(width, len(value.Old))
	}
	for _, value := range v.Examples {
		text := fmt.Sprintf("%*s became %s (%s)", width, value.Old, value.New, valueSort(value))
		t.paragraph(w, fmt.Sprintf("  %08x  ", value.Offset), text, "")
	}
	if more := v.Changed - int64(len(v.Examples)); more > 0 {
		fmt.Fprintf(w, "  and %d more\n", more)
	}
}

// Groups writes how many comparisons show each sort of damage.
func (t Text) Groups(w io.Writer, g *event.Groups) {
	for _, group := range g.Groups {
		t.paragraph(w, fmt.Sprintf("%d of %d: ", group.Count, g.Total), group.Text, bold)
		for _, r := range group.Recurring {
			text := r.Text
			if len(r.Bytes) > 0 {
				text += fmt.Sprintf(": % x", []byte(r.Bytes))
			}
			t.paragraph(w, "  - ", text, "")
		}
	}
}

// Verdict writes the end of a run in one sentence.
func (t Text) Verdict(w io.Writer, s *event.Summary) { t.paragraph(w, "", verdictText(s), bold) }

// Sentence writes text, wrapped.
func (t Text) Sentence(w io.Writer, text string) { t.paragraph(w, "", text, "") }
