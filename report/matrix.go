package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// matrix is the sender-by-receiver table. When there are too many nodes, the
// last row and column stand for all those that have none of their own.
type matrix struct {
	nodes  []event.Node
	others int
	cells  [][]cell
}

// cell adds up one pair or, in the last row and column, several. It has no verdict if none was tested.
type cell struct {
	event.Pair
	pairs int
}

func newMatrix(s *event.Summary, limit int) *matrix {
	all := resultsByNode(s.Pairs)
	m := &matrix{nodes: slices.Collect(maps.Keys(all))}
	if len(all) > limit {
		m.nodes = notableNodes(s, all, limit-1)
		m.others = len(all) - len(m.nodes)
	}
	sortNodes(m.nodes)
	position := map[event.Node]int{}
	for i, node := range m.nodes {
		position[node] = i
	}
	place := func(node event.Node) int {
		if i, shown := position[node]; shown {
			return i
		}
		return len(m.nodes)
	}
	m.cells = make([][]cell, len(m.nodes)+min(1, m.others))
	for i := range m.cells {
		m.cells[i] = make([]cell, len(m.cells))
	}
	for i := range s.Pairs {
		pair := &s.Pairs[i]
		c := &m.cells[place(pair.Sender)][place(pair.Receiver)]
		c.Verdict, c.Reason = c.Verdict.Worse(pair.Verdict), cmp.Or(c.Reason, pair.Reason)
		c.BytesVerified += pair.BytesVerified
		c.Mismatches += pair.Mismatches
		c.pairs++
	}
	return m
}

// notableNodes picks suspects, then absent nodes, then the ends of the other
// incomplete pairs, and then a few bystanders for contrast.
func notableNodes(s *event.Summary, all map[event.Node]*nodeResults, limit int) []event.Node {
	absent, others := absentNodes(s.Pairs, all)
	picked := map[event.Node]bool{}
	pick := func(nodes ...event.Node) {
		for _, node := range nodes {
			if len(picked) < limit && all[node] != nil {
				picked[node] = true
			}
		}
	}
	pick(suspectNodes(s.Suspects)...)
	pick(absent...)
	for _, pair := range others {
		pick(pair.Sender, pair.Receiver)
	}
	everyone := slices.Collect(maps.Keys(all))
	sortNodes(everyone)
	limit /= 2
	pick(everyone...)
	return slices.Collect(maps.Keys(picked))
}

var digits = regexp.MustCompile(`\d+`)

// sortNodes puts node-9 before node-10.
func sortNodes(nodes []event.Node) {
	keys := make(map[event.Node]string, len(nodes))
	for _, node := range nodes {
		text := node.Name + "\x00" + node.Address
		keys[node] = digits.ReplaceAllStringFunc(text, func(n string) string { return fmt.Sprintf("%020s", n) }) + text
	}
	slices.SortFunc(nodes, func(a, b event.Node) int { return strings.Compare(keys[a], keys[b]) })
}

// labels names each row, with the address where nodes share a name.
func (m *matrix) labels() []string {
	uses := map[string]int{}
	for _, node := range m.nodes {
		uses[node.Name]++
	}
	var labels []string
	for _, node := range m.nodes {
		if uses[node.Name] > 1 || !node.Named() {
			labels = append(labels, cmp.Or(node.Address, node.String()))
		} else {
			labels = append(labels, node.Name)
		}
	}
	if m.others > 0 {
		labels = append(labels, phrase.Counted(m.others, "other"))
	}
	return labels
}
