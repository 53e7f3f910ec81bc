package align

import "slices"

// split appends the hunks of box to those before it.
func (d differ) split(hunks []hunk, box Edit) []hunk {
	for {
		box = d.trim(box)
		if box.oneSided() {
			return d.push(hunks, box)
		}
		if d.spent() || len(hunks) >= d.limit {
			return giveUp(hunks, box)
		}
		match, sure := d.anchor(box)
		if sure {
			hunks, box = d.split(hunks, before(box, match)), after(box, match)
			continue
		}
		if run, ok := d.shiftedRun(box); ok && 2*run.lenA() >= match.lenA() {
			hunks, box = d.beforeRun(hunks, before(box, run)), after(box, run)
			continue
		}
		for _, h := range d.cheapest(box, match) {
			hunks = d.join(hunks, h)
		}
		return hunks
	}
}

func before(box, match Edit) Edit { return Edit{box.A0, match.A0, box.B0, match.B0} }
func after(box, match Edit) Edit  { return Edit{match.A1, box.A1, match.B1, box.B1} }

// cheapest explains a box that has no sure anchor: as damage in place with at
// most one loss or gain, or by way of a doubtful match if that is simpler.
func (d differ) cheapest(box, match Edit) []hunk {
	shorter := min(box.lenA(), box.lenB())
	candidates := [][]hunk{d.cutAt(box, shorter)}
	if !box.inPlace() {
		candidates = append(candidates, d.cutAt(box, 0))
		if cut := d.bestCut(box); cut > 0 && cut < shorter {
			candidates = append(candidates, d.cutAt(box, cut))
		}
	}
	if match.lenA() >= max(4, min(shorter/32, 256)) && (!box.inPlace() || !isMinimal(candidates[0])) {
		candidates = append(candidates, d.split(d.split(nil, before(box, match)), after(box, match)))
	}
	return slices.MinFunc(candidates, func(x, y []hunk) int { return cost(x) - cost(y) })
}

// isMinimal says that no explanation with a loss and a gain in it can be simpler.
func isMinimal(hunks []hunk) bool { return cost(hunks) <= 2*findingCost }

// cutAt puts the whole difference in length after the box's first cut bytes.
func (d differ) cutAt(box Edit, cut int) []hunk {
	rest := min(box.lenA(), box.lenB()) - cut
	gap := Edit{box.A0 + cut, box.A1 - rest, box.B0 + cut, box.B1 - rest}
	hunks := d.push(d.inPlaceRuns(nil, before(box, gap)), gap)
	return d.inPlaceRuns(hunks, after(box, gap))
}

// bestCut returns the cut that leaves the fewest bytes differing.
func (d differ) bestCut(box Edit) int {
	n := min(box.lenA(), box.lenB())
	headA, headB := d.a[box.A0:][:n], d.b[box.B0:][:n]
	tailA, tailB := d.a[box.A1-n:][:n], d.b[box.B1-n:][:n]
	cut, gain, bestGain := 0, 0, 0
	for i := range n {
		gain += same(headA[i], headB[i]) - same(tailA[i], tailB[i])
		if gain >= bestGain {
			cut, bestGain = i+1, gain
		}
	}
	d.spend(2 * n)
	return cut
}

func same(x, y byte) int {
	if x == y {
		return 1
	}
	return 0
}

// inPlaceRuns appends the stretches that differ in a box of one length.
func (d differ) inPlaceRuns(hunks []hunk, box Edit) []hunk {
	x, y := d.a[box.A0:box.A1], d.b[box.B0:box.B1]
	d.spend(len(x) / 2)
	for from := CommonPrefix(x, y); from < len(x); {
		if len(hunks) >= d.limit {
			return giveUp(hunks, Edit{box.A0 + from, box.A1, box.B0 + from, box.B1})
		}
		to := from
		for to+8 <= len(x) && word(x, to) != word(y, to) {
			to += 8
		}
		if to+8 > len(x) {
			to = len(x)
		}
		to -= CommonSuffix(x[from:to], y[from:to])
		hunks = d.push(hunks, Edit{box.A0 + from, box.A0 + to, box.B0 + from, box.B0 + to})
		from = to + CommonPrefix(x[to:], y[to:])
	}
	return hunks
}

func giveUp(hunks []hunk, box Edit) []hunk {
	if last := len(hunks) - 1; last >= 0 && hunks[last].unaligned {
		hunks[last].Edit = hunks[last].Through(box)
		return hunks
	}
	return append(hunks, hunk{Edit: box, unaligned: true})
}
