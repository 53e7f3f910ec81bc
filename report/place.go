package report

import (
	"fmt"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/report/ledger"
)

// placedTicket leads with where the damage happens, and leaves the rest to the
// page. It is nil unless a search found damage, or a mesh a shared suspect.
func placedTicket(r *ledger.Report) (sentences []string) {
	for _, l := range r.Locates {
		if l.Spread == event.SpreadNone || l.Conclusion == "" {
			continue
		}
		sentences = append(sentences, fmt.Sprintf("From %s to %s, %s", nodeText(l.Sender), nodeText(l.Receiver),
			strings.Replace(l.Conclusion, "The ", "the ", 1)))
		if bad, clean := flowsIn(l, event.FlowBad), flowsIn(l, event.FlowClean); len(bad) > 0 && len(clean) > 0 {
			sentences = append(sentences,
				"One bad flow is "+tuple(l, bad[0])+", and one clean flow "+tuple(l, clean[0])+".")
		}
	}
	if slices.ContainsFunc(r.Suspects, isShared) {
		suspects, more := some(suspectLines(&r.Summary), 3)
		sentences = append(sentences, "We suspect "+strings.Join(suspects, "; ")+known("; and %d more", more)+".")
	}
	if sentences == nil {
		return nil
	}
	sentences = append(sentences, ticketResult(r))
	for _, first := range spread(r, 1) {
		sentences = append(sentences, ticketExample(first)[0])
	}
	return append(sentences, ticketOpening(r), loopbackText(&r.Summary))
}

// ticketRoute gives the route of the first damaged connection of a single test.
func ticketRoute(s *event.Summary) string {
	if len(s.Pairs) > 2 || len(s.Routes) == 0 || len(s.Routes[0].Hops) < 2 {
		return ""
	}
	first := s.Routes[0]
	return fmt.Sprintf("Probes from the damaged source port %d went by %s.", first.SourcePort, hopsText(first.Route))
}

func isShared(s event.Suspect) bool { return s.Shared != nil }

// shownSuspects puts the hops and labels first, and leaves out the suspects that they explain.
//
// A run over HTTP to several backends shows none. Its pairs all share the proxy, which
// is not a node and so could never be named. Its notes compare the backends instead.
func shownSuspects(s *event.Summary) []event.Suspect {
	if s.Role == event.Dialer && len(histories(s.Pairs)) > 2 {
		return nil
	}
	suspects := s.Suspects
	if first := slices.IndexFunc(suspects, isShared); first > 0 {
		suspects = slices.Concat(suspects[first:], suspects[:first])
	}
	return slices.DeleteFunc(slices.Clone(suspects), func(s event.Suspect) bool { return s.Explained })
}

// routeLines words the routes of a test's damaged connections.
func routeLines(s *event.Summary, limit int) (lines []string) {
	for _, f := range s.Routes {
		if f.Damaged && len(f.Hops) > 0 && len(lines) < limit {
			lines = append(lines, fmt.Sprintf("%s, source port %d: %s",
				pairText(f.Sender, f.Receiver), f.SourcePort, hopsText(f.Route)))
		}
	}
	return lines
}

func hopsText(route event.Route) string {
	words := slices.Repeat([]string{"*"}, len(route.Hops))
	for i, hop := range route.Hops {
		if hop != nil {
			words[i] = *hop
		}
	}
	return strings.Join(words, ", ")
}

// sharedLine words a hop or a label that accounts for several corrupt pairs.
func sharedLine(s *event.Shared) string {
	corrupt := phrase.Counted(s.Corrupt, "corrupt pair")
	if len(s.Hops) == 0 && s.Label != nil {
		return fmt.Sprintf("%s: data changed on %d of those %s",
			scopeText(*s.Label), s.Corrupt, phrase.Counted(s.Corrupt+s.Intact, "pair"))
	}
	name, it := "hop "+listed(s.Hops, maxTextItems), "it"
	if len(s.Hops) > 1 {
		name, it = "one of the hops "+listed(s.Hops, maxTextItems), "them"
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
	group, other := unbroken(l.Key+"="+l.Value), unbroken(l.Key+"="+l.Other)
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
