package phrase

import (
	"cmp"
	"slices"
	"strings"

	"wireproof/internal/event"
)

// maxNamed is how many addresses or nodes a suspect names, before it counts the rest.
const maxNamed = 4

// Suspect words a suspect as a singular noun phrase, without its alternatives.
func Suspect(s event.Suspect) string {
	return SuspectAmong(s, func(n event.Node) string { return n.WithoutPort().String() })
}

// SuspectAmong is Suspect for a reader who knows the nodes by these names.
func SuspectAmong(s event.Suspect, name func(event.Node) string) string {
	none := &event.Node{}
	switch {
	case s.Kind == event.SuspectUnplaced:
		return "something that all pairs share"
	case s.Kind == event.SuspectPair:
		return "pair " + name(*cmp.Or(s.Sender, none)) + " -> " + name(*cmp.Or(s.Receiver, none))
	case s.Shared == nil:
		return string(s.Kind) + " " + name(*cmp.Or(s.Sender, s.Receiver, none))
	case s.Kind == event.SuspectLabel && s.Label != nil:
		return label(*s.Label)
	}
	place := stretch(s)
	if s.Rack != nil {
		place = rack(s.Rack, name) + Known(", through %s", Listed(s.Hops, 2*maxNamed))
	}
	if s.Label != nil {
		place += ", on " + label(*s.Label)
	}
	return place
}

// Where words a suspect to follow "data is damaged".
func Where(s event.Suspect) string {
	switch isNode := s.Kind != event.SuspectPair && s.Shared == nil; {
	case s.Kind == event.SuspectUnplaced:
		return "in " + Suspect(s)
	case isNode, s.Shared != nil && s.Rack != nil && s.Rack.Scope == event.ScopeAt:
		return "at " + Suspect(s)
	}
	return "on " + Suspect(s)
}

// SuspectID is a short name that, with its kind, tells a suspect from others. It leaves out what more
// evidence tends to change, so it can be a metric's label.
func SuspectID(s event.Suspect) string {
	id := func(n *event.Node) string {
		n = cmp.Or(n, &event.Node{})
		return cmp.Or(n.Name, n.Address)
	}
	switch {
	case s.Kind == event.SuspectUnplaced:
		return "all"
	case s.Kind == event.SuspectPair:
		return id(s.Sender) + "->" + id(s.Receiver)
	case s.Shared == nil:
		return id(cmp.Or(s.Sender, s.Receiver))
	case s.Rack != nil:
		var ids []string
		for _, n := range s.Rack.Nodes {
			ids = append(ids, id(&n))
		}
		return cmp.Or(s.Rack.FirstHop, Listed(slices.Sorted(slices.Values(ids)), maxNamed))
	case s.Kind == event.SuspectLabel && s.Label != nil:
		return s.Label.Key + "=" + s.Label.Value + Known("->%s", s.Label.Other)
	case len(s.Hops) == 0:
		return s.After + "->*->" + s.Before
	case isLink(s):
		return s.Hops[0] + "->" + s.Hops[1]
	}
	return strings.Join(slices.Sorted(slices.Values(s.Hops)), ",")
}

// NotCleared is a sentence on what else may be at fault where a suspect is named, or is empty. A router that
// keeps the TTL, or that shares its address with another, leaves no mark of its own in a trace.
func NotCleared(s event.Suspect) string {
	switch {
	case s.Kind == event.SuspectPair || s.Kind == event.SuspectUnplaced || s.Kind == event.SuspectLabel:
		return ""
	case s.Shared == nil:
		return "Not cleared: its NIC, its link, and whatever else only its traffic crosses."
	case s.Rack != nil && s.Rack.Scope == event.ScopeAt:
		return "Not cleared: that switch's links."
	case s.Rack != nil:
		return "Not cleared: the rack's switch, its uplinks, and whatever else all that traffic crosses."
	}
	var parts []string
	if isLink(s) {
		parts = append(parts, "both ends of that link")
	} else {
		ends := Joined(append(hostEnds(s.Shared), s.After, s.Before)...)
		parts = append(parts, "the links of that stretch", "their far ends"+Known(" (%s)", ends))
	}
	if s.Gaps {
		parts = append(parts, "the hops that gave no answer")
	}
	return "Not cleared: " + strings.Join(parts, ", ") + ", and any device there that traces do not show."
}

func hostEnds(s *event.Shared) (ends []string) {
	if s.AtSender {
		ends = append(ends, "the sender's NIC")
	}
	if s.AtReceiver {
		ends = append(ends, "the receiver's NIC")
	}
	return ends
}

func isLink(s event.Suspect) bool { return s.Kind == event.SuspectLink && len(s.Hops) == 2 }

// stretch words the part of a route that holds a fault. Traces show the way that flows took, and not the device.
func stretch(s event.Suspect) string {
	if isLink(s) {
		return "the link from " + s.Hops[0] + " to " + s.Hops[1]
	}
	place := "the stretch through " + Listed(s.Hops, maxNamed)
	if s.Gaps || len(s.Hops) == 0 {
		place = "the stretch through " + Known("%s and ", Listed(s.Hops, maxNamed)) + "a hop that gave no answer"
	}
	after, before := s.After, s.Before
	if s.AtSender {
		after = "the sender"
	}
	if s.AtReceiver {
		before = "the receiver"
	}
	if after != "" && before != "" {
		return place + " between " + after + " and " + before
	}
	return place + Known(" after %s", after) + Known(" before %s", before)
}

func rack(r *event.Rack, name func(event.Node) string) string {
	group := "the rack behind " + r.FirstHop
	if r.FirstHop == "" {
		var names []string
		for _, n := range r.Nodes {
			names = append(names, name(n))
		}
		group = "the group of " + Listed(names, maxNamed)
	}
	if r.Scope == event.ScopeAt {
		return "the switch of " + group
	}
	return scope(r.Scope, group, "")
}

func label(l event.LabelScope) string { return scope(l.Scope, l.Key+"="+l.Value, l.Key+"="+l.Other) }

func scope(scope event.Scope, group, other string) string {
	switch scope {
	case event.ScopeFromTo:
		return "the path from " + group + " to " + other
	case event.ScopeBetween:
		return "the path between " + group + " and " + other
	case event.ScopeWithin:
		return "the network within " + group
	case event.ScopeLeaving:
		return "the way out of " + group
	case event.ScopeEntering:
		return "the way into " + group
	case event.ScopeCrossing:
		return "the way into and out of " + group
	case event.ScopeFrom:
		return "something common to the senders with " + group
	case event.ScopeTo:
		return "something common to the receivers with " + group
	default:
		return "something common to the nodes with " + group
	}
}
