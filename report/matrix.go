package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
)

// So many nodes, with labels so long, fit 80 columns.
const maxTextNodes, maxTextLabel = 16, 20

// matrix is the sender-by-receiver table. When there are too many nodes, the
// last row and column stand for all those that have none of their own.
type matrix struct {
	nodes  []event.Node
	others int
	labels []string
	cells  [][]cell
}

// cell adds up one pair or, in the last row and column, several. It has no verdict if none was tested.
type cell struct {
	event.Pair
	pairs int
}

func (v result) matrixFigure() doc.Figure {
	return doc.Figure{
		Text: v.matrix(maxTextNodes).table(), CSS: figuresCSS,
		HTML: func(w io.Writer) error { return figures().ExecuteTemplate(w, "heat", v.heatMap()) },
	}
}

func (v result) matrix(limit int) *matrix {
	m := &matrix{nodes: slices.Collect(maps.Keys(v.nodes))}
	sortNodes(m.nodes)
	if len(m.nodes) > limit {
		notable := v.notableNodes(m.nodes, limit-1)
		m.nodes = slices.DeleteFunc(m.nodes, func(node event.Node) bool { return !notable[node] })
		m.others = len(v.nodes) - len(m.nodes)
	}
	position := map[event.Node]int{}
	for i, node := range m.nodes {
		position[node], m.labels = i, append(m.labels, v.names.of(node))
	}
	if m.others > 0 {
		m.labels = append(m.labels, phrase.Counted(m.others, "other"))
	}
	place := func(node event.Node) int {
		if i, shown := position[node]; shown {
			return i
		}
		return len(m.nodes)
	}
	for range m.labels {
		m.cells = append(m.cells, make([]cell, len(m.labels)))
	}
	for i := range v.Pairs {
		pair := &v.Pairs[i]
		c := &m.cells[place(pair.Sender)][place(pair.Receiver)]
		c.Verdict, c.Reason = c.Verdict.Worse(pair.Verdict), cmp.Or(c.Reason, pair.Reason)
		c.BytesVerified += pair.BytesVerified
		c.Mismatches += pair.Mismatches
		c.pairs++
	}
	return m
}

// notableNodes picks suspects, then absent nodes, then the ends of the other
// incomplete pairs, and then the first few of everyone for contrast.
func (v result) notableNodes(everyone []event.Node, limit int) map[event.Node]bool {
	absent, others := v.absentNodes()
	picked := map[event.Node]bool{}
	pick := func(nodes ...event.Node) {
		for _, node := range nodes {
			if _, tested := v.nodes[node]; tested && len(picked) < limit {
				picked[node] = true
			}
		}
	}
	pick(v.suspectNodes()...)
	pick(absent...)
	for _, pair := range others {
		pick(pair.Sender, pair.Receiver)
	}
	limit /= 2
	pick(everyone...)
	return picked
}

func (m *matrix) table() []doc.Block {
	marks := map[event.Verdict]string{event.Intact: ".", event.Corrupt: "X", event.Incomplete: "?"}
	table := doc.Table{Columns: []doc.Column{{Name: "from \\ to"}}}
	for i, cells := range m.cells {
		number := strconv.Itoa(i + 1)
		if i == len(m.nodes) {
			number = "*"
		}
		table.Columns = append(table.Columns, doc.Column{Name: number, Right: true})
		row := []doc.Span{{Text: fmt.Sprintf("%2s %s", number, shortened(m.labels[i], maxTextLabel))}}
		for _, c := range cells {
			row = append(row, doc.Span{Text: marks[c.Verdict], Tone: toneOf(c.Verdict)})
		}
		table.Rows = append(table.Rows, doc.Row{Cells: row})
	}
	key := ". intact, X corrupt, ? incomplete"
	if m.others > 0 {
		key += "; * is the worst of the others"
	}
	table.Rows[len(table.Rows)-1].Note = key
	return []doc.Block{table}
}
