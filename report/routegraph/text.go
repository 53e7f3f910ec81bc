package routegraph

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"
)

// Line is one line of a drawing.
type Line struct {
	Text    string
	Suspect bool
}

// Text draws the graph as a table with a link on each line. A hop that several
// links leave or enter is written once, and joined to them all.
func (g *Graph) Text() []Line {
	const firstCount = 4
	table, suspects := [][]string{{"hop", "from", "", "to", "bad", "clean", "undamaged", ""}}, []bool{false}
	for _, hop := range g.Hops {
		for i, link := range hop.Links {
			from, joint, to := hop.drawn(i)
			number, verdict := "", ""
			if i == 0 {
				number = strconv.Itoa(hop.Number)
			}
			if link.Suspect {
				verdict = "<- suspect"
			} else if link.Within {
				verdict = "<- not cleared"
			}
			table = append(table, []string{
				number, from, joint, to,
				strconv.Itoa(link.Bad), strconv.Itoa(link.Clean), strconv.Itoa(link.Undamaged), verdict,
			})
			suspects = append(suspects, link.Suspect)
		}
		if hop.Omitted > 0 {
			table = append(table, []string{"", "", "", fmt.Sprintf("and %d more", hop.Omitted)})
			suspects = append(suspects, false)
		}
	}
	widths := make([]int, len(table[0]))
	for _, row := range table {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	unsure := g.any(func(l Link) bool { return l.Undamaged > 0 })
	lines := make([]Line, len(table))
	for n, row := range table {
		var cells []string
		for i, cell := range row {
			switch pad := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)); {
			case i == firstCount+2 && !unsure:
			case i <= 1 || i >= firstCount && i <= firstCount+2:
				cells = append(cells, " "+pad+cell)
			default:
				cells = append(cells, cell+pad)
			}
		}
		lines[n] = Line{strings.TrimRight(strings.Join(cells, " "), " "), suspects[n]}
	}
	return lines
}

// drawn returns the cells of one link, leaving out an end that the line above has.
func (h *Hop) drawn(i int) (from, joint, to string) {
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
