package doc

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"

	"wireproof/internal/printable"
)

// Style says what the place that text goes to can show.
type Style struct {
	// Width is in columns, and 80 if it is zero.
	Width    int
	Color    bool
	Terminal bool
}

// Text renders blocks for a terminal or a log.
func Text(style Style, blocks ...Block) string {
	style.Width = cmp.Or(style.Width, 80)
	p := printer{style: style}
	p.blocks(blocks)
	return p.text.String()
}

// Line is text as both renderers show it, for a place that takes no blocks.
func Line(text string) string { return printable.Line(strings.ReplaceAll(text, noBreak, " ")) }

// Width is the number of columns that text takes.
func Width(text string) int { return uniseg.StringWidth(Line(text)) }

type printer struct {
	style Style
	text  strings.Builder
	// gap says that a blank line is due before the next line.
	gap bool
}

// Prose stays readable on a very narrow or very wide terminal.
const narrowestProse, widestProse = 30, 100

// colours are the parameters of a terminal's colour sequence.
var colours = map[Tone]string{Strong: "1", Quiet: "2", Good: "1;32", Doubtful: "1;33", Bad: "1;31", Marked: "1;7;36"}

func (p *printer) blocks(blocks []Block) {
	for _, block := range blocks {
		block.text(p)
	}
}

// line writes spans as one line.
func (p *printer) line(spans ...Span) {
	var line strings.Builder
	for _, span := range spans {
		text := Line(span.Text)
		if p.style.Color && span.Tone != Plain && text != "" {
			text = "\x1b[" + colours[span.Tone] + "m" + text + "\x1b[0m"
		}
		line.WriteString(text)
	}
	p.write(strings.TrimRight(line.String(), " "))
}

func (p *printer) write(line string) {
	if p.gap && p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
	p.gap = false
	p.text.WriteString(line + "\n")
}

// wrap puts lead before the first line, and indents the others as far. It breaks no word, which may be a path.
func (p *printer) wrap(lead string, span Span) {
	if span.Text == "" {
		return
	}
	indent := Width(lead)
	room := min(max(p.style.Width, narrowestProse), widestProse) - indent
	text := printable.Line(span.Text)
	if len(text) <= room { // JUnit may have a million such lines
		p.line(Span{Text: lead}, span)
		return
	}
	var words []string
	used := 0
	for word := range strings.SplitSeq(text, " ") {
		width := Width(word)
		if len(words) > 0 && used+width > room {
			p.line(Span{Text: lead}, Span{strings.Join(words, " "), span.Tone})
			lead, words, used = spaces(indent), nil, 0
		}
		words, used = append(words, word), used+width+1
	}
	p.line(Span{Text: lead}, Span{strings.Join(words, " "), span.Tone})
}

func spaces(n int) string { return strings.Repeat(" ", max(0, n)) }

func (Gap) text(p *printer) { p.gap = true }

func (t Title) text(p *printer) {
	p.gap = true
	p.wrap("", Span{t.Text, t.Tone})
}

func (h Heading) text(p *printer) { Title{Text: string(h) + ":", Tone: Strong}.text(p) }

func (s Section) text(p *printer) {
	Title{Text: s.Title.Text, Tone: s.Title.Tone}.text(p)
	p.blocks(s.Blocks)
}

func (g Paragraph) text(p *printer) { p.wrap("", Span(g)) }

func (q Quote) text(p *printer) {
	Heading(q.Caption).text(p)
	for i, lines := range q.shown().Paragraphs {
		if i > 0 {
			Gap{}.text(p)
		}
		for _, line := range lines {
			Paragraph{Text: line}.text(p)
		}
	}
}

func (c Command) text(p *printer) {
	if c != "" {
		p.write("  " + printable.Line(string(c)))
	}
}

func (l List) text(p *printer) {
	for i, item := range l.Items {
		lead := "- "
		if l.Numbered {
			lead = fmt.Sprintf("%*d. ", len(strconv.Itoa(len(l.Items))), i+1)
		}
		p.wrap(lead, Span{item, l.Tone})
	}
}

func (all Fields) text(p *printer) {
	fields, widest := all.shown(), 0
	for _, field := range fields {
		widest = max(widest, Width(field.Label))
	}
	for _, field := range fields {
		p.wrap("  "+field.Label+spaces(widest+2-Width(field.Label)), Span{Text: field.Value})
	}
}

func (t Table) text(p *printer) {
	if len(t.Rows) == 0 {
		return
	}
	rows := append([]Row{{}}, t.Rows...)
	for _, column := range t.Columns {
		rows[0].Cells = append(rows[0].Cells, Span{Text: column.Name})
	}
	widths := make([]int, len(t.Columns))
	for _, row := range rows {
		for i, cell := range row.Cells {
			widths[i] = max(widths[i], Width(cell.Text))
		}
	}
	for _, row := range rows {
		var line []Span
		for i, cell := range row.Cells {
			padding := Span{Text: spaces(widths[i] - Width(cell.Text))}
			if t.Columns[i].Right {
				line = append(line, Span{Text: "  "}, padding, cell)
			} else {
				line = append(line, Span{Text: "  "}, cell, padding)
			}
		}
		p.line(line...)
		p.wrap("      ", Span{Text: row.Note})
	}
}

func (f Figure) text(p *printer) { p.blocks(f.Text) }

func (draw Drawing) text(p *printer) {
	for _, line := range draw(p.style) {
		p.line(line...)
	}
}
