package blame

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
)

const (
	// maxWork bounds the search through all choices: their number, times the corrupt pairs.
	maxWork = 1 << 23
	// maxPasses bounds the search that improves one node at a time.
	maxPasses = 20
	maxTies   = 64
)

// cost ranks choices of causes, field by field.
type cost struct {
	// assumptions counts the causes, and the intact pairs that they should have damaged.
	assumptions, causes int
	// roles breaks a tie in favour of the choice that blames fewer directions of nodes.
	roles int
}

func (c cost) plus(d cost) cost {
	return cost{c.assumptions + d.assumptions, c.causes + d.causes, c.roles + d.roles}
}

func (c cost) ties(d cost) bool { return c.assumptions == d.assumptions && c.causes == d.causes }

func (c cost) below(d cost) bool {
	return cmp.Or(c.assumptions-d.assumptions, c.causes-d.causes, c.roles-d.roles) < 0
}

// cost counts the node's own role, and its corrupt pairs that no blamed node explains. With shareOnly
// it skips the incoming pairs that their sender counts, so that a sum over a oldGroup counts each pair
// once.
func (p *vertex) cost(shareOnly bool) cost {
	causes, intact := min(1, int(p.blamed)), 0
	if p.blamed&sends != 0 {
		intact += p.intactTo
	} else {
		for _, receiver := range p.to {
			if receiver.blamed&receives == 0 {
				causes++
			}
		}
	}
	if p.blamed&receives != 0 {
		intact += p.intactFrom
	} else {
		for _, sender := range p.from {
			if sender.blamed&sends == 0 && sender != p && (!shareOnly || !sender.canBeBlamed()) {
				causes++
			}
		}
	}
	return cost{causes + intact, causes, bits.OnesCount8(uint8(p.blamed))}
}

func (p *vertex) canBeBlamed() bool { return len(p.possible) > 1 }

// oldGroup is a set of nodes that can be blamed, joined by corrupt pairs. What is
// best for one oldGroup does not depend on another.
type oldGroup struct {
	vertices []*vertex
	best     cost
	// choices gives each vertex a role. The first is the best so far, and the others tie with it.
	choices [][]role
}

func groupsOf(vertices []*vertex) (groups []*oldGroup) {
	grouped := make([]bool, len(vertices))
	for _, first := range vertices {
		g := &oldGroup{}
		join := func(candidates ...*vertex) {
			for _, p := range candidates {
				if p.canBeBlamed() && !grouped[p.order] {
					grouped[p.order], g.vertices = true, append(g.vertices, p)
				}
			}
		}
		join(first)
		for visited := 0; visited != len(g.vertices); visited++ { // the list grows meanwhile
			join(g.vertices[visited].to...)
			join(g.vertices[visited].from...)
		}
		if len(g.vertices) > 0 {
			groups = append(groups, g)
		}
	}
	return groups
}

// choose blames the oldGroup's nodes, and records what equally good choices name instead.
func (g *oldGroup) choose(others oldAlternatives) {
	choices, pairs := 1, 0
	for _, p := range g.vertices {
		choices, pairs = min(choices*len(p.possible), maxWork+1), pairs+len(p.to)+len(p.from)
	}
	if choices <= maxWork/pairs {
		g.tryAll(g.vertices)
	} else {
		for _, start := range []role{sends, receives, sends | receives} {
			g.improve(start, slices.All(g.vertices))
			g.improve(start, slices.Backward(g.vertices))
		}
	}
	for i, p := range g.vertices {
		p.blamed = g.choices[0][i]
	}
	for _, tie := range g.choices[1:] {
		g.compare(tie, others)
	}
	g.addSwaps(others)
}

// addSwaps finds the ties among nodes that have no intact pair. If every pair of a large mesh is
// corrupt, any one node could be the innocent one, and the bounded search does not try them all.
func (g *oldGroup) addSwaps(others oldAlternatives) {
	const both = sends | receives
	uncleared := func(p *vertex) bool { return p.intactTo+p.intactFrom == 0 && slices.Contains(p.possible, both) }
	i := slices.IndexFunc(g.vertices, func(p *vertex) bool { return p.blamed == 0 && uncleared(p) })
	if i < 0 {
		return
	}
	spare := g.vertices[i]
	for _, p := range g.vertices {
		if p.blamed != both || !uncleared(p) {
			continue
		}
		p.blamed, spare.blamed = 0, both
		if p.cost(false).causes == 0 {
			others.add(p.oldCause(both), spare.oldCause(both))
		}
		p.blamed, spare.blamed = both, 0
	}
}

func (g *oldGroup) tryAll(undecided []*vertex) {
	if len(undecided) == 0 {
		g.consider()
		return
	}
	for _, r := range slices.Backward(undecided[0].possible) {
		undecided[0].blamed = r
		g.tryAll(undecided[1:])
	}
}

// improve is a local search. It starts every node that allows it in one role, and then gives each node
// in turn its best role until none changes.
func (g *oldGroup) improve(start role, turns iter.Seq2[int, *vertex]) {
	for _, p := range g.vertices {
		p.blamed = 0
		if slices.Contains(p.possible, start) {
			p.blamed = start
		}
	}
	for pass, changed := 0, true; changed && pass < maxPasses; pass++ {
		changed = false
		for _, p := range turns {
			best, least := p.blamed, p.cost(false)
			for _, r := range p.possible {
				p.blamed = r
				if c := p.cost(false); c.below(least) {
					best, least, changed = r, c, true
				}
			}
			p.blamed = best
		}
	}
	g.consider()
}

// consider keeps the present choice, unless a better one is known.
func (g *oldGroup) consider() {
	var total cost
	for _, p := range g.vertices {
		total = total.plus(p.cost(true))
	}
	switch {
	case len(g.choices) == 0 || total.below(g.best) && !total.ties(g.best):
		g.best, g.choices = total, [][]role{g.roles()}
	case total.below(g.best):
		g.best, g.choices = total, slices.Insert(g.choices, 0, g.roles())
	case total.ties(g.best) && len(g.choices) < maxTies:
		g.choices = append(g.choices, g.roles())
	}
}

func (g *oldGroup) roles() (roles []role) {
	for _, p := range g.vertices {
		roles = append(roles, p.blamed)
	}
	return roles
}

// compare records an alternative for each corrupt pair that an equally good choice explains by another oldCause.
func (g *oldGroup) compare(tie []role, others oldAlternatives) {
	for i, p := range g.vertices {
		p.rival = tie[i]
	}
	check := func(sender, receiver *vertex) {
		chosen, other := causeOf(sender, receiver, asChosen), causeOf(sender, receiver, asRival)
		if !chosen.holds(asRival) && !other.holds(asChosen) {
			others.add(chosen, other)
		}
	}
	for _, p := range g.vertices {
		for _, receiver := range p.to {
			check(p, receiver)
		}
		for _, sender := range p.from {
			check(sender, p)
		}
	}
}
