package report

import (
	"bytes"
	"cmp"
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/printable"
)

// Style says what the place that text goes to can show.
type Style struct {
	Width    int
	Color    bool
	Terminal bool
}

// A paint is the parameter of a terminal's colour sequence.
type paint string

const (
	plain  paint = ""
	bold   paint = "1"
	red    paint = "1;31"
	green  paint = "1;32"
	yellow paint = "1;33"
)

func paintOf(v event.Verdict) paint {
	switch v {
	case event.Intact:
		return green
	case event.Corrupt:
		return red
	default:
		return yellow
	}
}

// nbsp is a no-break space. It prints as a plain one.
const nbsp = "\u00a0"

// Row is a labelled value.
type Row struct{ Label, Value string }

// printer lays out text for one write. All that it is given is made printable.
type printer struct {
	style Style
	text  bytes.Buffer
}

// width keeps prose readable on a very wide or very narrow terminal.
func (p *printer) width() int { return min(max(cmp.Or(p.style.Width, 80), 40), 100) }

func (p *printer) flush(w io.Writer) {
	if p.text.Len() > 0 {
		_, _ = p.text.WriteTo(w)
	}
}

func (p *printer) paint(colour paint, text string) string {
	if !p.style.Color || colour == plain {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}

// gap ends a paragraph.
func (p *printer) gap() {
	if p.text.Len() > 0 && !bytes.HasSuffix(p.text.Bytes(), []byte("\n\n")) {
		p.text.WriteByte('\n')
	}
}

// line adds text that is printable already.
func (p *printer) line(text string) {
	p.text.WriteString(strings.TrimRight(strings.ReplaceAll(text, nbsp, " "), " ") + "\n")
}

// command is never wrapped, so that it can be pasted.
func (p *printer) command(text string) { p.line("  " + printable.Line(text)) }

func (p *printer) paragraph(text string) {
	p.gap()
	p.wrap("", plain, text)
}

func (p *printer) heading(text string) {
	p.gap()
	p.wrap("", bold, text)
}

// wrap puts lead before the first line, and indents the others as far.
func (p *printer) wrap(lead string, colour paint, text string) {
	indent := columns(lead)
	line, used := "", 0
	for word := range strings.SplitSeq(printable.Line(text), " ") {
		if used > 0 && indent+used+1+columns(word) > p.width() {
			p.line(lead + p.paint(colour, line))
			lead, line, used = strings.Repeat(" ", indent), "", 0
		}
		if used > 0 {
			word = " " + word
		}
		line, used = line+word, used+columns(word)
	}
	p.line(lead + p.paint(colour, line))
}

// rows aligns the values, and leaves out those that are empty.
func (p *printer) rows(rows []Row) {
	widest := 0
	for _, row := range rows {
		widest = max(widest, columns(row.Label))
	}
	for _, row := range rows {
		if row.Value != "" {
			p.wrap("  "+padded(printable.Line(row.Label), widest+2), plain, row.Value)
		}
	}
}

func (p *printer) bullets(items []string, limit int) {
	shown, more := some(items, limit)
	for _, item := range shown {
		p.wrap("  - ", plain, item)
	}
	if more > 0 {
		p.line("  and " + phrase.Grouped(more) + " more")
	}
}

func columns(text string) int { return uniseg.StringWidth(text) }

func padded(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-columns(text)))
}

func rightAligned(text string, width int) string {
	return strings.Repeat(" ", max(0, width-columns(text))) + text
}

// shortened cuts from the middle, since names in a cluster differ at either end.
func shortened(text string, limit int) string {
	runes := []rune(printable.Line(text))
	if len(runes) <= limit {
		return string(runes)
	}
	head := (limit - 2) / 2
	return string(runes[:head]) + ".." + string(runes[len(runes)-(limit-2-head):])
}

func (p *printer) lines() int { return bytes.Count(p.text.Bytes(), []byte("\n")) }
