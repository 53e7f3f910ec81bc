package diffview

import (
	"fmt"
	"io"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/facts"
	"wireproof/report/doc"
)

// A page shows the first few comparisons, and after those only new sorts of damage.
const (
	alwaysShown = 10
	mostShown   = 40
)

// Page collects comparisons for one self-contained HTML page.
type Page struct {
	// ShowForeign keeps the bytes that Redact leaves out of wireproof's own dumps.
	ShowForeign bool
	Groups      *event.Groups
	diffs       []*event.Diff
	omitted     int
	verdicts    []doc.Block
}

// Add takes a comparison, and whether it is the first of its group.
func (p *Page) Add(d *event.Diff, first bool) {
	if len(p.diffs) < alwaysShown || first && len(p.diffs) < mostShown {
		p.diffs = append(p.diffs, d)
	} else {
		p.omitted++
	}
}

// AddVerdict takes the end of a run.
func (p *Page) AddVerdict(s *event.Summary) { p.AddReason(verdictText(s)) }

// AddReason explains a verdict that no run gave.
func (p *Page) AddReason(reason string) { p.verdicts = append(p.verdicts, doc.Paragraph{Text: reason}) }

// Write renders the page.
func (p *Page) Write(w io.Writer, verdict event.Verdict) error {
	title := doc.Title{Text: "No verdict", Tone: doc.Doubtful, Caption: "wireproof diff"}
	switch verdict {
	case event.Corrupt:
		title.Text, title.Tone = "The bytes changed", doc.Bad
	case event.Intact:
		title.Text, title.Tone = "No difference", doc.Good
	}
	blocks := []doc.Block{title}
	injected := func(d *event.Diff) bool { return d.Mismatch != nil && d.Mismatch.Injected != "" }
	if slices.ContainsFunc(p.diffs, injected) {
		blocks = append(blocks, strong("wireproof itself injected damage that is shown here."))
	}
	blocks = append(blocks, p.verdicts...)
	if p.Groups != nil {
		blocks = append(blocks, Groups(withoutBytes(p.Groups))...)
	}
	for i, d := range p.diffs {
		blocks = append(blocks, p.comparison(d, fmt.Sprint("d", i+1))...)
	}
	if p.omitted > 0 {
		text := fmt.Sprintf("%d more are counted above and not shown.", p.omitted)
		blocks = append(blocks, doc.Paragraph{Text: text, Tone: doc.Quiet})
	}
	return doc.HTML(w, "wireproof diff: "+title.Text, blocks...)
}

// comparison adds a heading to the view of d, and what a vendor asks about a mismatch's hosts.
func (p *Page) comparison(d *event.Diff, id string) []doc.Block {
	if !p.ShowForeign {
		d = redactDiff(d)
	}
	blocks := diffView(d, id)
	if m := d.Mismatch; m != nil {
		heading := doc.Heading(m.Sender.Name + " -> " + m.Receiver.Name + ", " + facts.Position(m))
		return slices.Concat([]doc.Block{heading}, blocks, []doc.Block{Fields(facts.Surroundings(m))})
	} else if p.Groups != nil && len(d.Inputs) > 0 {
		return append([]doc.Block{doc.Heading(packetNames(d))}, blocks...)
	}
	return blocks
}
