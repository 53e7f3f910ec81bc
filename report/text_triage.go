package report

import (
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/printable"
)

func overlayCells(o *event.Overlay) []string {
	return []string{o.Name, o.Plugin, string(o.Outcome), phrase.Size(o.BytesVerified), phrase.Grouped(o.Mismatches)}
}

// triageRuns lists the baseline, the overlays, and the runs that narrowed them down.
func triageRuns(t *event.Triage) []event.Overlay {
	var baseline []event.Overlay
	if b := t.Baseline; b != nil {
		baseline = append(baseline, event.Overlay{
			Name: "baseline", Flags: b.Flags, Outcome: event.Reproduces,
			BytesVerified: b.BytesVerified, Mismatches: b.Mismatches,
		})
	}
	return slices.Concat(baseline, t.Overlays, t.Steps)
}

// triageRemarks says what to do about a triage's result.
func triageRemarks(t *event.Triage) []Remark {
	var all []Remark
	if t.Reproduce != "" {
		all = append(all, Remark{"The shortest line that reproduces the fault:", t.Reproduce})
	}
	if remark := triageLocateRemark(t); remark.Text != "" {
		all = append(all, remark)
	}
	if len(t.Avoid) > 0 {
		avoid := make([]string, len(t.Avoid))
		for i, flags := range t.Avoid {
			avoid[i] = unbroken(flags)
		}
		all = append(all, Remark{Text: "Settings that avoid it: " + strings.Join(avoid, "; ")})
	}
	for _, note := range t.Notes {
		// A note may end in a command, after a line break.
		text, command, _ := strings.Cut(note, "\n")
		all = append(all, Remark{text, strings.TrimSpace(command)})
	}
	return all
}

func (p *printer) triage(t *event.Triage) {
	p.triageTable(t)
	p.conclusion(t)
}

func (p *printer) triageTable(t *event.Triage) {
	if runs := triageRuns(t); len(runs) > 0 {
		p.heading("Triage, with one thing changed at a time:")
		p.overlays(runs)
	}
}

func (p *printer) conclusion(t *event.Triage) {
	p.heading("Conclusion: " + t.Conclusion)
	for _, remark := range triageRemarks(t) {
		p.remark(remark)
	}
}

func (p *printer) overlays(overlays []event.Overlay) {
	const firstNumber = 3
	table := [][]string{{"overlay", "plugin", "outcome", "verified", "mismatches"}}
	for i := range overlays {
		table = append(table, overlayCells(&overlays[i]))
	}
	widths := make([]int, len(table[0]))
	for _, row := range table {
		for i := range row {
			row[i] = printable.Line(row[i])
			widths[i] = max(widths[i], columns(row[i]))
		}
	}
	paints := map[string]paint{
		string(event.Reproduces): red, string(event.Clears): green, string(event.Inconclusive): yellow,
	}
	for n, row := range table {
		line := ""
		for i, text := range row {
			if i >= firstNumber {
				text = rightAligned(text, widths[i])
			}
			line += "  " + p.paint(paints[text], padded(text, widths[i]))
		}
		p.line(line)
		if n > 0 && overlays[n-1].Reason != "" {
			p.wrap("      ", plain, overlays[n-1].Reason)
		}
	}
}
