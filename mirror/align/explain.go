package align

import "slices"

// explainer turns hunks into changes. What it has explained it replaces with
// the final edits, so that no two changes slide into each other.
type explainer struct {
	differ
	hunks   []hunk
	done    []bool
	changes []Change
	// balance[i] is an order-independent hash of the bytes that the hunks before i gained, less those that
	// they lost. A run of hunks that only rearranges bytes leaves it unchanged.
	balance []uint64
}

func (d differ) explain(hunks []hunk) []Change {
	e := explainer{differ: d, hunks: hunks, done: make([]bool, len(hunks))}
	if len(hunks) == 0 {
		return nil
	}
	e.slideLate()
	if !hunks[0].oneSided() || len(hunks) > 1 {
		e.weigh()
		last := len(hunks) - 1
		explained := e.tryMove(0, last) || e.tryCopy(0, last)
		if !explained {
			e.findMoves()
			e.findPairs()
			e.findCopies()
			e.findBrokenBlocks()
		}
	}
	for i, h := range hunks {
		if !e.done[i] {
			e.settle(i, i, e.name(h, e.room(i, i)))
		}
	}
	slices.SortStableFunc(e.changes, func(x, y Change) int {
		return x.Edits[0].A0 + x.Edits[0].B0 - y.Edits[0].A0 - y.Edits[0].B0
	})
	return e.changes
}

// room returns the range of hunks i to j, widened over the equal bytes on either side. A change may slide within it.
func (e *explainer) room(i, j int) Edit {
	room := Edit{0, e.a.Len(), 0, e.b.Len()}
	if i > 0 {
		room.A0, room.B0 = e.hunks[i-1].A1, e.hunks[i-1].B1
	}
	if j+1 < len(e.hunks) {
		room.A1, room.B1 = e.hunks[j+1].A0, e.hunks[j+1].B0
	}
	return room
}

func (e *explainer) covering(i, j int) Edit { return e.hunks[i].Through(e.hunks[j].Edit) }

// settle records that c explains hunks i to j.
func (e *explainer) settle(i, j int, c Change) {
	for k := i; k <= j; k++ {
		e.hunks[k].Edit, e.done[k] = c.Edits[0].Through(c.Edits[len(c.Edits)-1]), true
	}
	e.changes = append(e.changes, c)
}

func (e *explainer) slideLate() {
	for i, h := range slices.Backward(e.hunks) {
		if h.oneSided() {
			e.hunks[i].Edit = h.shifted(e.slackAfter(h.Edit, e.room(i, i)))
		}
	}
}
