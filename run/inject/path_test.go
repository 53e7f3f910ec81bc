package inject

import (
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"wireproof/internal/event"
)

func set(t *testing.T, text string) (s Set) {
	t.Helper()
	if err := s.Set(text); err != nil {
		t.Fatal(err)
	}
	return s
}

// traffic is a second of a run: a control connection, 0, and some data
// connections, all sending 10,000 bytes at each tick.
type traffic struct {
	connections int
	direction   event.Direction
	tick        time.Duration
}

// damaged returns the connections that got a fault.
func (tr traffic) damaged(p *path) (hit []int) {
	var streams []*Writer
	for i := range tr.connections + 1 {
		c := p.connect(40000 + i)
		defer p.disconnect(c)
		streams = append(streams, p.writer(c, tr.direction, io.Discard))
	}
	for range time.Second / tr.tick {
		for i, s := range streams {
			before := p.injected()
			_, _ = s.Write(make([]byte, 10_000))
			if p.injected() > before && !slices.Contains(hit, i) {
				hit = append(hit, i)
			}
		}
		time.Sleep(tr.tick)
	}
	slices.Sort(hit)
	return hit
}

func TestConditions(t *testing.T) {
	usual := traffic{4, event.Forward, 10 * time.Millisecond} // 40 Mbit/s
	few, reverse, slow := usual, usual, usual
	few.connections, reverse.direction, slow.tick = 3, event.Reverse, 20*time.Millisecond
	all := []int{1, 2, 3, 4}
	type run struct {
		traffic
		want []int
	}
	for name, c := range map[string]struct {
		plan Plan
		runs []run
	}{
		"always":      {Plan{}, []run{{usual, all}, {reverse, all}, {traffic{0, event.Forward, usual.tick}, []int{0}}}},
		"busy":        {Plan{MinBusy: 4}, []run{{usual, all}, {few, nil}, {usual, all}}},
		"rate":        {Plan{MinRate: 30e6}, []run{{usual, all}, {slow, nil}, {usual, all}}},
		"direction":   {Plan{Direction: event.Reverse}, []run{{usual, nil}, {reverse, all}}},
		"ports":       {Plan{SourcePorts: set(t, "40001-/2")}, []run{{usual, []int{1, 3}}}},
		"connections": {Plan{Connections: set(t, "0, 2-3")}, []run{{usual, []int{0, 2, 3}}, {usual, nil}}},
		"duration":    {Plan{Duration: time.Second / 2}, []run{{usual, all}, {usual, nil}}},
		"early":       {Plan{Every: 1 << 50}, []run{{usual, []int{1}}, {usual, []int{1}}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.plan.Kind, c.plan.Every = event.Bitflip, max(c.plan.Every, 5000)
				p := &path{plan: c.plan.withDefaults()}
				for i, r := range c.runs {
					if got := r.damaged(p); !slices.Equal(got, r.want) {
						t.Errorf("run %d damaged connections %v, want %v", i, got, r.want)
					}
				}
			})
		})
	}
}

func TestBadSetsAreRefused(t *testing.T) {
	for _, text := range []string{"", "a", "-1", "3-1", "1,,2", "1-/0", "1/2", "99999999999999999999"} {
		if new(Set).Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
