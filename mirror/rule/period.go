package rule

import (
	"bytes"
	"crypto/subtle"
	"slices"

	"wireproof/internal/event"
	"wireproof/mirror/align"
)

const (
	// Damage has a period if it is seen leastPeriods times. It is at most widestPeriodic bytes each time.
	leastPeriods   = 4
	widestPeriodic = lookahead / 2
)

// Period is the same damage, done again and again at one distance.
type Period struct {
	// The damage is to Size bytes, or is the gain of as many, at the offset First and Every bytes from there on.
	Every, First, Size int
	Effect             Effect
	// Value is what the bytes became or what was gained. Mask has the bits that flipped or are stuck.
	Value, Mask []byte
}

// Effect is what periodic damage does.
type Effect int

// The effects.
const (
	Replaced Effect = iota
	Flipped
	Stuck
	Dropped
	Gained
)

// periodRules are those that the first damage suggests.
func periodRules(a, b align.Buffer, plain []align.Change) (rules []*Rule) {
	var edits []align.Edit
	for _, c := range plain[:min(len(plain), sampledChanges)] {
		edits = append(edits, c.Edits[0])
	}
	for _, places := range [][]align.Edit{edits, differingRuns(a, b)} {
		for _, every := range likelyPeriods(places) {
			for _, example := range typicalPlaces(places, every) {
				for _, p := range periodsOf(a, b, example, every) {
					rules = append(rules, &Rule{Kind: event.RulePeriodic, Period: p, least: leastPeriods, next: p.next})
				}
			}
		}
	}
	return rules
}

// differingRuns lists the first bytes that differ in place. Where the period is short, the differ joins them.
func differingRuns(a, b align.Buffer) (runs []align.Edit) {
	if a.Len() != b.Len() {
		return nil
	}
	start := a.CommonPrefix(b)
	x, y := a.From(start).First(window).Bytes(), b.From(start).First(window).Bytes()
	for from := 0; from < len(x) && len(runs) < sampledChanges; {
		to := from
		for to < len(x) && x[to] != y[to] {
			to++
		}
		runs = append(runs, align.Edit{A0: start + from, A1: start + to, B0: start + from, B1: start + to})
		from = to + align.CommonPrefix(x[to:], y[to:])
	}
	return runs
}

// likelyPeriods returns the usual distance between places, and the greatest that divides all of them,
// since damage does not show where the bytes were like that already.
func likelyPeriods(places []align.Edit) []int {
	if len(places) < leastPeriods {
		return nil
	}
	var distances []int
	divisor := 0
	for i, e := range places[1:] {
		distance := e.A0 - places[i].A0
		distances = append(distances, distance)
		for distance > 0 {
			divisor, distance = distance, divisor%distance
		}
	}
	periods := slices.Compact([]int{distances[commonest(distances)], divisor})
	return slices.DeleteFunc(periods, func(every int) bool { return every < 2 })
}

// commonest returns the first index of the value that occurs most often.
func commonest[T comparable](values []T) (best int) {
	counts := map[T]int{}
	for _, value := range values {
		counts[value]++
	}
	for i, value := range values {
		if counts[value] > counts[values[best]] {
			best = i
		}
	}
	return best
}

// typicalPlaces returns a place of the usual size and phase. If others in place reach further, it returns
// that place widened as well.
func typicalPlaces(places []align.Edit, every int) []align.Edit {
	type shape struct{ phase, lost, gained int }
	shapes := make([]shape, len(places))
	for i, e := range places {
		shapes[i] = shape{e.A0 % every, e.A1 - e.A0, e.B1 - e.B0}
	}
	best := commonest(shapes)
	usual, e := shapes[best], places[best]
	before, after := 0, 0
	for _, s := range shapes {
		overlaps := s.phase < usual.phase+usual.lost && usual.phase < s.phase+s.lost
		if overlaps && s.lost == s.gained && usual.lost == usual.gained {
			before, after = max(before, usual.phase-s.phase), max(after, s.phase+s.lost-usual.phase-usual.lost)
		}
	}
	return slices.Compact([]align.Edit{e, {A0: e.A0 - before, A1: e.A1 + after, B0: e.B0 - before, B1: e.B1 + after}})
}

// periodsOf lists the effects that would give an example.
func periodsOf(a, b align.Buffer, example align.Edit, every int) []*Period {
	lost, gained := example.A1-example.A0, example.B1-example.B0
	if max(lost, gained) > widestPeriodic || lost >= every ||
		example.B0 < 0 || example.A1 > a.Len() || example.B1 > b.Len() {
		return nil
	}
	was, is := a.Slice(example.A0, example.A1).Bytes(), b.Slice(example.B0, example.B1).Bytes()
	period := func(effect Effect, first int, mask []byte) *Period {
		return &Period{Every: every, First: first, Size: max(lost, gained), Effect: effect, Value: is, Mask: mask}
	}
	first := example.A0 % every
	switch {
	case lost == 0 && first == 0 && example.A0 > 0:
		return []*Period{period(Gained, every, nil), period(Gained, 0, nil)}
	case lost == 0:
		return []*Period{period(Gained, first, nil)}
	case gained == 0:
		return []*Period{period(Dropped, first, nil)}
	case lost != gained:
		return nil
	}
	mask := make([]byte, lost)
	subtle.XORBytes(mask, was, is)
	return []*Period{period(Replaced, first, nil), period(Flipped, first, mask), period(Stuck, first, mask)}
}

func (p *Period) next(v view, from int) (site, bool) {
	first, size := p.First, p.Size
	if p.Effect == Gained { // a site is never empty, so this one is the byte before the gain, if there is one
		first, size = max(0, first-1), 1
	}
	at := first - v.offset
	if at < from {
		at += (from - at + p.Every - 1) / p.Every * p.Every
	}
	for ; at < len(v.data); at += p.Every {
		was := v.data[at:min(at+size, len(v.data))]
		if with := p.result(was); !bytes.Equal(was, with) {
			return site{at, len(was), with}, true
		}
	}
	return site{}, false
}

func (p *Period) result(was []byte) []byte {
	switch {
	case p.Effect == Replaced:
		return p.Value[:len(was)]
	case p.Effect == Dropped:
		return nil
	case p.Effect == Gained && p.First == 0:
		return slices.Concat(p.Value, was)
	case p.Effect == Gained:
		return slices.Concat(was, p.Value)
	}
	is := make([]byte, len(was))
	for i, c := range was {
		if p.Effect == Flipped {
			is[i] = c ^ p.Mask[i]
		} else {
			is[i] = c&^p.Mask[i] | p.Value[i]&p.Mask[i]
		}
	}
	return is
}
