package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
)

// suspectsView is the conclusion of a result that has suspects to show. For any other it is nil.
func (v result) suspectsView() []doc.Block {
	lines := v.suspectLines()
	if len(lines) == 0 {
		return nil
	}
	blocks := []doc.Block{conclusionView("the suspects are"), doc.List{Items: abridged(lines, v.items)}}
	if len(lines) == 1 {
		blocks = []doc.Block{conclusionView("the suspect is " + lines[0] + ".")}
	}
	return slices.Concat(blocks, v.notCleared(), v.accountsView(), []doc.Block{doc.Paragraph{Text: v.ties()}})
}

// accountsView gives the likeliest causes of the damage that no suspect is shown to do.
func (v result) accountsView() []doc.Block {
	const most = 4
	if len(v.Accounts) == 0 {
		return nil
	} else if only := v.Accounts[0]; len(v.Accounts) == 1 && only.Kind == event.SuspectUnplaced {
		return []doc.Block{doc.Paragraph{Text: "The damage of those pairs keeps to no node, hop or rack that " +
			"this test can tell apart. The cause may be something that they all share."}}
	}
	var items []string
	for _, account := range v.Accounts[:min(most, len(v.Accounts))] {
		items = append(items, percent(account.Probability)+": "+v.suspectName(account)+v.alternatives(account))
	}
	return titledList("The evidence does not settle the cause. The leading accounts are", items)
}

// percent rounds down, so that it never claims too much.
func percent(probability float64) string {
	if probability < 0.01 || probability >= 0.99 {
		return fmt.Sprintf("%.1f%%", math.Floor(1000*probability)/10)
	}
	return fmt.Sprintf("%.0f%%", math.Floor(100*probability))
}

// suspectLines words each suspect. A test between two nodes has none to show if its suspects are its own pairs.
func (v result) suspectLines() (lines []string) {
	if len(v.nodes) <= 2 && v.hadTraffic() && !slices.ContainsFunc(v.Suspects, isShared) {
		return nil
	}
	for _, suspect := range v.shownSuspects() {
		line := v.suspectName(suspect) + v.suspectCounts(suspect) + v.alternatives(suspect)
		if next := suspect.Next; next != nil {
			line += fmt.Sprintf("; next best is %s, at %s", v.suspectName(*next), percent(next.Probability))
		}
		lines = append(lines, line)
	}
	return lines
}

func (v result) suspectName(s event.Suspect) string { return phrase.SuspectAmong(s, v.names.withHost) }

func isShared(s event.Suspect) bool { return s.Shared != nil }

// notCleared has each different sentence on what lies around the suspects.
func (v result) notCleared() (blocks []doc.Block) {
	var said []string
	for _, suspect := range some(v.shownSuspects(), maxNamed) {
		if text := phrase.NotCleared(suspect); text != "" && !slices.Contains(said, text) {
			said, blocks = append(said, text), append(blocks, doc.Paragraph{Text: text})
		}
	}
	return blocks
}

// sharedCounts says how much of the damage a place accounts for.
func sharedCounts(s *event.Shared) string {
	switch {
	case s.Label == nil && s.Rack == nil && s.DamagedFlows > 0:
		return fmt.Sprintf("data changed on %s of the %s known to go that way, in %s", phrase.Grouped(s.DamagedFlows),
			phrase.Counted(s.DamagedFlows+s.CleanFlows, "connection"), phrase.Counted(s.Corrupt, "pair"))
	case len(s.Hops) > 0 && s.DamagedFlows == 0: // from a log without flows
		return phrase.Counted(s.Traced, "corrupt pair") + " went that way, and no clean pair that was traced did"
	}
	return fmt.Sprintf("data changed on %d of those %s", s.Corrupt, phrase.Counted(s.Corrupt+s.Intact, "pair"))
}

// suspectCounts says how many of a node's completed pairs are corrupt.
func (v result) suspectCounts(s event.Suspect) string {
	if isShared(s) {
		return ": " + sharedCounts(s.Shared)
	}
	of := func(c pairCounts) string {
		return phrase.Grouped(c.corrupt) + " of " + phrase.Grouped(c.pairs-c.incomplete)
	}
	node := cmp.Or(v.nodes[*cmp.Or(s.Sender, s.Receiver, &event.Node{})], &nodeResults{})
	switch s.Kind {
	case event.SuspectNode:
		return fmt.Sprintf(": data changed on the way to %s receivers, and from %s senders",
			of(node.sending), of(node.receiving))
	case event.SuspectSender:
		return ": its data changed on the way to " + of(node.sending) + " receivers"
	case event.SuspectReceiver:
		return ": data reached it changed from " + of(node.receiving) + " senders"
	}
	return ""
}

func (v result) alternatives(s event.Suspect) string {
	if s.Kind == event.SuspectUnplaced {
		return ""
	}
	return phrase.Known(" (or, equally well, %s)", phrase.Joined(lines(s.Alternatives, 3, v.suspectName)...))
}

// ties says how to decide between suspects that explain the result equally well.
func (v result) ties() string {
	tied := func(suspect event.Suspect) bool { return len(suspect.Alternatives) > 0 && !isShared(suspect) }
	switch {
	case !slices.ContainsFunc(v.shownSuspects(), tied):
		return ""
	case countVerdicts(v.Pairs)[event.Intact] == 0:
		return "No pair is intact, so the cause may be something that all share. Test more pairs, with a healthy node."
	}
	return "Test more pairs of those nodes to tell them apart."
}

// shownSuspects puts the shared places first, and leaves out the suspects that they explain.
//
// A run over HTTP to several backends shows none. Its pairs all share the proxy, which
// is not a node and so could never be named. Its notes compare the backends instead.
func (v result) shownSuspects() []event.Suspect {
	if v.hasBackends() {
		return nil
	}
	suspects := v.Suspects
	if first := slices.IndexFunc(suspects, isShared); first > 0 {
		suspects = slices.Concat(suspects[first:], suspects[:first])
	}
	return slices.DeleteFunc(slices.Clone(suspects), func(s event.Suspect) bool { return s.Explained })
}

// hasBackends says that a single run reached several receivers, as it may through an HTTP proxy.
func (v result) hasBackends() bool { return v.Role == event.Dialer && len(v.nodes) > 2 }

func (v result) suspectNodes() (nodes []event.Node) {
	for _, suspect := range v.Suspects {
		for _, node := range []*event.Node{suspect.Sender, suspect.Receiver} {
			if node != nil {
				nodes = append(nodes, *node)
			}
		}
	}
	return nodes
}
