package ledger

import (
	"maps"
	"slices"
	"time"

	"wireproof/internal/event"
)

const (
	maxSamples = 400
	// maxInterval keeps a damaged log's times within what a Duration holds.
	maxInterval = 366 * 24 * time.Hour
)

// Sample is an amount within a stretch of time.
type Sample struct {
	From, To time.Time
	Amount   float64
}

// period is a stretch of time, which is empty at first.
type period struct{ from, to time.Time }

func (s *period) holds(t time.Time) bool {
	return !s.to.IsZero() && !t.Before(s.from) && !t.After(s.to)
}

func (s *period) cover(from, to time.Time) {
	if s.to.IsZero() || from.Before(s.from) {
		s.from = from
	}
	if to.After(s.to) {
		s.to = to
	}
}

// chart holds what happened when. A coordinator's intervals include those of
// its children, so the two are kept apart.
type chart struct{ runs, children, mismatches timeline }

func (c *chart) addInterval(e *event.Interval, end time.Time) {
	line := &c.runs
	if e.Parent != "" {
		line = &c.children
	}
	if e.Seconds > 0 && e.Seconds < maxInterval.Seconds() {
		line.add(end, time.Duration(e.Seconds*float64(time.Second)), float64(e.BytesVerified))
	}
}

func (c *chart) addMismatch(m *event.Mismatch) {
	c.mismatches.add(m.Time, 0, float64(m.Count()))
}

func (c *chart) throughput() []Sample {
	if len(c.runs.slots) == 0 {
		return c.children.samples()
	}
	return c.runs.samples()
}

// timeline adds amounts into slots of time, which widen to stay few.
type timeline struct {
	// shift is the base 2 logarithm of a slot's width in nanoseconds.
	shift uint
	slots map[int64]*slot
}

type slot struct {
	period
	amount float64
}

// add spreads an amount evenly over the time that ends at end.
func (l *timeline) add(end time.Time, length time.Duration, amount float64) {
	if end.Year() < 1980 || end.Year() > 2200 {
		return
	}
	for l.slots == nil || length>>l.shift > 8 || len(l.slots) > maxSamples {
		l.widen()
	}
	to := end.UnixNano()
	if length <= 0 {
		l.fill(to>>l.shift, period{end, end}, amount)
	}
	for from := to - int64(length); from < to; {
		next := min(to, (from>>l.shift+1)<<l.shift)
		share := amount * float64(next-from) / float64(length)
		l.fill(from>>l.shift, period{time.Unix(0, from), time.Unix(0, next)}, share)
		from = next
	}
}

func (l *timeline) fill(key int64, when period, amount float64) {
	s := l.slots[key]
	if s == nil {
		s = &slot{}
		l.slots[key] = s
	}
	s.cover(when.from, when.to)
	s.amount += amount
}

func (l *timeline) widen() {
	narrow := l.slots
	l.shift, l.slots = l.shift+1, map[int64]*slot{}
	for key, s := range narrow {
		l.fill(key>>1, s.period, s.amount)
	}
}

func (l *timeline) samples() []Sample {
	var samples []Sample
	for _, key := range slices.Sorted(maps.Keys(l.slots)) {
		s := l.slots[key]
		samples = append(samples, Sample{s.from.UTC(), s.to.UTC(), s.amount})
	}
	return samples
}
