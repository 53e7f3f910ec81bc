package report

import (
	_ "embed"
	"html/template"
	"math"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
)

var (
	//go:embed figures.html
	figuresHTML string
	//go:embed figures.css
	figuresCSS template.CSS

	figures = doc.Template(figuresHTML)
)

const (
	maxHeatNodes = 128
	heatWidth    = 1000.0
	// roomyCell is the side from which a cell has room for a count.
	roomyCell = 22
)

// heatMap is the matrix in pixels. The cells start at 0,0, with the labels
// above and left of that.
type heatMap struct {
	Side, Half, Font     float64
	Left, Top            float64
	Width, Height, Whole float64
	Labels               []heatLabel
	Cells                []heatCell
	Folded               bool
}

type heatLabel struct {
	Text, Title string
	At          float64
	// Sends and Receives say on which axis the node is a suspect.
	Sends, Receives bool
}

type heatCell struct {
	X, Y, Heat  float64
	Verdict     event.Verdict
	Text, Title string
}

func (v result) heatMap() *heatMap {
	m := v.matrix(maxHeatNodes)
	count := float64(len(m.cells))
	h := &heatMap{Side: math.Floor(min(max(heatWidth/count, 9), 40)), Folded: m.others > 0}
	h.Half, h.Font, h.Whole = h.Side/2, min(13, h.Side-1), h.Side*count
	widest, suspects := 0, v.shownSuspects()
	for i, text := range m.labels {
		label := heatLabel{Text: shortened(text, 28), Title: text, At: (float64(i) + 0.5) * h.Side}
		if i < len(m.nodes) {
			is := func(node *event.Node) bool { return node != nil && *node == m.nodes[i] }
			label.Title = m.nodes[i].String()
			label.Sends = slices.ContainsFunc(suspects, func(s event.Suspect) bool { return is(s.Sender) })
			label.Receives = slices.ContainsFunc(suspects, func(s event.Suspect) bool { return is(s.Receiver) })
		}
		h.Labels, widest = append(h.Labels, label), max(widest, doc.Width(label.Text))
	}
	margin := 0.62*h.Font*float64(widest) + 34
	h.Left, h.Top, h.Width, h.Height = -margin, -margin, margin+h.Whole+2, margin+h.Whole+2
	h.addCells(m)
	return h
}

// addCells shades a corrupt cell by its mismatches and an intact one by its
// bytes, so that a pair that was hardly tested stands out too.
func (h *heatMap) addCells(m *matrix) {
	var mostBytes, mostMismatches float64 = 1, 1
	for _, c := range slices.Concat(m.cells...) {
		mostBytes, mostMismatches = max(mostBytes, c.meanBytes()), max(mostMismatches, float64(c.Mismatches))
	}
	for y, row := range m.cells {
		for x, c := range row {
			out := heatCell{X: float64(x) * h.Side, Y: float64(y) * h.Side, Verdict: c.Verdict, Heat: 1, Text: "?"}
			switch c.Verdict {
			case "":
				continue
			case event.Intact:
				out.Text, out.Heat = "", 0.3+0.7*c.meanBytes()/mostBytes
			case event.Corrupt:
				share := math.Log1p(float64(max(0, c.Mismatches))) / math.Log1p(mostMismatches)
				out.Text, out.Heat = compact(c.Mismatches), 0.65+0.35*share
			}
			if h.Side < roomyCell {
				out.Text = ""
			}
			// Titles on thousands of intact cells would be most of the page.
			if h.Side >= roomyCell || c.Verdict != event.Intact {
				out.Title = h.Labels[y].Title + " → " + h.Labels[x].Title + ": " + pairResult(&c.Pair)
			}
			h.Cells = append(h.Cells, out)
		}
	}
}

func (c *cell) meanBytes() float64 { return float64(c.BytesVerified) / float64(max(1, c.pairs)) }

// compact fits a count in three characters.
func compact(n int64) string {
	switch {
	case n < 1000:
		return phrase.Grouped(n)
	case n < 100_000:
		return phrase.Grouped(n/1000) + "k"
	default:
		return "+++"
	}
}
