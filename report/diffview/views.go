// Package diffview shows a diagnosis as blocks of a document, from the event alone.
package diffview

import (
	"fmt"
	"io"
	"slices"

	"wireproof/internal/event"
	"wireproof/report/doc"
)

// Diff is the whole view of a comparison.
func Diff(d *event.Diff) []doc.Block { return diffView(d, "d") }

func diffView(d *event.Diff, id string) []doc.Block {
	return slices.Concat(findings(d),
		[]doc.Block{doc.Gap{}, evidence(d), doc.Gap{}, Clues(&d.Diagnosis), doc.Gap{}},
		values(d.Values), []doc.Block{doc.Gap{}, Bytes(&d.Diagnosis, id)})
}

// findings gives the rule, if there is one, and a sentence for each other finding, numbered if there are several.
func findings(d *event.Diff) (blocks []doc.Block) {
	own := d.OwnFindings()
	switch {
	case len(d.Findings) == 0 || d.Rule == nil && len(own) == 1:
		return []doc.Block{strong(headline(d))}
	case d.Rule != nil:
		blocks = []doc.Block{strong(d.Rule.Text), doc.Paragraph{Text: ruleScope(len(own))}}
	}
	list := doc.List{Tone: doc.Strong, Numbered: len(own) > 1}
	for _, f := range own[:min(len(own), listed)] {
		list.Items = append(list.Items, FindingText(f))
	}
	blocks = append(blocks, list)
	if more := len(own) - listed; more > 0 {
		blocks = append(blocks, doc.Paragraph{Text: fmt.Sprintf("and %d more, which --json lists", more)})
	}
	return blocks
}

// Clues lists what hints at the cause.
func Clues(d *event.Diagnosis) doc.Block {
	var list doc.List
	for _, clue := range d.Clues {
		list.Items = append(list.Items, clueText(d, clue))
	}
	return list
}

// Bytes shows both halves side by side, and on a page a map of the damage. The id begins the figure's
// anchors, and must be unique on its page.
func Bytes(d *event.Diagnosis, id string) doc.Block {
	return doc.Figure{
		Text: []doc.Block{doc.Drawing(func(style doc.Style) [][]doc.Span { return hexLines(d, style) })},
		HTML: func(w io.Writer) error { return writeBytes(w, d, id) }, CSS: bytesCSS,
	}
}

func values(v *event.Values) []doc.Block {
	if v == nil {
		return nil
	}
	var examples doc.Fields
	for _, value := range v.Examples {
		examples = append(examples, doc.Field{
			Label: fmt.Sprintf("%08x", value.Offset),
			Value: fmt.Sprintf("%s became %s (%s)", value.Old, value.New, valueSort(value)),
		})
	}
	if more := v.Changed - int64(len(examples)); more > 0 && len(examples) > 0 {
		examples = append(examples, doc.Field{Value: fmt.Sprintf("and %d more", more)})
	}
	return []doc.Block{strong(valuesText(v)), examples}
}

// Brief is one sentence on a comparison, for the many that are like an earlier one.
func Brief(d *event.Diff) doc.Block {
	text := headline(d)
	if len(d.Inputs) > 0 {
		text = packetNames(d) + ": " + text
	}
	if d.Values != nil {
		text += ". " + valuesText(d.Values)
	}
	return doc.List{Items: []string{text}}
}

// Groups says how many comparisons show each sort of damage.
func Groups(g *event.Groups) (blocks []doc.Block) {
	for _, group := range g.Groups {
		var recurring doc.List
		for _, r := range group.Recurring {
			text := r.Text
			if len(r.Bytes) > 0 {
				text += fmt.Sprintf(": % x", []byte(r.Bytes))
			}
			recurring.Items = append(recurring.Items, text)
		}
		text := fmt.Sprintf("%d of %d: %s", group.Count, g.Total, group.Text)
		blocks = append(blocks, strong(text), recurring)
	}
	return blocks
}

// Verdict is the end of a run in one sentence.
func Verdict(s *event.Summary) doc.Block {
	return strong(verdictText(s))
}

func strong(text string) doc.Block { return doc.Paragraph{Text: text, Tone: doc.Strong} }
