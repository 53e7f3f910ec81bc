// Package routegraph merges the routes of a locate event into one graph, and
// draws it for a terminal or a page.
package routegraph

import (
	"cmp"
	"net/netip"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/printable"
	"wireproof/report/doc"
)

// maxLinks is the most links that are drawn into one hop.
const maxLinks = 32

// silent stands for a hop that gave no answer.
const silent = "*"

// Graph is the merged routes, as the links that lead into each hop.
type Graph struct {
	Hops []Hop
	// Partial says that some counts leave out flows whose hop was not asked.
	Partial bool
	// folded names the routers that are drawn as one.
	folded map[place]string
}

// Hop is the links into one hop. Omitted counts further ones.
type Hop struct {
	Number  int
	Links   []Link
	Omitted int
}

// Link joins two hops, and counts the flows that were traced over it.
type Link struct {
	From, To              string
	Bad, Clean, Undamaged int
	// Suspect marks To, or the link itself, as a suspect. Within says that To lies in a place, and so is not cleared.
	Suspect, Within bool
}

// Figure draws the routes of l. It is nil if no flow was traced.
func Figure(l *event.Locate) doc.Block {
	g := newGraph(l)
	if g == nil {
		return nil
	}
	return doc.Figure{Text: g.table(), HTML: g.writeSVG, CSS: graphCSS}
}

func newGraph(l *event.Locate) *Graph {
	g := &Graph{folded: folds(l)}
	for i := range l.Flows {
		g.add(&l.Flows[i], printable.Line(cmp.Or(l.Sender.Name, l.Sender.Address)))
	}
	if len(g.Hops) == 0 {
		return nil
	}
	for i := range g.Hops {
		hop := &g.Hops[i]
		for j := range hop.Links {
			hop.Links[j].markSuspects(hop.Number, l.Places)
		}
		hop.trim()
	}
	return g
}

func (g *Graph) add(f *event.TestedFlow, sender string) {
	const maxHops = 64
	from := sender
	for i, address := range f.Hops[:min(len(f.Hops), maxHops)] {
		to := silent
		if address != nil {
			to = cmp.Or(g.folded[place{i + 1, *address}], printable.Line(*address))
		} else if slices.Contains(f.Unasked, i+1) {
			to, g.Partial = "", true
		}
		if len(g.Hops) == i {
			g.Hops = append(g.Hops, Hop{Number: i + 1})
		}
		if to != "" && (from != "" || i == 0) {
			g.Hops[i].link(from, to).count(f.State)
		}
		from = to
	}
}

func (h *Hop) link(from, to string) *Link {
	i := slices.IndexFunc(h.Links, func(l Link) bool { return l.From == from && l.To == to })
	if i < 0 {
		i, h.Links = len(h.Links), append(h.Links, Link{From: from, To: to})
	}
	return &h.Links[i]
}

func (l *Link) count(state event.FlowState) {
	switch state {
	case event.FlowBad:
		l.Bad++
	case event.FlowClean:
		l.Clean++
	default:
		l.Undamaged++
	}
}

func (l *Link) markSuspects(number int, places []event.Place) {
	for _, place := range places {
		for i, hop := range place.Hops {
			here := slices.Contains(hop.Addresses, l.To) || len(hop.Addresses) == 0 && l.To == silent && l.Bad > 0
			if place.Evidence == event.ByLink {
				here = here && i > 0 && slices.Contains(place.Hops[i-1].Addresses, l.From)
			}
			if here && hop.Hop == number {
				l.Suspect, l.Within = l.Suspect || hop.Suspect, true
			}
		}
	}
}

// trim keeps the links that matter most, in the order of their addresses.
func (h *Hop) trim() {
	slices.SortStableFunc(h.Links, func(a, b Link) int { return cmp.Compare(b.Bad, a.Bad) })
	h.Omitted = max(0, len(h.Links)-maxLinks)
	h.Links = h.Links[:len(h.Links)-h.Omitted]
	slices.SortFunc(h.Links, func(a, b Link) int { return cmp.Or(compare(a.From, b.From), compare(a.To, b.To)) })
}

func compare(a, b string) int {
	x, _ := netip.ParseAddr(a)
	y, _ := netip.ParseAddr(b)
	return cmp.Or(x.Compare(y), cmp.Compare(a, b))
}

func (g *Graph) any(holds func(Link) bool) bool {
	return slices.ContainsFunc(g.Hops, func(h Hop) bool { return slices.ContainsFunc(h.Links, holds) })
}

// notes explain the graph's gaps.
func (g *Graph) notes() (notes []string) {
	if g.any(func(l Link) bool { return l.To == silent }) {
		notes = append(notes, silent+" is a hop that gave no answer.")
	}
	if len(g.folded) > 0 {
		notes = append(notes, "Routers that no bad flow was seen to cross are drawn as one.")
	}
	if g.Partial {
		notes = append(notes, "Routers limit their answers, so some links count fewer flows than cross them.")
	}
	return notes
}
