package align

import "math/bits"

const (
	// An explanation costs findingCost for each finding, and one for each byte
	// that it has to spell out. The cheapest is the simplest.
	findingCost = 16
	maxFlips    = 3
)

// hunk is an edit that is in place, one-sided or unaligned.
type hunk struct {
	Edit
	unaligned bool
	// For a hunk in place: its flipped bits, counted only just past maxFlips,
	// and whether it became all zeros.
	flips int
	zero  bool
}

func (h hunk) replaced() bool { return !h.unaligned && h.inPlace() }

func (h hunk) cost() int {
	switch {
	case h.unaligned:
		return findingCost + max(h.lenA(), h.lenB())
	case h.inPlace() && (h.zero || h.flips <= maxFlips):
		return findingCost
	}
	return findingCost + h.lenB()
}

func cost(hunks []hunk) (sum int) {
	for _, h := range hunks {
		sum += h.cost()
	}
	return sum
}

func (d differ) measure(e Edit) hunk {
	h := hunk{Edit: e}
	if e.inPlace() {
		h.flips, h.zero = fewFlips(d.was(e), d.is(e)), d.is(e).allZero()
	}
	return h
}

// fewFlips counts the bits that differ, but stops once they are more than maxFlips.
func fewFlips(x, y Buffer) (flips int) {
	for at := 0; flips <= maxFlips; at++ {
		at += x.From(at).CommonPrefix(y.From(at))
		if at == x.Len() {
			break
		}
		flips += bits.OnesCount8(x.At(at) ^ y.At(at))
	}
	return flips
}

func (d differ) push(hunks []hunk, e Edit) []hunk {
	if e.lenA() == 0 && e.lenB() == 0 {
		return hunks
	}
	return d.join(hunks, d.measure(e))
}

// join appends h, merged with the hunks before it where one finding is simpler than two.
func (d differ) join(hunks []hunk, h hunk) []hunk {
	for len(hunks) > 0 {
		merged, ok := d.merge(hunks[len(hunks)-1], h)
		if !ok {
			break
		}
		hunks, h = hunks[:len(hunks)-1], merged
	}
	if h.unaligned || len(hunks) >= d.limit {
		return giveUp(hunks, h.Edit)
	}
	return append(hunks, h)
}

func (d differ) merge(first, second hunk) (hunk, bool) {
	if !first.replaced() || !second.replaced() {
		return hunk{}, false
	}
	gap := d.b.Slice(first.B1, second.B0)
	merged := hunk{
		Edit:  first.Through(second.Edit),
		flips: first.flips + second.flips,
		zero:  first.zero && second.zero && gap.allZero(),
	}
	if merged.flips <= maxFlips {
		return merged, gap.Len() < findingCost
	}
	// Between two long stretches of wrong bytes, a few right ones are chance.
	chance := !first.zero && !second.zero && gap.Len() < min(first.lenA()/4, second.lenA()/4, 256) &&
		d.commonplace(first.A1, second.A0)
	return merged, chance || merged.cost() <= first.cost()+second.cost()
}

// commonplace says that a[from:to] could match by chance: it is short, or its
// middle recurs nearby, as a run or a phrase does.
func (d differ) commonplace(from, to int) bool {
	const sample, nearby = 12, 2048
	if to-from < 2*sample {
		return true
	}
	at := (from + to - sample) / 2
	middle := d.a.Slice(at, at+sample)
	return d.a.Slice(max(0, at-nearby), at+sample-1).index(middle) >= 0 ||
		d.a.Slice(at+1, min(d.a.Len(), at+nearby)).index(middle) >= 0
}
