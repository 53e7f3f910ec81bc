package locate

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"
	"time"

	"wireproof/internal/trace"
)

const (
	// maxSwept bounds the pairs that are traced at once.
	maxSwept = 64
	// lastSweep is how far a sweep may overrun the budget, to trace what the last round damaged.
	lastSweep = 500 * time.Millisecond
)

// sweep sends the probes that routers will answer now. A router limits its answers to each sender,
// so a sender traces one pair at a time: mostly those with damage to trace, and otherwise each in turn.
func (s *search) sweep(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, max(lastSweep, s.left()))
	defer cancel()
	const mostly = 3
	s.sweeps++
	pairs := slices.Clone(s.pairs)
	slices.SortStableFunc(pairs, func(a, b *pair) int { return a.sweeps - b.sweeps })
	if s.sweeps%mostly != 0 {
		pairs = append(slices.DeleteFunc(slices.Clone(pairs), func(p *pair) bool { return p.backlog() == 0 }), pairs...)
	}
	var sweeping sync.WaitGroup
	busy := map[int]bool{}
	for _, p := range pairs {
		// A pair can be listed twice, so it may be read only while its sender is idle.
		if !busy[p.sender] && len(busy) < maxSwept && p.traceable {
			busy[p.sender] = true
			sweeping.Go(func() { p.sweep(ctx, s.strays) })
		}
	}
	sweeping.Wait()
	s.swept = time.Now()
}

// backlog counts the damaged flows that wait to be traced.
func (p *pair) backlog() int {
	if !p.traceable {
		return 0
	}
	return len(p.flows.bad()) - len(p.flows.bad().traced())
}

// sweep traces damaged and undamaged flows by turns, and first the damaged ones that may show another fault.
// It never picks the others by their routes, which would bias the sample.
func (p *pair) sweep(ctx context.Context, strays func(*flow) bool) {
	var subjects []trace.Subject
	bad, controls := p.flows.bad(), p.flows.undamaged()
	bad = slices.Concat(bad.where(strays), bad.where(func(f *flow) bool { return !strays(f) }))
	// Those that were begun are finished first. Of the others, those that carried the most clear the most.
	weight := func(f *flow) int {
		if slices.ContainsFunc(f.route.Hops, func(h trace.Hop) bool { return h.State != trace.Unknown && !h.Assumed }) {
			return math.MaxInt
		}
		return bits.Len64(uint64(f.BytesVerified)) / 2
	}
	slices.SortStableFunc(controls, func(a, b *flow) int { return cmp.Compare(weight(b), weight(a)) })
	for i := range max(len(bad), len(controls)) {
		if i < len(bad) {
			subjects = append(subjects, trace.Subject{Port: bad[i].Port})
		}
		if i < len(controls) {
			subjects = append(subjects, trace.Subject{Port: controls[i].Port, Control: true})
		}
	}
	var err error
	if p.traceable, err = p.table.Sweep(ctx, subjects); ctx.Err() == nil {
		p.untraced = err
	}
	p.sweeps++
	for _, f := range p.flows {
		f.route = p.table.Route(f.Port)
	}
}

// probe gives each probe the label of its flow.
func (p *pair) probe(ctx context.Context, probes []trace.Probe) ([]trace.Answer, error) {
	probes = slices.Clone(probes)
	for i := range probes {
		probes[i].Label = p.flowAt(probes[i].Port).Label
	}
	return p.Probe(ctx, probes)
}

// flowAt is nil for a port that has not been tested.
func (p *pair) flowAt(port int) *flow {
	if i := slices.IndexFunc(p.flows, func(f *flow) bool { return f.Port == port }); i >= 0 {
		return p.flows[i]
	}
	return nil
}
