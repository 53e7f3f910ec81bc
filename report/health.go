package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
)

// A health check may keep only 80 characters of the line, so its names are cut to this length.
const maxHealthName = 20

// health is the result of a mesh that tested only one node's pairs.
type health struct {
	result
	node event.Node
	// peers has the worse verdict of each peer's two pairs.
	peers map[event.Node]event.Verdict
}

// healthLine is the one sentence that ends such a result. It is nothing without a node.
// Scripts rely on its first word, on " all " peers, and on ": suspect " standing in it only if the node is one.
func (v result) healthLine(node *event.Node) doc.Block {
	if node == nil {
		return doc.Paragraph{}
	}
	h := health{result: v, node: *node, peers: map[event.Node]event.Verdict{}}
	for _, pair := range v.Pairs {
		for _, end := range []event.Node{pair.Sender, pair.Receiver} {
			if end != *node {
				h.peers[end] = h.peers[end].Worse(pair.Verdict)
			}
		}
	}
	text := h.incomplete
	switch v.Verdict {
	case event.Intact:
		text = h.intact
	case event.Corrupt:
		text = h.corrupt
	}
	return doc.Title{Text: doc.Unbroken(text()), Tone: toneOf(v.Verdict)}
}

func (h health) name(node event.Node) string { return shortened(h.names.of(node), maxHealthName) }

func (h health) peersWith(verdict event.Verdict) []event.Node {
	peers := slices.Collect(maps.Keys(h.peers))
	return slices.DeleteFunc(peers, func(peer event.Node) bool { return h.peers[peer] != verdict })
}

func (h health) share(peers []event.Node) string {
	if len(peers) == len(h.peers) && len(peers) > 1 {
		return "all " + phrase.Counted(len(peers), "peer")
	}
	return phrase.Grouped(len(peers)) + " of " + phrase.Counted(len(h.peers), "peer")
}

func (h health) intact() string {
	limit := ""
	if errs := h.checksumErrors(); errs.OnHosts != "" || errs.Open != nil {
		limit = ", but TCP checksum errors rose"
	} else if h.Loopback {
		limit = ", on loopback only"
	}
	return fmt.Sprintf("intact: %s and %s verified %s%s",
		h.name(h.node), phrase.Counted(len(h.peers), "peer"), phrase.Size(h.BytesVerified), limit)
}

// corrupt never suspects the node alone, as no pair could clear the hops that all its paths cross.
func (h health) corrupt() string {
	peers := h.peersWith(event.Corrupt)
	switch {
	case len(peers) == 1:
		return fmt.Sprintf("corrupt with peer %s only: no fault is shown in %s", h.name(peers[0]), h.name(h.node))
	case h.isSuspect(len(peers)):
		return fmt.Sprintf("corrupt with %s: suspect %s, or a hop its paths share", h.share(peers), h.name(h.node))
	}
	return fmt.Sprintf("corrupt with %s: no fault is shown in %s", h.share(peers), h.name(h.node))
}

// isSuspect says that the suspects name the node, or that every peer had damage and no other place explains that.
func (h health) isSuspect(corruptPeers int) bool {
	isNode := func(s event.Suspect) bool {
		return s.Kind != event.SuspectPair && *cmp.Or(s.Sender, s.Receiver, &event.Node{}) == h.node
	}
	return slices.ContainsFunc(h.shownSuspects(), isNode) ||
		corruptPeers == len(h.peers) && !slices.ContainsFunc(h.Suspects, isShared)
}

func (h health) incomplete() string {
	peers, reasons := h.peersWith(event.Incomplete), h.Reasons
	if pairs := pairsWith(h.Pairs, event.Incomplete); len(pairs) > 0 {
		reasons = []string{pairs[0].Reason}
	}
	reason := phrase.Known(": %s", phrase.Joined(some(reasons, 1)...))
	switch {
	case len(peers) == 0:
		return "incomplete, with no damage seen on " + h.name(h.node) + reason
	case len(peers) == 1 && len(h.peers) > 1:
		return fmt.Sprintf("incomplete with peer %s only, and intact with the rest%s", h.name(peers[0]), reason)
	}
	return fmt.Sprintf("incomplete between %s and %s%s", h.name(h.node), h.share(peers), reason)
}
