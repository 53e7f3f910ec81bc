package report

import (
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

func isShared(s event.Suspect) bool { return s.Shared != nil }

// sharedLine words a hop or a label that accounts for several corrupt pairs.
func sharedLine(s *event.Shared) string {
	corrupt := phrase.Counted(s.Corrupt, "corrupt pair")
	if len(s.Hops) == 0 && s.Label != nil {
		return fmt.Sprintf("%s: data changed on %d of those %s",
			scopeText(*s.Label), s.Corrupt, phrase.Counted(s.Corrupt+s.Intact, "pair"))
	}
	name, it := "hop "+listed(s.Hops, textDetail.items), "it"
	if len(s.Hops) > 1 {
		name, it = "one of the hops "+listed(s.Hops, textDetail.items), "them"
	}
	if s.Label != nil {
		name += ", on " + scopeText(*s.Label)
	}
	if s.Traced < s.Corrupt {
		corrupt = fmt.Sprintf("all %d that were traced of %s", s.Traced, corrupt)
	}
	line := fmt.Sprintf("%s: %s run through %s, and no clean pair that was traced does", name, corrupt, it)
	if s.Gaps {
		line += " (hops that gave no answer are not cleared)"
	}
	return line
}

func scopeText(l event.LabelScope) string {
	group, other := l.Key+"="+l.Value, l.Key+"="+l.Other
	switch l.Scope {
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
