package routegraph

import (
	"fmt"
	"slices"

	"wireproof/internal/event"
)

// minFolded is the fewest routers at one hop that are drawn as one.
const minFolded = 3

// place is an address at one hop.
type place struct {
	hop     int
	address string
}

// folds names the routers that are drawn as one: those at a hop that no bad flow crosses and no conclusion names.
func folds(l *event.Locate) map[place]string {
	shown := map[place]bool{}
	for _, f := range l.Flows {
		for i, address := range f.Hops {
			if address != nil {
				at := place{i + 1, *address}
				shown[at] = shown[at] || f.State == event.FlowBad || slices.Contains(l.SuspectHops, *address)
			}
		}
	}
	for _, p := range l.Places {
		for _, hop := range p.Hops {
			for _, address := range hop.Addresses {
				shown[place{hop.Hop, address}] = true
			}
		}
	}
	others := map[int]int{}
	for at, isShown := range shown {
		if !isShown {
			others[at.hop]++
		}
	}
	names := map[place]string{}
	for at, isShown := range shown {
		if n := others[at.hop]; !isShown && n >= minFolded {
			names[at] = fmt.Sprintf("(%d routers)", n)
		}
	}
	return names
}
