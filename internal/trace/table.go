package trace

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"
)

const (
	// silentAfter is how many probes a hop must ignore, with no rate limit to explain it, to count as silent.
	silentAfter = 2
	// agreeing is how many flows must give the same answer before the rest are
	// spared the question.
	agreeing = 8
)

// Subject is a flow to trace.
type Subject struct {
	Port int
	// Control marks the flows that the others are compared with. A hop counts as
	// common to all only when flows of both kinds cross it.
	Control bool
}

// Table traces many flows to one destination, within routers' rate limits.
type Table struct {
	probe Prober
	rows  map[int]*row
	// levels is indexed by TTL, less one.
	levels []level
	// end is the TTL at which the destination first answered, or 0.
	end         int
	destination netip.Addr
}

// row is what is known of one flow.
type row struct {
	Route
	ignored [MaxHops]uint8
}

// NewTable returns an empty table.
func NewTable(probe Prober) *Table { return &Table{probe: probe, rows: map[int]*row{}} }

func (t *Table) row(port int) *row {
	if t.rows[port] == nil {
		t.rows[port] = &row{}
	}
	return t.rows[port]
}

// Route returns what is known of a flow.
func (t *Table) Route(port int) Route {
	r := t.row(port)
	route := Route{Hops: make([]Hop, t.reach(r)), Arrived: r.Arrived}
	copy(route.Hops, r.Hops)
	for i := range min(len(route.Hops), len(t.levels)) {
		if route.Hops[i].State == Unknown {
			route.Hops[i] = t.levels[i].common
		}
		if t.end > 0 && route.Hops[i].Address == t.destination {
			return Route{route.Hops[:i+1], true}
		}
	}
	return route
}

// reach is the highest TTL to ask of a flow. Its route may be longer than others.
func (t *Table) reach(r *row) int {
	// The usual length is the destination's TTL or, if that never answered, one past the last hop that did.
	switch usual := cmp.Or(t.end, len(t.levels)); {
	case r.Arrived:
		return len(r.Hops)
	case len(r.Hops) >= usual && r.At(len(r.Hops)).State == Answered:
		return min(MaxHops, len(r.Hops)+1)
	default:
		return max(len(r.Hops), usual)
	}
}

// Sweep sends every probe that the rate limits allow now, for the earlier subjects
// first. It says whether there is more to learn after a Refill.
func (t *Table) Sweep(ctx context.Context, subjects []Subject) (more bool, err error) {
	if len(t.levels) == 0 && len(subjects) > 0 {
		if err := t.measure(ctx, subjects); err != nil {
			return false, err
		}
	}
	// Bound the sweep: while answers are slow, some level is always ready for more probes.
	for began := time.Now(); time.Since(began) < Refill; {
		probes, more := t.plan(subjects)
		if len(probes) == 0 {
			return more, nil
		}
		if err := t.ask(ctx, probes); err != nil {
			return false, err
		}
	}
	return true, nil
}

// measure finds how long a route is, with one probe for each TTL. Different flows
// send them, so that silent hops are waited for together.
func (t *Table) measure(ctx context.Context, subjects []Subject) error {
	const maxSilence = 8
	answered := 0
	for ttl := 1; ttl <= min(MaxHops, answered+2*maxSilence) && t.end == 0; {
		var probes []Probe
		for _, subject := range subjects[:min(len(subjects), maxSilence, MaxHops+1-ttl)] {
			probes = append(probes, Probe{Port: subject.Port, TTL: ttl + len(probes)})
		}
		ttl += len(probes)
		answers, err := t.probe(ctx, probes)
		if err != nil {
			return err
		}
		for i, answer := range answers {
			if answer.From.IsValid() && t.end == 0 {
				answered = probes[i].TTL
				t.record(probes[i], answer)
			}
		}
	}
	t.level(max(t.end, min(MaxHops, answered+1)))
	if t.end > 0 {
		t.levels = t.levels[:t.end]
	}
	return nil
}

func (t *Table) level(ttl int) *level {
	for len(t.levels) < ttl {
		t.levels = append(t.levels, level{window: burst - 1})
	}
	return &t.levels[ttl-1]
}

func (t *Table) plan(subjects []Subject) (probes []Probe, more bool) {
	longest := 0
	for _, subject := range subjects {
		longest = max(longest, t.reach(t.row(subject.Port)))
	}
	for ttl := 1; ttl <= longest; ttl++ {
		l := t.level(ttl)
		l.common = t.commonAt(ttl, subjects)
		if l.common.State != Unknown {
			continue
		}
		room := l.window
		if l.limited && !l.rested() {
			room = 0
		}
		for _, subject := range subjects {
			if r := t.row(subject.Port); ttl <= t.reach(r) && r.At(ttl).State == Unknown {
				more = true
				if room == 0 {
					break
				}
				probes, room = append(probes, Probe{Port: subject.Port, TTL: ttl}), room-1
			}
		}
	}
	return probes, more
}

// commonAt returns the hop that stands for all flows at a TTL, if enough agree.
func (t *Table) commonAt(ttl int, subjects []Subject) Hop {
	var common Hop
	var agreed, all [2]int
	for _, subject := range subjects {
		kind := 0
		if subject.Control {
			kind = 1
		}
		all[kind]++
		hop := t.row(subject.Port).At(ttl)
		if hop.State == Unknown {
			continue
		} else if common.State != Unknown && hop != common {
			return Hop{}
		}
		common = hop
		agreed[kind]++
	}
	// Flows of one kind may well share a hop that the other kind avoids.
	if agreed[0]+agreed[1] < agreeing || agreed[0] < min(all[0], 3) || agreed[1] < min(all[1], 4) {
		return Hop{}
	}
	common.Assumed = true
	return common
}

func (t *Table) ask(ctx context.Context, probes []Probe) error {
	var rested [MaxHops]bool
	var asked, answered [MaxHops]int
	for i := range t.levels {
		rested[i] = t.levels[i].rested()
	}
	answers, err := t.probe(ctx, probes)
	if err != nil {
		return err
	}
	for i, probe := range probes {
		asked[probe.TTL-1]++
		if answers[i].From.IsValid() {
			answered[probe.TTL-1]++
			t.record(probe, answers[i])
		}
	}
	for _, probe := range probes {
		// After a Refill without probes, a rate-limited router answers at least one.
		if i, r := probe.TTL-1, t.row(probe.Port); rested[i] && answered[i] == 0 {
			r.ignored[i]++
			if r.ignored[i] == silentAfter && r.At(probe.TTL).State == Unknown {
				r.set(probe.TTL, Hop{State: Silent})
			}
		}
	}
	for i := range t.levels {
		if asked[i] > 0 {
			t.levels[i].adapt(asked[i], answered[i], rested[i])
		}
	}
	return nil
}

func (t *Table) record(probe Probe, answer Answer) {
	r := t.row(probe.Port)
	if r.Arrived && probe.TTL > len(r.Hops) {
		return
	}
	r.set(probe.TTL, Hop{State: Answered, Address: answer.From})
	if answer.Arrived {
		r.Hops, r.Arrived = slices.Clip(r.Hops[:probe.TTL]), true
		if t.end == 0 {
			t.end, t.destination = probe.TTL, answer.From
		}
	}
}

func (r *row) set(ttl int, hop Hop) {
	r.Hops = append(r.Hops, make([]Hop, max(0, ttl-len(r.Hops)))...)
	r.Hops[ttl-1] = hop
}
