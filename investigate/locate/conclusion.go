package locate

import (
	"fmt"
	"math"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// damagedTheOtherWay follows the conclusion of a search whose way back showed damage.
func damagedTheOtherWay(searched event.Direction) string {
	flag := "with -R"
	if searched == event.Reverse {
		flag = "without -R"
	}
	return "Data going the other way was damaged; to find where, run locate " + flag + "."
}

// conclusionOf words a search: first the place, or that none is shown, then how sure that is.
func conclusionOf(l *event.Locate) string {
	if l.Captured == event.InSender || l.Captured == event.InReceiver {
		return sentences(capturesSentence(l.Captured), badCount(l))
	}
	var all []string
	for i, place := range l.Places {
		all = append(all, placeSentences(place, i == 0)...)
	}
	if l.Unexplained > 0 {
		all = append(all, fmt.Sprintf("For %s on other routes, we could not identify the router.",
			phrase.Counted(l.Unexplained, "bad flow")))
	}
	if len(l.Places) == 0 && l.Spread != event.SpreadNone {
		all = append(all, "We could not identify the router.")
	}
	return sentences(append(all, spreadSentence(l), whyUnplaced(l), quotesSentence(l), capturesSentence(l.Captured))...)
}

func badCount(l *event.Locate) string {
	return fmt.Sprintf("In all, %d of %s are bad.", l.Count(event.FlowBad), phrase.Counted(len(l.Flows), "flow"))
}

func placeSentences(place event.Place, first bool) []string {
	opening := "The damage happens "
	if !first {
		opening = "It also happens "
	}
	suspect := place.Suspect()
	all := []string{opening + phrase.Where(suspect) + ".", phrase.NotCleared(suspect)}
	if place.Evidence == event.ByQuotes {
		return all
	}
	return append(all, fmt.Sprintf("Tracing found %s there and %s elsewhere; the chance of that by coincidence is %s.",
		phrase.Counted(len(place.Ports), "bad flow"),
		phrase.Counted(place.CleanFlows, "undamaged flow"), odds(place.Chance)))
}

// odds words a chance, rounded up to a power of ten, and never below one in a million.
func odds(chance float64) string {
	return "under 1 in " + phrase.Grouped(int64(math.Pow(10, min(6, math.Floor(1e-6-math.Log10(chance))))))
}

func spreadSentence(l *event.Locate) string {
	bad, all := l.Count(event.FlowBad), len(l.Flows)
	switch l.Spread {
	case event.SpreadNone:
		return "No damage was seen on " + phrase.Counted(all, "flow") + ", " + routesCovered(l.Routes) + "."
	case event.SpreadAll:
		return fmt.Sprintf("%d of %s are bad, which points at a host or at a hop that every route shares.",
			bad, phrase.Counted(all, "flow"))
	case event.SpreadPorts:
		if len(l.Places) > 0 {
			return badCount(l)
		}
		return badShare(l, "flow") + "."
	case event.SpreadConnections:
		return "Damage follows connections and not ports: the same source port was bad on one connection and " +
			"clean on the next. NAT and overlays do that, and probes then cannot follow the data. " +
			"Tested side by side, " + badShare(l, "connection") + "."
	default:
		if bad == 0 {
			return fmt.Sprintf("Damage was seen, but not on the %s of the search; more -t may tell.",
				phrase.Counted(all, "flow"))
		}
		return fmt.Sprintf("Damage hit %d of %s, and no route was shown to have more than its share.",
			bad, phrase.Counted(all, "flow"))
	}
}

// badShare gives the share of flows that are bad, and from it estimates the share of bad routes.
func badShare(l *event.Locate, noun string) string {
	bad, all := l.Count(event.FlowBad), len(l.Flows)
	verb := "are"
	if bad == 1 {
		verb = "is"
	}
	text := fmt.Sprintf("%d of %s %s bad", bad, phrase.Counted(all, noun), verb)
	share := float64(bad) / float64(all)
	if unsure := l.Count(event.FlowUndamaged); 10*unsure > all {
		return fmt.Sprintf("%s, and %d more carried too little to tell", text, unsure)
	} else if share > 0.55 {
		return fmt.Sprintf("%s, so about %.0f%% of the routes", text, 100*share)
	}
	text += fmt.Sprintf(", so about 1 route in %.0f", 1/share)
	low, high := wilson(share, float64(all))
	return text + fmt.Sprintf(" (%.0f%% to %.0f%% of them, with 95%% confidence)",
		math.Floor(100*low), math.Ceil(100*high))
}

// wilson is the 95% interval of a share of n.
func wilson(share, n float64) (low, high float64) {
	const z = 1.96
	centre, radius := share+z*z/(2*n), z*math.Sqrt(share*(1-share)/n+z*z/(4*n*n))
	return (centre - radius) / (1 + z*z/n), (centre + radius) / (1 + z*z/n)
}

func whyUnplaced(l *event.Locate) string {
	answered := slices.ContainsFunc(l.Flows, func(f event.TestedFlow) bool {
		return slices.ContainsFunc(f.Hops[:max(0, len(f.Hops)-1)], func(hop *string) bool { return hop != nil })
	})
	switch {
	case len(l.Places) > 0 || l.Spread == event.SpreadNone || l.Spread == event.SpreadConnections:
		return ""
	case l.Untraced != "":
		return "The flows could not be traced: " + l.Untraced + "."
	case l.Spread != event.SpreadPorts:
		return ""
	case answered:
		return "No hop that answered was shown to set them apart. " +
			"A hidden switch or link, or one queue of a host, would look like this."
	default:
		return "The path hides its hops. One queue of a host would also look like this."
	}
}

func quotesSentence(l *event.Locate) string {
	q := l.Quotes
	if q == nil {
		return ""
	}
	var quotes, damaged int
	for _, hop := range q.Hops {
		quotes, damaged = quotes+hop.Intact+hop.Damaged, damaged+hop.Damaged
	}
	switch {
	case q.DamagedFrom > 0:
	case len(l.Places) > 0:
		return ""
	case quotes == 0:
		return "The routers quote too little of a probe to show damage."
	case damaged > 0:
		return fmt.Sprintf("%d of %s that routers quoted came back damaged, which does not show where.",
			damaged, phrase.Counted(quotes, "probe"))
	default:
		return "Routers quoted " + phrase.Counted(quotes, "probe") + " intact. That clears none of them, " +
			"as a fault may spare probes, or come after the last quote."
	}
	text := "The payload that routers quote is " + phrase.Known("intact at hop %d, ", q.IntactAt) +
		fmt.Sprintf("damaged from hop %d on", q.DamagedFrom)
	switch {
	case q.WayBack == event.Corrupt:
		return text + ", but the way back does damage too, so the quotes may have been damaged there."
	case q.WayBack != event.Intact:
		return text + ", but the way back, which the quotes travel, was not tested."
	case q.IntactAt > 0 && len(l.Places) > 0 && l.Places[0].Evidence == event.ByQuotes:
		return text + ", and the way back is clean; the chance of that by coincidence is " +
			odds(l.Places[0].Chance) + "."
	default:
		return text + ", and the way back is clean."
	}
}
