package report

import (
	"cmp"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/ledger"
)

const (
	// sureEnough is the probability from which a ticket may ask to take something out of service.
	sureEnough = 0.99
	// maxNamed is how many of a kind a ticket names, before it counts the rest.
	maxNamed = 3
)

// cause is a place that the evidence points to, in the words of a ticket.
type cause struct {
	// where follows "data is damaged", and target follows "please inspect".
	where, target string
	// remedy follows "please" instead, if the place is one device and is sure. The others have none.
	remedy string
	// notCleared is a sentence about what lies around it.
	notCleared string
	// rival is where the next best account has it.
	rival    string
	doubtful bool
	nodes    []event.Node
}

// causesOf takes the places from the suspects, or else from the searches, or else from the captures.
func causesOf(r *ledger.Report, v result) (causes []cause) {
	if r.Verdict != event.Corrupt || r.Injected != "" {
		return nil
	}
	named := len(v.suspectLines()) > 0
	for _, s := range v.shownSuspects() {
		// A pair without a probability is only corrupt.
		if named && (s.Kind != event.SuspectPair || s.Probability > 0) {
			causes = append(causes, causeOfSuspect(s))
		}
	}
	if len(causes) > 0 {
		return causes
	}
	for _, l := range r.Locates {
		for _, place := range l.Places {
			causes = append(causes, causeOfPlace(l, place))
		}
	}
	if len(causes) > 0 {
		return causes
	}
	return capturedCause(r)
}

func causeOfSuspect(s event.Suspect) cause {
	c := placeOf(s)
	for _, other := range some(s.Alternatives, maxNamed) {
		also := placeOf(other)
		c.where, c.target, c.remedy = c.where+", or "+also.where, c.target+", and "+also.target, ""
		c.nodes = append(c.nodes, also.nodes...)
	}
	if s.Next != nil {
		c.rival = placeOf(*s.Next).where
	}
	c.doubtful = s.Next != nil || s.Probability < sureEnough
	return c
}

// placeOf words a suspect without its alternatives.
func placeOf(s event.Suspect) cause {
	shared := cmp.Or(s.Shared, &event.Shared{})
	switch node := cmp.Or(s.Sender, s.Receiver); {
	case s.Kind == event.SuspectPair && s.Sender != nil && s.Receiver != nil:
		path := "the path " + fromTo(s.Sender.WithoutPort(), s.Receiver.WithoutPort())
		return cause{where: "on " + path, target: path, nodes: []event.Node{*s.Sender, *s.Receiver}}
	case s.Kind == event.SuspectUnplaced:
		return cause{where: "in something that all pairs share", target: "what all pairs share"}
	case node != nil:
		return atNode(*node)
	case shared.Rack != nil:
		return atRack(shared.Rack)
	case s.Kind == event.SuspectLabel && shared.Label != nil:
		scope := labelName(*shared.Label)
		return cause{where: "on " + scope, target: "what is common to " + scope}
	case s.Kind == event.SuspectLink && len(shared.Hops) == 2:
		return onLink(shared.Hops[0], shared.Hops[1])
	}
	return atHops(shared.Hops, shared.After, shared.Before, shared.Gaps)
}

func causeOfPlace(l *event.Locate, place event.Place) cause {
	var names []string
	gaps := false
	for _, hop := range place.Hops {
		if hop.Hop == 0 {
			names = append(names, l.Sender.String())
		}
		names, gaps = append(names, hop.Addresses...), gaps || hop.Hop > 0 && len(hop.Addresses) == 0
	}
	if place.Evidence == event.ByLink && len(names) == 2 {
		return onLink(names[0], names[1])
	}
	return atHops(names, place.After, place.Before, gaps)
}

// capturedCause is the one host that every capture puts the damage in, if only one pair had any.
func capturedCause(r *ledger.Report) []cause {
	corrupt := pairsWith(r.Pairs, event.Corrupt)
	placed := slices.DeleteFunc(slices.Clone(r.Evidence), func(m *event.Mismatch) bool { return m.Place == "" })
	differs := func(m *event.Mismatch) bool { return m.Place != placed[0].Place }
	if len(corrupt) != 1 || len(placed) == 0 || placed[0].Place == event.OnPath ||
		slices.ContainsFunc(placed, differs) {
		return nil
	}
	node := corrupt[0].Sender
	if placed[0].Place == event.InReceiver {
		node = corrupt[0].Receiver
	}
	name := node.WithoutPort().String()
	return []cause{{
		where: "inside the host " + name, target: "the memory and the network stack of " + name,
		nodes: []event.Node{node},
	}}
}

func atNode(node event.Node) cause {
	name := node.WithoutPort().String()
	target := "the host of " + name + ", its NIC and its link"
	return cause{
		where: "at " + name + " or on its link", target: target, nodes: []event.Node{node},
		remedy: "inspect " + target + ", or move it to other hardware",
	}
}

func atRack(rack *event.Rack) cause {
	name := func(n event.Node) string { return n.WithoutPort().String() }
	names := phrase.Joined(lines(rack.Nodes, maxNamed, name)...)
	if rack.FirstHop == "" {
		network := "the network shared by " + names
		return cause{where: "in " + network, target: network, nodes: rack.Nodes}
	}
	if rack.Scope != event.ScopeAt {
		// Whatever all that traffic crosses fits as well as the rack's own switch.
		paths := scopeName(rack.Scope, "the rack behind "+rack.FirstHop, "")
		return cause{
			where: "on " + paths, nodes: rack.Nodes,
			target: paths + ": that switch, its uplinks, and whatever else they all cross (the rack has " + names + ")",
		}
	}
	return cause{
		where: "at " + rack.FirstHop + " or on its links", nodes: rack.Nodes,
		target: rack.FirstHop + " and its links; it is the first hop of " + names,
	}
}

func onLink(from, to string) cause {
	link := "the link from " + from + " to " + to
	return cause{where: "on " + link, target: link, remedy: "inspect or drain " + link}
}

// atHops is a stretch of a route. Gaps says that some of it gave no answer.
func atHops(hops []string, after, before string, gaps bool) cause {
	if len(hops) > maxNamed+1 {
		hops = append(hops[:maxNamed:maxNamed], phrase.Grouped(len(hops)-maxNamed)+" more")
	}
	if len(hops) == 0 || gaps {
		stretch := "the route" + phrase.Known(" after %s", after) +
			phrase.Known(" through %s", strings.Join(hops, ", ")) + phrase.Known(" before %s", before)
		if stretch == "the route" {
			stretch += " of the damaged flows"
		}
		return cause{where: "on " + stretch, target: stretch + ", including any hop there that answers no probe"}
	}
	if len(hops) > 1 {
		return cause{
			where:  "at " + strings.Join(hops, " or ") + ", or on their links",
			target: strings.Join(hops, " and ") + ", and their links", notCleared: phrase.NotCleared(after, before),
		}
	}
	return cause{
		where: "at " + hops[0] + " or on its links", target: hops[0] + " and its links",
		remedy: "inspect or drain " + hops[0], notCleared: phrase.NotCleared(after, before),
	}
}

// lead is the first words of a ticket, and its title. It is empty without a cause.
func lead(causes []cause) string {
	if len(causes) == 0 {
		return ""
	}
	opening, named := "is damaged ", some(causes, maxNamed)
	if slices.ContainsFunc(named, func(c cause) bool { return c.doubtful }) {
		opening = "is damaged, most likely "
	}
	return opening + strings.Join(lines(named, maxNamed, func(c cause) string { return c.where }), "; and ") +
		phrase.Known("; and in %d more", len(causes)-len(named))
}

// request asks for as much as is shown of a cause.
func (c cause) request() string {
	if c.remedy != "" && !c.doubtful {
		return "Please " + c.remedy + "." + phrase.Known(" %s", c.notCleared)
	}
	return "Please inspect " + c.target + "." + phrase.Known(" %s", c.notCleared) +
		phrase.Known(" If that is sound, the damage is most likely %s.", c.rival)
}
