package blame

import (
	"cmp"
	"maps"
	"slices"

	"wireproof/internal/event"
)

// maxLabelsTried bounds the passes over a large mesh's pairs.
const maxLabelsTried = 16

// pairCounts counts the pairs in a scope that are intact, or corrupt and not yet explained.
type pairCounts struct{ corrupt, intact int }

func (t pairCounts) all() int { return t.corrupt + t.intact }
func (t pairCounts) plus(u pairCounts) pairCounts {
	return pairCounts{t.corrupt + u.corrupt, t.intact + u.intact}
}
func (t pairCounts) minus(u pairCounts) pairCounts {
	return pairCounts{t.corrupt - u.corrupt, t.intact - u.intact}
}

type scored struct {
	event.LabelScope
	pairCounts
	values map[event.Node]string
}

// byLabel returns the label that fits the unexplained pairs best, if any does.
func (c *sharedSearch) byLabel() oldExplanation {
	byKey := map[string]map[event.Node]string{}
	for i := range c.Hosts {
		for key, value := range c.Hosts[i].Labels {
			if byKey[key] == nil {
				byKey[key] = map[event.Node]string{}
			}
			byKey[key][c.Hosts[i].Node] = value
		}
	}
	var all []scored
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		// A label that all nodes share, or none, sets no oldGroup apart.
		distinct := len(slices.Compact(slices.Sorted(maps.Values(byKey[key]))))
		if distinct < len(byKey[key]) && (distinct > 1 || len(byKey[key]) < len(c.Hosts)) {
			all = append(all, c.scopes(key, byKey[key])...)
		}
	}
	slices.SortStableFunc(all, func(a, b scored) int { return cmp.Compare(b.corrupt-b.intact, a.corrupt-a.intact) })
	for _, s := range all[:min(len(all), maxLabelsTried)] {
		if a, ok := c.explain(s); ok {
			return a
		}
	}
	return oldExplanation{}
}

// scopes lists those of one label in which most pairs are corrupt, and not by chance.
func (c *sharedSearch) scopes(key string, values map[event.Node]string) []scored {
	cells, from, to := map[[2]string]pairCounts{}, map[string]pairCounts{}, map[string]pairCounts{}
	var total pairCounts
	for i := range c.Pairs {
		pair, one := &c.Pairs[i], pairCounts{intact: 1}
		if pair.Verdict == event.Corrupt && c.unexplained[pair.Ends()] {
			one = pairCounts{corrupt: 1}
		} else if pair.Verdict != event.Intact {
			continue
		}
		a, b := values[pair.Sender], values[pair.Receiver]
		cells[[2]string{a, b}] = cells[[2]string{a, b}].plus(one)
		from[a], to[b], total = from[a].plus(one), to[b].plus(one), total.plus(one)
	}
	var found []scored
	tried := 2*len(cells) + 7*len(from)
	try := func(scope event.Scope, value, other string, t pairCounts) {
		if value != "" && t.corrupt > t.intact && unlikely(t, total, tried) {
			label := event.LabelScope{Key: key, Scope: scope, Value: value, Other: other}
			found = append(found, scored{label, t, values})
		}
	}
	inOrder := func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }
	for _, cell := range slices.SortedFunc(maps.Keys(cells), inOrder) {
		if a, b := cell[0], cell[1]; a != b && b != "" {
			try(event.ScopeFromTo, a, b, cells[cell])
			try(event.ScopeBetween, min(a, b), max(a, b), cells[cell].plus(cells[[2]string{b, a}]))
		}
	}
	for _, value := range slices.Compact(slices.Sorted(maps.Values(values))) {
		within := cells[[2]string{value, value}]
		leaving, entering := from[value].minus(within), to[value].minus(within)
		try(event.ScopeWithin, value, "", within)
		try(event.ScopeLeaving, value, "", leaving)
		try(event.ScopeEntering, value, "", entering)
		try(event.ScopeCrossing, value, "", leaving.plus(entering))
		try(event.ScopeFrom, value, "", from[value])
		try(event.ScopeTo, value, "", to[value])
		try(event.ScopeAt, value, "", from[value].plus(entering))
	}
	return found
}

// explain accepts a scope only if it replaces several suspects, and if every node with the label has a
// corrupt pair. A node without one shows that the label is not the oldCause.
func (c *sharedSearch) explain(s scored) (oldExplanation, bool) {
	a := oldExplanation{event.Shared{Label: &s.LabelScope, Corrupt: s.corrupt, Intact: s.intact}, map[event.Ends]bool{}}
	touched := map[event.Node]bool{}
	for i := range c.Pairs {
		pair := &c.Pairs[i]
		if pair.Verdict == event.Incomplete || !s.Holds(s.values[pair.Sender], s.values[pair.Receiver]) {
			continue
		}
		unexplained := c.unexplained[pair.Ends()]
		if unexplained {
			a.pairs[pair.Ends()] = true
		}
		touched[pair.Sender] = touched[pair.Sender] || unexplained
		touched[pair.Receiver] = touched[pair.Receiver] || unexplained
	}
	for node, was := range touched {
		if value := s.values[node]; !was && value != "" && (value == s.Value || value == s.Other) {
			return oldExplanation{}, false
		}
	}
	// Two bad nodes often have some label in common.
	least := 2
	if s.Scope == event.ScopeFrom || s.Scope == event.ScopeTo || s.Scope == event.ScopeAt {
		least = 3
	}
	return a, len(c.explainedBy(a.pairs)) >= least
}
