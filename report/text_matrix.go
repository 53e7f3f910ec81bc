package report

import (
	"strconv"
	"strings"

	"wireproof/internal/event"
)

const (
	maxLabel  = 24
	cellWidth = 3
)

func (p *printer) matrix(s *event.Summary) {
	m := newMatrix(s, (p.width()-maxLabel-6)/cellWidth)
	if len(m.nodes) == 0 {
		return
	}
	labels, widest := m.labels(), 0
	for i := range labels {
		labels[i] = shortened(labels[i], maxLabel)
		widest = max(widest, columns(labels[i]))
	}
	number := func(i int) string {
		if i == len(m.nodes) {
			return "*"
		}
		return strconv.Itoa(i + 1)
	}
	p.heading("Each row sent to each column:")
	head := strings.Repeat(" ", 5+widest)
	for i := range labels {
		head += rightAligned(number(i), cellWidth)
	}
	p.line(head)
	for i, row := range m.cells {
		line := rightAligned(number(i), 4) + " " + padded(labels[i], widest)
		for _, c := range row {
			line += strings.Repeat(" ", cellWidth-1) + p.mark(c.Verdict)
		}
		p.line(line)
	}
	p.line("  " + p.mark(event.Intact) + " intact   " + p.mark(event.Corrupt) + " corrupt   " +
		p.mark(event.Incomplete) + " incomplete   blank: no result")
	if m.others > 0 {
		p.line("  * shows the worst of the other nodes' pairs")
	}
}

func (p *printer) mark(v event.Verdict) string {
	switch v {
	case "":
		return " "
	case event.Intact:
		return p.paint(green, ".")
	case event.Corrupt:
		return p.paint(red, "X")
	default:
		return p.paint(yellow, "?")
	}
}
