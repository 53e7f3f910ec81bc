package mesh

import (
	"context"
	"slices"
	"sync"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
)

const (
	// maxTraced is how many corrupt pairs are traced, and how many clean ones.
	maxTraced = 32
	// traceTime is how long a node may go on beginning traces.
	traceTime = 10 * time.Second
)

// traceSome returns the routes of some corrupt pairs, and of clean ones to compare them with.
func (c *coordinator) traceSome(ctx context.Context) []event.TracedFlow {
	corrupt, clean := blame.WorthTracing(c.results.totals.Sum().Pairs, maxTraced)
	if len(corrupt) == 0 || !c.results.leftHost {
		return nil
	} else if len(corrupt) == 1 {
		clean = nil
	}
	nodes := map[event.Node]*node{}
	for _, n := range c.nodes {
		nodes[n.Node] = n
	}
	// One sender's traces take turns, since they share its first hops and their rate limits.
	pairs, turns := slices.Concat(corrupt, clean), map[event.Node][]int{}
	for i := range pairs {
		turns[pairs[i].Sender] = append(turns[pairs[i].Sender], i)
	}
	traced, deadline := make([]event.TracedFlow, len(pairs)), time.Now().Add(traceTime)
	var senders sync.WaitGroup
	for _, indexes := range turns {
		senders.Go(func() {
			for _, i := range indexes {
				if pair := pairs[i]; ctx.Err() == nil && time.Now().Before(deadline) {
					traced[i] = c.trace(ctx, nodes[pair.Sender], nodes[pair.Receiver], pair.Verdict == event.Corrupt)
				}
			}
		})
	}
	senders.Wait()
	return slices.DeleteFunc(traced, func(f event.TracedFlow) bool { return len(f.Hops) == 0 })
}

// trace asks whichever end dialled the pair. It returns no hops if neither can tell.
func (c *coordinator) trace(ctx context.Context, sender, receiver *node, damaged bool) event.TracedFlow {
	if !sender.isPresent() || !receiver.isPresent() {
		return event.TracedFlow{}
	}
	for _, direction := range c.Test.Directions() {
		dialer, listener := event.Orient(direction, sender, receiver)
		flow, err := dialer.Remote.Tested(ctx, listener.Address, direction)
		if err != nil || (flow.Mismatches > 0) != damaged {
			continue
		}
		traced, err := dialer.Remote.Routes(ctx, c.end, c.jobTo(listener), []event.Flow{flow})
		if err == nil && len(traced) == 1 {
			traced[0].Sender, traced[0].Receiver = sender.Node, receiver.Node
			return traced[0]
		}
	}
	return event.TracedFlow{}
}
