package mesh

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/tracer"
	"wireproof/run"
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
					traced[i] = c.trace(nodes[pair.Sender], nodes[pair.Receiver], pair.Verdict == event.Corrupt)
				}
			}
		})
	}
	senders.Wait()
	return slices.DeleteFunc(traced, func(f event.TracedFlow) bool { return len(f.Hops) == 0 })
}

// trace asks whichever end dialled the pair. It returns no hops if neither can tell.
func (c *coordinator) trace(sender, receiver *node, damaged bool) event.TracedFlow {
	if sender.absence() != "" || receiver.absence() != "" {
		return event.TracedFlow{}
	}
	for _, direction := range c.Test.Directions() {
		dialer, listener := event.Orient(direction, sender, receiver)
		var traced *event.TracedFlow
		task := control.Task{Address: listener.Address, Instance: listener.agent.Instance, Trace: direction}
		for update := range dialer.agent.assign(task) {
			traced = update.Traced
		}
		if traced != nil && traced.Damaged == damaged {
			traced.Sender, traced.Receiver = sender.Node, receiver.Node
			return *traced
		}
	}
	return event.TracedFlow{}
}

// tested remembers one connection of each path that an agent tested, for tracing later: a damaged one if there was any.
type tested struct {
	mu    sync.Mutex
	flows map[testedPath]event.Flow
}

type testedPath struct {
	address   string
	direction event.Direction
}

func (t *tested) remember(address string, flows ...event.Flow) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.flows == nil {
		t.flows = map[testedPath]event.Flow{}
	}
	for _, flow := range flows {
		if at := (testedPath{address, flow.Direction}); flow.Connection != 0 && t.flows[at].Mismatches == 0 {
			t.flows[at] = flow
		}
	}
}

// trace follows the connection that is remembered for a job's address.
func (t *tested) trace(ctx context.Context, end run.End, job run.Job, way event.Direction) (*event.TracedFlow, error) {
	t.mu.Lock()
	flow, known := t.flows[testedPath{job.Address, way}]
	t.mu.Unlock()
	if !known {
		return nil, errors.New("this node did not dial that pair")
	}
	routes, err := tracer.TraceFlows(ctx, job.Target(end.Token), flow)
	if err != nil {
		return nil, err
	}
	return &routes[0], nil
}
