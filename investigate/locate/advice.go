package locate

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// This file words what a search covered, and what to do when it has named no place.

// sentences joins those that are not empty.
func sentences(all ...string) string { return strings.Join(given(all), " ") }

func given(texts []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// routesCovered follows a count of flows. Hidden hops may have split them further.
func routesCovered(routes int) string {
	switch routes {
	case 0:
		return "whose routes could not be traced"
	case 1:
		return "which took one route as far as tracing shows"
	default:
		return "which took at least " + phrase.Counted(routes, "route")
	}
}

func (s *search) clusterNotes(summary *event.Summary) []string {
	var tested, routes int
	for _, p := range s.pairs {
		tested, routes = tested+min(1, len(p.flows)), routes+p.flows.routes()
	}
	notes := []string{fmt.Sprintf("The search tested %d of the %s with %s, %s.", tested,
		phrase.Counted(len(s.nodes)*(len(s.nodes)-1), "directed pair"), phrase.Counted(len(s.flows), "flow"),
		routesCovered(routes))}
	_, place, inHost := s.capturedIn()
	if notes = append(notes, capturesSentence(place)); len(s.flows.bad()) > 0 && !inHost {
		notes = append(notes, s.longerSearch())
		if !slices.ContainsFunc(summary.Suspects, func(s event.Suspect) bool { return s.Kind != event.SuspectPair }) {
			notes = append(notes, addressesToTest(summary))
		}
	}
	return given(notes)
}

func capturesSentence(place event.DamagePlace) string {
	return phrase.Known("Captures at both ends show that the bytes changed %s.", place.Clause())
}

// leadingAccounts words those of a search between two hosts, unless it was sure.
func (s *search) leadingAccounts() string {
	accounts := s.result.Leading()
	if s.result.Sure || len(accounts) == 0 {
		return ""
	}
	var names []string
	for _, a := range accounts[:min(3, len(accounts))] {
		name := "a host, or something that tracing cannot set apart"
		if a.Kind == event.SuspectHop || a.Kind == event.SuspectLink {
			name = phrase.Suspect(a)
		}
		names = append(names, fmt.Sprintf("%s (%.0f%%)", name, math.Floor(100*a.Probability)))
	}
	return "The search ended before it was sure, and the leading accounts are: " + strings.Join(names, "; ") + "."
}

// longerSearch gives the -t in which the measured rate would bring enough damaged flows, with a margin.
func (s *search) longerSearch() string {
	bad := len(s.flows.bad())
	if bad == 0 || s.settled() {
		return ""
	}
	times := max(2, 2*enoughDamaged/float64(bad))
	if s.sent >= s.allowed {
		return "At this rate, a search needs about " + phrase.Size(int64(times*float64(s.sent))) + " of -n."
	}
	return fmt.Sprintf("At this rate, a search needs about -t %.0fm.", math.Ceil(times*time.Since(s.began).Minutes()))
}

// addressesToTest names the addresses behind a tunnel or a translated address, which hide the path.
func addressesToTest(summary *event.Summary) string {
	const most = 8
	var tunnel bool
	var below []string
	for _, host := range summary.Hosts {
		if tunnel = tunnel || host.Tunnel; host.Underlay != "" && len(below) < most {
			below = append(below, host.Underlay+" for "+host.Node.Name)
		}
	}
	switch {
	case tunnel:
		return "A tunnel hides the network under it. Search that next, between the hosts' own addresses" +
			phrase.Known(": %s", strings.Join(below, ", ")) + "."
	case summary.Via != "" && len(summary.Hosts) > 1:
		return fmt.Sprintf("%s is not the receiver's own address, so a Service, a load balancer or NAT is on the way. "+
			"Search %s next, from a host that reaches it.", summary.Via, summary.Hosts[1].Node.Address)
	}
	return ""
}
