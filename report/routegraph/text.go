package routegraph

import (
	"fmt"
	"slices"
	"strconv"

	"wireproof/report/doc"
)

// table draws the graph with a link on each line. A hop that several links
// leave or enter is written once, and joined to them all.
func (g *Graph) table() []doc.Block {
	unsure := g.any(func(l Link) bool { return l.Undamaged > 0 })
	table := doc.Table{Columns: []doc.Column{
		{Name: "hop", Right: true}, {Name: "from", Right: true}, {}, {Name: "to"},
		{Name: "bad", Right: true}, {Name: "clean", Right: true},
	}}
	if unsure {
		table.Columns = append(table.Columns, doc.Column{Name: "undamaged", Right: true})
	}
	table.Columns = append(table.Columns, doc.Column{})
	for _, hop := range g.Hops {
		for i, link := range hop.Links {
			table.Rows = append(table.Rows, link.row(hop.drawn(i), unsure))
		}
		if hop.Omitted > 0 {
			table.Rows[len(table.Rows)-1].Note = fmt.Sprintf("and %d more", hop.Omitted)
		}
	}
	blocks := []doc.Block{table}
	for _, note := range g.notes() {
		blocks = append(blocks, doc.Paragraph{Text: note})
	}
	return blocks
}

// row adds the link's counts to the cells that draw it.
func (l *Link) row(cells []string, unsure bool) (row doc.Row) {
	cells = append(cells, strconv.Itoa(l.Bad), strconv.Itoa(l.Clean))
	if unsure {
		cells = append(cells, strconv.Itoa(l.Undamaged))
	}
	tone := doc.Plain
	if l.Suspect {
		cells, tone = append(cells, "<- suspect"), doc.Bad
	} else if l.Within {
		cells = append(cells, "<- not cleared")
	}
	for _, cell := range cells {
		row.Cells = append(row.Cells, doc.Span{Text: cell, Tone: tone})
	}
	return row
}

// drawn returns the hop's number and one link, leaving out what the line above has.
func (h *Hop) drawn(i int) []string {
	number := ""
	if i == 0 {
		number = strconv.Itoa(h.Number)
	}
	from, joint, to := h.joined(i)
	return []string{number, from, joint, to}
}

func (h *Hop) joined(i int) (from, joint, to string) {
	link := h.Links[i]
	same := func(j int) bool { return j >= 0 && j < len(h.Links) && h.Links[j].From == link.From }
	joins := len(h.Links) > 1 && !slices.ContainsFunc(h.Links, func(l Link) bool { return l.To != link.To })
	switch {
	case joins && i == 0:
		return link.From, "-+->", link.To
	case joins && i == len(h.Links)-1:
		return link.From, "-'", ""
	case joins:
		return link.From, "-+", ""
	case same(i-1) && same(i+1):
		return "", " +->", link.To
	case same(i - 1):
		return "", " `->", link.To
	case same(i + 1):
		return link.From, "-+->", link.To
	default:
		return link.From, "--->", link.To
	}
}
