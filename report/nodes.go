package report

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/lazy"
)

// names writes nodes as briefly as tells them apart. It counts the nodes that have each name. If it is nil,
// it writes each in full.
type names map[string]int

func namesOf(nodes iter.Seq[event.Node]) names {
	n := names{}
	for node := range nodes {
		n[node.Name]++
	}
	return n
}

func (n names) of(node event.Node) string {
	switch {
	case n == nil || node.Address == "":
		return node.String()
	case node.Named() && n[node.Name] <= 1:
		return node.Name
	}
	return node.Address
}

func (n names) pair(sender, receiver event.Node) string {
	return n.of(sender) + " -> " + n.of(receiver)
}

// withHost adds the node's host to its name, for the one place where it is accused.
func (n names) withHost(node event.Node) string {
	if n[node.Name] == 1 && node.Named() {
		node = node.WithoutPort()
	}
	return node.String()
}

// pairName writes a pair that stands alone.
func pairName(sender, receiver event.Node) string {
	return namesOf(slices.Values([]event.Node{sender, receiver})).pair(sender, receiver)
}

var digits = lazy.Regexp(`\d+`)

// sortNodes puts node-9 before node-10.
func sortNodes(nodes []event.Node) {
	keys := make(map[event.Node]string, len(nodes))
	padded := func(number string) string { return fmt.Sprintf("%020s", number) }
	for _, node := range nodes {
		text := node.Name + "\x00" + node.Address
		keys[node] = digits().ReplaceAllStringFunc(text, padded) + text
	}
	slices.SortFunc(nodes, func(a, b event.Node) int { return strings.Compare(keys[a], keys[b]) })
}

// pairCounts counts one node's pairs in one direction.
type pairCounts struct{ pairs, corrupt, incomplete int }

func (c *pairCounts) add(verdict event.Verdict) {
	c.pairs++
	if verdict == event.Corrupt {
		c.corrupt++
	} else if verdict != event.Intact {
		c.incomplete++
	}
}

// nodeResults counts the verdicts of one node's pairs.
type nodeResults struct {
	sending, receiving pairCounts
	// reason is that of the first incomplete pair.
	reason string
}

func (r nodeResults) pairs() int      { return r.sending.pairs + r.receiving.pairs }
func (r nodeResults) incomplete() int { return r.sending.incomplete + r.receiving.incomplete }

func resultsByNode(pairs []event.Pair) map[event.Node]*nodeResults {
	all := map[event.Node]*nodeResults{}
	of := func(node event.Node, reason string) *nodeResults {
		r := all[node]
		if r == nil {
			r = &nodeResults{}
			all[node] = r
		}
		r.reason = cmp.Or(r.reason, reason)
		return r
	}
	for i := range pairs {
		pair := &pairs[i]
		of(pair.Sender, pair.Reason).sending.add(pair.Verdict)
		of(pair.Receiver, pair.Reason).receiving.add(pair.Verdict)
	}
	return all
}
