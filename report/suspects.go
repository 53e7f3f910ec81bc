package report

import (
	"cmp"
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// pairCounts counts one node's pairs in one direction.
type pairCounts struct{ pairs, corrupt, incomplete int }

func (r *pairCounts) add(verdict event.Verdict) {
	r.pairs++
	if verdict == event.Corrupt {
		r.corrupt++
	} else if verdict != event.Intact {
		r.incomplete++
	}
}

func (r pairCounts) String() string {
	return phrase.Grouped(r.corrupt) + " of " + phrase.Grouped(r.pairs-r.incomplete)
}

// history is what became of all of one node's pairs.
type history struct {
	node               event.Node
	sending, receiving pairCounts
	// reason is that of the first incomplete pair.
	reason string
}

func (h *history) pairs() int      { return h.sending.pairs + h.receiving.pairs }
func (h *history) incomplete() int { return h.sending.incomplete + h.receiving.incomplete }

// absent says that several, and most, of the node's pairs were not completed.
func (h *history) absent() bool { return h.incomplete() > 1 && 2*h.incomplete() > h.pairs() }

func (h *history) dead() bool { return h.incomplete() == h.pairs() }

func histories(pairs []event.Pair) map[event.Node]*history {
	all := map[event.Node]*history{}
	of := func(node event.Node) *history {
		if all[node] == nil {
			all[node] = &history{node: node}
		}
		return all[node]
	}
	for i := range pairs {
		sender, receiver := of(pairs[i].Sender), of(pairs[i].Receiver)
		sender.sending.add(pairs[i].Verdict)
		receiver.receiving.add(pairs[i].Verdict)
		if pairs[i].Verdict == event.Incomplete {
			sender.reason = cmp.Or(sender.reason, pairs[i].Reason)
			receiver.reason = cmp.Or(receiver.reason, pairs[i].Reason)
		}
	}
	return all
}

func suspectNodes(suspects []event.Suspect) []event.Node {
	var nodes []event.Node
	for _, suspect := range suspects {
		for _, node := range []*event.Node{suspect.Sender, suspect.Receiver} {
			if node != nil {
				nodes = append(nodes, *node)
			}
		}
	}
	return nodes
}

// suspectLines words each suspect, with the pairs that speak against it. A test
// between two nodes has no suspect but its own pairs, and needs no list.
func suspectLines(s *event.Summary) []string {
	suspects := shownSuspects(s)
	if len(suspects) == 0 {
		return nil
	}
	all := histories(s.Pairs)
	if len(all) <= 2 && (s.Role != event.Coordinator || s.Seconds > 0) {
		return nil
	}
	of := func(node *event.Node) *history {
		if node == nil {
			return &history{}
		}
		if h := all[*node]; h != nil {
			return h
		}
		return &history{node: *node}
	}
	lines := make([]string, len(suspects))
	for i, suspect := range suspects {
		if suspect.Shared != nil {
			lines[i] = sharedLine(suspect.Shared)
			continue
		}
		sender, receiver := of(suspect.Sender), of(suspect.Receiver)
		switch suspect.Kind {
		case event.SuspectNode:
			lines[i] = fmt.Sprintf("node %s: data changed on the way to %s receivers, and from %s senders",
				nodeText(sender.node), sender.sending, sender.receiving)
		case event.SuspectSender:
			lines[i] = fmt.Sprintf("sender %s: its data changed on the way to %s receivers",
				nodeText(sender.node), sender.sending)
		case event.SuspectReceiver:
			lines[i] = fmt.Sprintf("receiver %s: data reached it changed from %s senders",
				nodeText(receiver.node), receiver.receiving)
		default:
			lines[i] = "pair " + pairText(sender.node, receiver.node)
		}
		lines[i] += alternativesText(suspect.Alternatives)
	}
	return lines
}

func alternativesText(alternatives []event.Suspect) string {
	var names []string
	for _, other := range alternatives {
		name := nodeText(*cmp.Or(other.Sender, other.Receiver, &event.Node{}))
		if other.Kind == event.SuspectPair && other.Sender != nil && other.Receiver != nil {
			name = pairText(*other.Sender, *other.Receiver)
		}
		names = append(names, string(other.Kind)+" "+name)
	}
	return known(" (or in its place, equally well: %s)", listed(names, 3))
}

// tiesText says what would tell equally good accounts apart.
func tiesText(s *event.Summary) string {
	tied := func(suspect event.Suspect) bool { return len(suspect.Alternatives) > 0 }
	if !slices.ContainsFunc(shownSuspects(s), tied) {
		return ""
	}
	const opening = "More than one account explains the corrupt pairs equally well"
	if countVerdicts(s.Pairs)[event.Intact] == 0 {
		return opening + ". No pair is known to be intact, so the cause may also be something that they all share. " +
			"Test more pairs, with a node that is known to be healthy."
	}
	return opening + ". Test more pairs of those nodes to tell them apart."
}
