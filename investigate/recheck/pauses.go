package recheck

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// steadyChance is the least chance of a history's longest pause at which its fault still counts as steady.
	steadyChance = 0.02
	// shortestPause, in seconds, is more than a slow start or a stall explains, and than one interval hides.
	shortestPause = 2
	// steadyPauses is how many of its longest a steady fault's test lasts at most.
	steadyPauses = 20
)

// Span is a stretch of time.
type Span struct{ From, To time.Time }

// pause is a stretch between mismatches. Tested is the part of it with traffic, and elapsed
// runs from the first of that to the last. It is whole if mismatches end it on both sides.
type pause struct {
	tested, elapsed float64
	whole           bool
}

// cleanTime is how long a test must last for no pause of the fault to explain it. A fault that came and
// went has shown only a few pauses, so the next may be far longer, and it may also have paused between the tests.
func (h History) cleanTime() (_ time.Duration, cameAndWent bool) {
	pauses := h.pauses()
	if len(pauses) == 0 {
		return 0, false
	}
	var tested, longest float64
	for _, p := range pauses {
		tested, longest = tested+p.tested, max(longest, p.tested)
	}
	n := float64(len(pauses))
	isLong := func(p pause) bool { return p.tested >= longest/4 && p.elapsed >= shortestPause }
	// A run that stops at its first damage ends in a few mismatches, so it takes a pause after one.
	cameAndWent = n*math.Pow(1-longest/tested, n-1) < steadyChance && slices.ContainsFunc(pauses[1:], isLong)
	var seconds, count float64
	for _, p := range pauses {
		if p.tested < longest/4 {
			continue
		}
		if seconds += p.tested; cameAndWent {
			seconds += p.elapsed - p.tested
		}
		if p.whole {
			count++
		}
	}
	if seconds *= multiple(count, 1); !cameAndWent {
		seconds = min(seconds, steadyPauses*longest)
	}
	const century = 100 * 365 * 24 * 3600
	return time.Duration(min(century, seconds) * float64(time.Second)), cameAndWent
}

// apart is the share of the mismatches that were events of their own, and no echo of the one before.
func (h History) apart() float64 {
	pauses := h.pauses()
	var tested, apart float64
	for _, p := range pauses {
		tested += p.tested
	}
	if tested == 0 || len(h.Hits) == 0 {
		return 1
	}
	for _, p := range pauses {
		// At random, only 1 in 20 would follow so soon.
		if p.whole && p.tested > tested/float64(20*len(h.Hits)) {
			apart++
		}
	}
	return min(1, (1+apart)/float64(len(h.Hits)))
}

// pauses leaves out those with no traffic, in which nothing was learnt.
func (h History) pauses() (pauses []pause) {
	hits := slices.SortedFunc(slices.Values(h.Hits), time.Time.Compare)
	var open pause
	var began time.Time
	extend := func(from, to time.Time) {
		if to.After(from) {
			began = cmp.Or(began, from)
			open.tested, open.elapsed = open.tested+to.Sub(from).Seconds(), to.Sub(began).Seconds()
		}
	}
	end := func() {
		if open.tested > 0 {
			pauses = append(pauses, open)
		}
		open, began = pause{whole: true}, time.Time{}
	}
	for _, span := range joined(h.Tested) {
		for ; len(hits) > 0 && !hits[0].After(span.To); hits = hits[1:] {
			extend(span.From, hits[0])
			end()
			span.From = later(span.From, hits[0])
		}
		extend(span.From, span.To)
	}
	open.whole = open.whole && len(hits) > 0
	end()
	return pauses
}

// joined sorts spans, and makes one of those that overlap.
func joined(spans []Span) (apart []Span) {
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return a.From.Compare(b.From) }) {
		if last := len(apart) - 1; last >= 0 && !s.From.After(apart[last].To) {
			apart[last].To = later(apart[last].To, s.To)
		} else if s.To.After(s.From) {
			apart = append(apart, s)
		}
	}
	return apart
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
