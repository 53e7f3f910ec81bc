package align

import "wireproof/internal/event"

const (
	// runReach is how far from either end of a box a short run is looked for.
	runReach = 48
	// A run has at least minRun bytes, of as many values, and one more for each runStep bytes that it skips.
	minRun  = 4
	runStep = 8
	// A run must stand only once within runNearby bytes.
	runNearby = 2048
)

// shiftedRun finds a few intact bytes between two replacements, the first of which changed the length.
// They are too few to be an anchor. Calling them overwritten would cost less, but be false.
func (d differ) shiftedRun(box Edit) (run Edit, ok bool) {
	head := Edit{box.A0, min(box.A1, box.A0+runReach), box.B0, min(box.B1, box.B0+runReach)}
	tail := Edit{max(box.A0, box.A1-runReach), box.A1, max(box.B0, box.B1-runReach), box.B1}
	run, ok = d.firstRun(box, head)
	if !ok && head != tail {
		return d.firstRun(box, tail)
	}
	return run, ok
}

// firstRun returns the best run of box that begins in a window.
func (d differ) firstRun(box, window Edit) (best Edit, ok bool) {
	d.spend(window.lenA() * window.lenB() / 8)
	bestScore := 0
	x, y := d.was(window).Bytes(), d.is(window).Bytes()
	for p := 0; p+minRun <= len(x); p++ {
		for q := 0; q+minRun <= len(y); q++ {
			i, j := window.A0+p, window.B0+q
			if x[p] != y[q] || x[p+1] != y[q+1] || i-box.A0 == j-box.B0 || p > 0 && q > 0 && x[p-1] == y[q-1] {
				continue
			}
			n := d.a.Slice(i, min(box.A1, i+sureLength)).CommonPrefix(d.b.Slice(j, box.B1))
			run := Edit{i, i + n, j, j + n}
			skipped := min(max(i-box.A0, j-box.B0), max(box.A1-run.A1, box.B1-run.B1))
			score := n + 1 - minRun - skipped/runStep
			if score > bestScore && d.isRun(box, run) {
				best, bestScore = run, score
			}
		}
	}
	return best, bestScore > 0
}

// isRun says that a match is unlikely to be chance. Where the length has not changed overall, it must be most of box.
func (d differ) isRun(box, run Edit) bool {
	if box.inPlace() && (run.lenA() < minRun+2 || 2*run.lenA() < box.lenA()) {
		return false
	}
	var seen [256]bool
	values, bytes := 0, d.was(run)
	for _, c := range bytes.Bytes() {
		if !seen[c] {
			seen[c], values = true, values+1
		}
	}
	if values < minRun {
		return false
	}
	d.spend(runNearby / 8)
	return d.a.Slice(max(0, run.A0-runNearby), run.A1-1).index(bytes) < 0 &&
		d.a.Slice(run.A0+1, min(d.a.Len(), run.A1+runNearby)).index(bytes) < 0
}

// beforeRun appends the hunks of a box that a shifted run follows. A short one
// ends in its loss or gain, which keeps the run from merging with the damage around it.
func (d differ) beforeRun(hunks []hunk, box Edit) []hunk {
	box = d.trim(box)
	shorter := min(box.lenA(), box.lenB())
	if shorter > 2*minRun {
		return d.split(hunks, box)
	}
	for _, h := range d.cutAt(box, shorter) {
		hunks = d.join(hunks, h)
	}
	return hunks
}

// Replace says with no search what turned a[e.A0:e.A1] into b[e.B0:e.B1]: damage in place, then a loss or a gain.
func Replace(a, b Buffer, e Edit) (changes []Change) {
	d := differ{a: a, b: b}
	e = d.trim(e)
	n := min(e.lenA(), e.lenB())
	inPlace, rest := Edit{e.A0, e.A0 + n, e.B0, e.B0 + n}, Edit{e.A0 + n, e.A1, e.B0 + n, e.B1}
	switch h := d.measure(d.trim(inPlace)); {
	case h.lenA() == 0:
	case h.flips <= maxFlips:
		changes = append(changes, ChangeAt(event.Bitflip, h.Edit, h.lenA()))
	case h.zero:
		changes = append(changes, ChangeAt(event.Zeroed, h.Edit, h.lenA()))
	default:
		changes = append(changes, ChangeAt(event.Overwritten, h.Edit, h.lenA()))
	}
	switch {
	case rest.lenA() > 0:
		changes = append(changes, d.loss(rest, rest))
	case rest.lenB() > 0:
		changes = append(changes, ChangeAt(event.Inserted, rest, rest.lenB()))
	}
	return changes
}
