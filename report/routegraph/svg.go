package routegraph

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"

	"wireproof/report/doc"
)

// The measures of the picture, in pixels.
const (
	letterWidth = 7
	padding     = 8
	boxHeight   = 22
	rowHeight   = 32
	linkWidth   = 84
	heading     = 24
)

var (
	//go:embed graph.html
	graphHTML string
	//go:embed graph.css
	graphCSS template.CSS

	layout = doc.Template(graphHTML)
)

type picture struct {
	Width, Height int
	Columns       []column
	Edges         []edge
	Notes         []string
	Unsure        bool
}

type column struct {
	Title            string
	X, Width, Centre int
	Boxes            []box
}

type box struct {
	Name, Class string
	// Y is the middle.
	Y, Top int
}

type edge struct {
	Link
	Path, Class string
	// X and Y place the counts.
	X, Y   int
	Anchor string
}

// writeSVG draws the graph from left to right, with a column for each hop.
func (g *Graph) writeSVG(w io.Writer) error {
	p := picture{Columns: g.columns(), Notes: g.notes(), Unsure: g.any(func(l Link) bool { return l.Undamaged > 0 })}
	p.arrange()
	for i, hop := range g.Hops {
		for _, link := range hop.Links {
			p.Edges = append(p.Edges, newEdge(link, &p.Columns[i], &p.Columns[i+1]))
		}
		if hop.Omitted > 0 {
			p.Notes = append(p.Notes, fmt.Sprintf("%d more links lead to hop %d.", hop.Omitted, hop.Number))
		}
	}
	return layout().Execute(w, p)
}

func (g *Graph) columns() []column {
	columns := make([]column, len(g.Hops)+1)
	columns[0].Title = "sender"
	for i, hop := range g.Hops {
		columns[i+1].Title = fmt.Sprint("hop ", hop.Number)
		for _, link := range hop.Links {
			columns[i].box(link.From)
			if b := columns[i+1].box(link.To); link.Suspect {
				b.Class = "suspect"
			} else if link.Within && b.Class == "" {
				b.Class = "within"
			}
		}
	}
	return columns
}

func (c *column) box(name string) *box {
	i := slices.IndexFunc(c.Boxes, func(b box) bool { return b.Name == name })
	if i < 0 {
		i, c.Boxes = len(c.Boxes), append(c.Boxes, box{Name: name})
	}
	return &c.Boxes[i]
}

func (p *picture) arrange() {
	rows := 0
	for _, c := range p.Columns {
		rows = max(rows, len(c.Boxes))
	}
	for i := range p.Columns {
		c := &p.Columns[i]
		slices.SortFunc(c.Boxes, func(a, b box) int { return compare(a.Name, b.Name) })
		letters := len(c.Title)
		for j := range c.Boxes {
			b := &c.Boxes[j]
			b.Y = heading + (rows-len(c.Boxes)+2*j+1)*rowHeight/2
			b.Top, letters = b.Y-boxHeight/2, max(letters, len(b.Name))
		}
		c.X, c.Width = p.Width+1, letters*letterWidth+2*padding
		c.Centre, p.Width = c.X+c.Width/2, c.X+c.Width+linkWidth
	}
	p.Width, p.Height = p.Width-linkWidth+1, heading+rows*rowHeight
}

func newEdge(link Link, from, to *column) edge {
	x1, y1, x2, y2 := from.X+from.Width, from.box(link.From).Y, to.X, to.box(link.To).Y
	e := edge{Link: link, Class: "unsure"}
	// The counts sit on a level stretch, at the end where the links are apart.
	const level = 46
	if len(from.Boxes) > len(to.Boxes) {
		e.Path, e.X, e.Y, e.Anchor = fmt.Sprintf("M%d %dh%dL%d %d", x1, y1, level, x2, y2), x1+4, y1-4, "start"
	} else {
		e.Path, e.X, e.Y, e.Anchor = fmt.Sprintf("M%d %dL%d %dh%d", x1, y1, x2-level, y2, level), x2-4, y2-4, "end"
	}
	// Where links cross, each gets its own place along its line.
	if len(from.Boxes) > 1 && len(to.Boxes) > 1 && y1 != y2 {
		e.Path, e.X, e.Y, e.Anchor = fmt.Sprintf("M%d %dL%d %d", x1, y1, x2, y2), (2*x1+x2)/3, (2*y1+y2)/3, "middle"
	}
	switch {
	case link.Bad > 0 && link.Clean == 0:
		e.Class = "bad"
	case link.Bad > 0:
		e.Class = "mixed"
	case link.Clean > 0:
		e.Class = "clean"
	}
	return e
}
