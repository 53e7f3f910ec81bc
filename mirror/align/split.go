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
	tailA, tailB := d.a.Slice(box.A1-n, box.A1), d.b.Slice(box.B1-n, box.B1)
	cut, gain, bestGain := 0, 0, 0
	for at, headA := range d.was(box).First(n).Pieces(Piece) {
		beside := func(b Buffer) []byte { return b.From(at).First(len(headA)).Bytes() }
		headB, endA, endB := beside(d.is(box)), beside(tailA), beside(tailB)
		for i := range headA {
			gain += same(headA[i], headB[i]) - same(endA[i], endB[i])
			if gain >= bestGain {
				cut, bestGain = at+i+1, gain
			}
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
	x, y := d.was(box), d.is(box)
	d.spend(x.Len() / 2)
	for from := x.CommonPrefix(y); from < x.Len(); {
		if len(hunks) >= d.limit {
			return giveUp(hunks, Edit{box.A0 + from, box.A1, box.B0 + from, box.B1})
		}
		to := from + beforeEqualWord(x.From(from), y.From(from))
		to -= x.Slice(from, to).CommonSuffix(y.Slice(from, to))
		hunks = d.push(hunks, Edit{box.A0 + from, box.A0 + to, box.B0 + from, box.B0 + to})
		from = to + x.From(to).CommonPrefix(y.From(to))
	}
	return hunks
}

// beforeEqualWord counts the bytes before the first word that is the same in two buffers of one length.
func beforeEqualWord(x, y Buffer) int {
	for at, p := range x.Pieces(block) {
		q := y.From(at).First(block).Bytes()
		for i := 0; i+8 <= len(p); i += 8 {
			if word(p, i) == word(q, i) {
				return at + i
			}
		}
	}
	return x.Len()
}

func giveUp(hunks []hunk, box Edit) []hunk {
	if last := len(hunks) - 1; last >= 0 && hunks[last].unaligned {
		hunks[last].Edit = hunks[last].Through(box)
		return hunks
	}
	return append(hunks, hunk{Edit: box, unaligned: true})
}
