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

// nodeResults counts the verdicts of one node's pairs.
type nodeResults struct {
	node               event.Node
	sending, receiving pairCounts
	// reason is that of the first incomplete pair.
	reason string
}

func (h *nodeResults) pairs() int      { return h.sending.pairs + h.receiving.pairs }
func (h *nodeResults) incomplete() int { return h.sending.incomplete + h.receiving.incomplete }

// absent says that several, and most, of the node's pairs were not completed.
func (h *nodeResults) absent() bool { return h.incomplete() > 1 && 2*h.incomplete() > h.pairs() }

func (h *nodeResults) dead() bool { return h.incomplete() == h.pairs() }

func resultsByNode(pairs []event.Pair) map[event.Node]*nodeResults {
	all := map[event.Node]*nodeResults{}
	of := func(node event.Node) *nodeResults {
		if all[node] == nil {
			all[node] = &nodeResults{node: node}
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

// suspectLines words each suspect, with how many of its pairs are corrupt. A test between two nodes
// needs no list, as its suspects are its own pairs.
func suspectLines(s *event.Summary) []string {
	suspects := shownSuspects(s)
	if len(suspects) == 0 {
		return nil
	}
	all := resultsByNode(s.Pairs)
	if len(all) <= 2 && (s.Role != event.Coordinator || s.Seconds > 0) {
		return nil
	}
	of := func(node *event.Node) *nodeResults {
		if node == nil {
			return &nodeResults{}
		}
		return cmp.Or(all[*node], &nodeResults{node: *node})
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

// tiesText says how to decide between suspects that explain the result equally well.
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

// shownSuspects puts the hops and labels first, and leaves out the suspects that they explain.
//
// A run over HTTP to several backends shows none. Its pairs all share the proxy, which
// is not a node and so could never be named. Its notes compare the backends instead.
func shownSuspects(s *event.Summary) []event.Suspect {
	if hasBackends(s) {
		return nil
	}
	suspects := s.Suspects
	if first := slices.IndexFunc(suspects, isShared); first > 0 {
		suspects = slices.Concat(suspects[first:], suspects[:first])
	}
	return slices.DeleteFunc(slices.Clone(suspects), func(s event.Suspect) bool { return s.Explained })
}

// hasBackends says that a single run reached several receivers, as it may through an HTTP proxy.
func hasBackends(s *event.Summary) bool {
	return s.Role == event.Dialer && len(resultsByNode(s.Pairs)) > 2
}
