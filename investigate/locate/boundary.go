package locate

import (
	"maps"
	"slices"

	"wireproof/internal/event"
)

// boundary is where quotes turn damaged, as TTLs. Zero is not shown.
type boundary struct {
	intactAt, damagedFrom int
	chance                float64
}

// boundary finds the first hop from which quotes are damaged at every later hop too. A single router
// that quotes wrongly shows nothing about the data.
func (q *quoting) boundary(limit float64) boundary {
	for i, hop := range q.hops {
		if hop.damaged == 0 {
			continue
		}
		var quotes, damaged int
		contradicted := false
		for _, later := range q.hops[i:] {
			quotes, damaged = quotes+later.quotes(), damaged+later.damaged
			contradicted = contradicted ||
				later.damaged == 0 && allFrom(hop.quotes(), later.intact, hop.damaged) <= quoteChance
		}
		// Only a fault that damages every packet leaves no quote intact, and then none after it either.
		total := damaged == quotes && damaged > hop.damaged
		if contradicted || !total && !hop.bothWays() {
			continue
		} else if damaged < leastDamaged {
			break
		}
		b, intact := boundary{damagedFrom: i + 1}, 0
		for j := i - 1; j >= 0 && q.hops[j].damaged == 0; j-- {
			intact += q.hops[j].intact
			if chance := allFrom(quotes, intact, damaged); chance <= limit {
				b.intactAt, b.chance = j+1, chance
				break
			}
		}
		return b
	}
	return boundary{}
}

// sharp says that more quotes would not move the boundary.
func (q *quoting) sharp() bool {
	b := q.boundary(quoteChance / 5)
	quotes := func(h quotedHop) bool { return h.quotes() > 0 }
	return b.damagedFrom > 0 && !slices.ContainsFunc(q.hops[b.intactAt:b.damagedFrom-1], quotes)
}

func (q *quoting) event() *event.Quotes {
	b := q.boundary(quoteChance)
	quotes := &event.Quotes{IntactAt: b.intactAt, DamagedFrom: b.damagedFrom, WayBack: q.wayBack}
	for i, hop := range q.hops {
		quotes.Hops = append(quotes.Hops, event.QuotedHop{Hop: i + 1, Intact: hop.intact, Damaged: hop.damaged})
	}
	return quotes
}

// place returns the hops of the boundary. A router may do its damage before or after it quotes, so both ends count.
func (q *quoting) place() (event.Place, bool) {
	b := q.boundary(quoteChance)
	if b.damagedFrom == 0 || q.wayBack != event.Intact {
		return event.Place{}, false
	}
	place := event.Place{Evidence: event.ByQuotes, Ports: q.flows.ports(), Chance: b.chance}
	nameable := b.intactAt > 0 && !q.unsteady
	for ttl := b.intactAt; ttl <= b.damagedFrom; ttl++ {
		hop := event.PlaceHop{Hop: ttl, Addresses: []string{}}
		if ttl > 0 {
			hop.Addresses = texts(slices.Collect(maps.Values(q.hops[ttl-1].from)))
			// A hop between the ends is as suspect as they are, so nothing is named unless it has exactly one address.
			nameable = nameable && (len(hop.Addresses) == 1 || ttl == b.intactAt || ttl == b.damagedFrom)
		}
		place.Hops = append(place.Hops, hop)
	}
	for i := range place.Hops {
		place.Hops[i].Suspect = nameable && len(place.Hops[i].Addresses) == 1
	}
	return place, true
}

// narrowed keeps those hops of the first place that lie within the quotes' boundary.
func narrowed(places []event.Place, quoted event.Place) []event.Place {
	if len(places) == 0 {
		return []event.Place{quoted}
	}
	place, from, to := &places[0], quoted.Hops[0].Hop, quoted.Hops[len(quoted.Hops)-1].Hop
	beyond := func(h event.PlaceHop) bool { return h.Hop < from || h.Hop > to }
	kept := slices.DeleteFunc(slices.Clone(place.Hops), beyond)
	if len(kept) == 0 {
		return places
	}
	if kept[0].Hop != place.Hops[0].Hop {
		place.After = ""
	}
	if kept[len(kept)-1].Hop != place.Hops[len(place.Hops)-1].Hop {
		place.Before = ""
	}
	place.Hops = kept
	return places
}

// allFrom is the chance that draws from these and others all come from these:
// Fisher's exact test, for a table with an empty cell.
func allFrom(these, others, draws int) float64 {
	chance := 1.0
	for i := range draws {
		chance *= float64(these-i) / float64(these+others-i)
	}
	return chance
}
