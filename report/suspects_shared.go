package report

import (
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

func isShared(s event.Suspect) bool { return s.Shared != nil }

// sharedName words a hop, a link, a rack or a label.
func (v result) sharedName(s event.Suspect) string {
	var name string
	switch {
	case s.Rack != nil:
		nodes := listed(lines(s.Rack.Nodes, len(s.Rack.Nodes), v.names.withHost), textDetail.items)
		group := "the rack behind " + s.Rack.FirstHop
		if s.Rack.FirstHop == "" {
			group = "the group of " + nodes
		}
		name = scopeName(s.Rack.Scope, group, "")
		if s.Rack.Scope == event.ScopeAt {
			name = "the switch of " + group
		}
	case s.Kind == event.SuspectLabel && s.Label != nil:
		return labelName(*s.Label)
	default:
		name = stretchName(s)
	}
	if s.Label != nil {
		name += ", on " + labelName(*s.Label)
	}
	return name
}

// stretchName words the hops that hold a fault, with their links.
func stretchName(s event.Suspect) string {
	hops := listed(s.Hops, textDetail.items)
	name := "one of the hops " + hops + ", or their links"
	switch {
	case len(s.Hops) == 0:
		name = "a hop that gave no answer"
	case s.Kind == event.SuspectLink && len(s.Hops) == 2:
		name = "the link from " + s.Hops[0] + " to " + s.Hops[1] + ", or either end"
	case len(s.Hops) == 1:
		name = "hop " + hops + ", or its links"
	}
	name += phrase.Known(", after %s", s.After) + phrase.Known(", before %s", s.Before)
	if s.Gaps && len(s.Hops) > 0 {
		name += " (hops that gave no answer are not cleared)"
	}
	return name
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

func labelName(l event.LabelScope) string {
	return scopeName(l.Scope, l.Key+"="+l.Value, l.Key+"="+l.Other)
}

func scopeName(scope event.Scope, group, other string) string {
	switch scope {
	case event.ScopeFromTo:
		return "the path from " + group + " to " + other
	case event.ScopeBetween:
		return "the path between " + group + " and " + other
	case event.ScopeWithin:
		return "the paths within " + group
	case event.ScopeLeaving:
		return "the paths out of " + group
	case event.ScopeEntering:
		return "the paths into " + group
	case event.ScopeCrossing:
		return "the paths into and out of " + group
	case event.ScopeFrom:
		return "the senders with " + group
	case event.ScopeTo:
		return "the receivers with " + group
	default:
		return "the nodes with " + group
	}
}
