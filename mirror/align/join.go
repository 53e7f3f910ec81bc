package align

import (
	"slices"

	"wireproof/internal/event"
)

const (
	// A copy from elsewhere splits into a loss, a gain and at most a short hunk at each end.
	hunksPerCopy = 4
	// longestChance is the longest match that unrelated data of one sort is expected to have.
	longestChance = 96
	// longestCopy bounds a copy that split into hunks. Otherwise any two faults cost a search of all between.
	longestCopy = 16 << 20
)

func (e *explainer) weigh() {
	e.balance = make([]uint64, len(e.hunks)+1)
	for i, h := range e.hunks {
		e.balance[i+1] = e.balance[i] + weight(e.is(h.Edit)) - weight(e.was(h.Edit))
	}
}

// weight is a hash of p that ignores the order of its bytes.
func weight(b Buffer) (sum uint64) {
	for _, p := range b.Pieces(Piece) {
		for ; len(p) >= 4; p = p[4:] {
			sum += weights[p[0]] + weights[p[1]] + weights[p[2]] + weights[p[3]]
		}
		for _, c := range p {
			sum += weights[c]
		}
	}
	return sum
}

var weights = func() (table [256]uint64) {
	for c := range table {
		x := (uint64(c) + 1) * 0x9e3779b97f4a7c15
		table[c] = (x ^ x>>29) * x
	}
	return table
}()

// findMoves looks for the shortest runs of hunks that are one move each.
func (e *explainer) findMoves() {
	starts := map[uint64][]int{}
	for j := range e.hunks {
		starts[e.balance[j]] = append(starts[e.balance[j]], j)
		for _, i := range slices.Backward(starts[e.balance[j+1]]) {
			if e.spent() || e.tryMove(i, j) {
				clear(starts)
				break
			}
		}
	}
}

func (e *explainer) tryMove(i, j int) bool {
	if e.balance[i] != e.balance[j+1] || !e.covering(i, j).inPlace() {
		return false
	}
	c, ok := e.move(e.covering(i, j), e.room(i, j))
	if ok {
		e.settle(i, j, c)
	}
	return ok
}

// findPairs looks for the two ends of a move that has other damage between them.
func (e *explainer) findPairs() {
	open := map[uint64]int{}
	for j, h := range e.hunks {
		if e.done[j] || h.unaligned {
			continue
		}
		gained := e.balance[j+1] - e.balance[j]
		if i, ok := open[-gained]; ok && e.tryPair(i, j) {
			delete(open, -gained)
		} else {
			open[gained] = j
		}
	}
}

func (e *explainer) tryPair(i, j int) bool {
	first, second := e.hunks[i].Edit, e.hunks[j].Edit
	var c Change
	ok := first.lenA() == second.lenB() && first.lenB() == second.lenA()
	switch {
	case ok && first.oneSided():
		second = second.shifted(-e.slackBefore(second, e.room(j, j)))
		c, ok = e.asMove(first, second, e.room(i, j))
		ok = ok && c.Kind == event.Displaced && c.Distance != 0
	case ok:
		// Two flips that undo each other are more likely than a swap around other damage.
		c, ok = swapOf(first, second), e.hunks[i].flips > maxFlips && e.crossed(first, second)
	}
	if ok {
		e.hunks[i].Edit, e.hunks[j].Edit = c.Edits[0], c.Edits[1]
		e.done[i], e.done[j] = true, true
		e.changes = append(e.changes, c)
	}
	return ok
}

// findCopies looks for runs of hunks that are one block, overwritten with
// zeros or with bytes from elsewhere in the original.
func (e *explainer) findCopies() {
	for i := range e.hunks {
		for j := min(i+hunksPerCopy, len(e.hunks)) - 1; j > i; j-- {
			shifts := slices.ContainsFunc(e.hunks[i:j], func(h hunk) bool { return h.oneSided() })
			if shifts && e.tryCopy(i, j) {
				break
			}
		}
	}
}

func (e *explainer) tryCopy(i, j int) bool {
	block := e.covering(i, j)
	if i == j || !block.inPlace() || block.lenA() > longestCopy || slices.Contains(e.done[i:j+1], true) {
		return false
	}
	h := e.measure(e.trim(block))
	if h.flips <= maxFlips {
		return false
	}
	c := e.name(h, e.room(i, j))
	// Bytes that moved by a few places only shifted, after a loss or a gain.
	copied := c.Copied && max(c.CopyOf-c.Offset, c.Offset-c.CopyOf) >= min(minCopy, c.Length/minCopy)
	if !copied && !h.zero {
		return false
	}
	e.settle(i, j, c)
	return true
}

// findBrokenBlocks looks for one overwritten block that chance matches broke up, as
// happens when text overwrites text. Most of it must be new bytes.
func (e *explainer) findBrokenBlocks() {
	var j int
	for i := 0; i < len(e.hunks); i = j + 1 {
		fresh := e.hunks[i].cost() - findingCost
		for j = i; j+1 < len(e.hunks) && e.joinedByChance(j); j++ {
			fresh += e.hunks[j+1].cost() - findingCost
		}
		block := e.trim(e.covering(i, j))
		if j > i && block.inPlace() && 2*fresh+(j-i)*findingCost >= block.lenA() && fresh > longestChance/2 {
			e.settle(i, j, e.name(e.measure(block), e.room(i, j)))
		}
	}
}

func (e *explainer) joinedByChance(i int) bool {
	first, second := e.hunks[i], e.hunks[i+1]
	return !e.done[i] && !e.done[i+1] && !second.unaligned && !first.unaligned && !first.zero && !second.zero &&
		second.A0-first.A1 <= longestChance && e.commonplace(first.A1, second.A0)
}
