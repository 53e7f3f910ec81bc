package report

import (
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
)

// triageView shows the baseline, the overlays and the runs that narrowed them down, and then the notes.
func triageView(t *event.Triage, d detail) (blocks []doc.Block) {
	var baseline []event.Overlay
	if b := t.Baseline; b != nil {
		baseline = append(baseline, event.Overlay{
			Name: "baseline", Flags: b.Flags, Outcome: event.Reproduces,
			BytesVerified: b.BytesVerified, Mismatches: b.Mismatches,
		})
	}
	if runs := slices.Concat(baseline, t.Overlays, t.Steps); len(runs) > 0 {
		blocks = append(blocks, doc.Heading("Triage, with one thing changed at a time"), overlayTable(runs, d))
	}
	for _, note := range t.Notes {
		text, command, _ := strings.Cut(note, "\n")
		blocks = append(blocks, doc.Gap{}, doc.Paragraph{Text: text}, doc.Command(command))
	}
	return blocks
}

func overlayTable(overlays []event.Overlay, d detail) doc.Table {
	tones := map[event.Outcome]doc.Tone{
		event.Reproduces: doc.Bad, event.Clears: doc.Good, event.Inconclusive: doc.Doubtful,
	}
	table := doc.Table{Columns: []doc.Column{
		{Name: "overlay"}, {Name: "plugin"}, {Name: "outcome"},
		{Name: "verified", Right: true}, {Name: "mismatches", Right: true},
	}}
	for _, o := range overlays {
		row := doc.Row{Note: o.Reason, Cells: []doc.Span{
			{Text: o.Name}, {Text: o.Plugin}, {Text: string(o.Outcome), Tone: tones[o.Outcome]},
			{Text: phrase.Size(o.BytesVerified)}, {Text: phrase.Grouped(o.Mismatches)},
		}}
		if d.routine {
			row.Note = phrase.Joined(o.Flags, o.Reason)
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func triageConclusion(t *event.Triage) []doc.Block {
	avoid := phrase.Known("Settings that avoid it: %s", strings.Join(lines(t.Avoid, len(t.Avoid), doc.Unbroken), "; "))
	blocks := []doc.Block{conclusionView(t.Conclusion), doc.Paragraph{Text: avoid}}
	return append(blocks, stepsView(step{"The shortest line that reproduces the fault:", t.Reproduce})...)
}
