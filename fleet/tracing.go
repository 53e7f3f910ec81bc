package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/trace"
	"wireproof/run"
)

// This file is tracing on a node: first the Remote's side, then the agent's.

// Routes implements Runner.
func (r *Remote) Routes(ctx context.Context, _ run.End, job run.Job, flows []event.Flow) ([]event.TracedFlow, error) {
	spec, err := specOf(job)
	if err != nil {
		return nil, err
	}
	return ask(ctx, r, askRoutes, routesRequest{spec, flows})
}

// Tested returns a connection that the node had with the receiver at an address: a damaged one if
// there was any. The nodes remember these, so that a coordinator need not hold one for each pair.
func (r *Remote) Tested(ctx context.Context, address string, direction event.Direction) (event.Flow, error) {
	return ask(ctx, r, askTested, testedPath{address, direction})
}

// FreePorts implements Runner.
func (r *Remote) FreePorts(ctx context.Context, first, count int) ([]int, error) {
	return ask(ctx, r, askPorts, portsRequest{first, count})
}

// Trace implements Runner.
func (r *Remote) Trace(ctx context.Context, _ run.End, job run.Job) (Tracer, error) {
	spec, err := specOf(job)
	if err != nil {
		return nil, err
	}
	opened, err := ask(ctx, r, openTracer, spec)
	if err != nil {
		return nil, err
	}
	return remoteTracer{r, opened}, nil
}

// remoteTracer is a Tracer that an agent holds open.
type remoteTracer struct {
	node   *Remote
	opened openedTracer
}

func (t remoteTracer) Ends() trace.Ends { return t.opened.Ends }

func (t remoteTracer) Probe(ctx context.Context, way event.Direction, probes []trace.Probe) ([]trace.Answer, error) {
	answers, err := ask(ctx, t.node, sendProbes, probeRequest{t.opened.Number, way, probes})
	if err == nil && len(answers) != len(probes) {
		return nil, errors.New("the node did not answer each probe")
	}
	return answers, err
}

func (t remoteTracer) Close() (damaged int64) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	// A lost node has no count to give.
	damaged, _ = ask(ctx, t.node, closeTracer, t.opened.Number)
	return damaged
}

// handleTracing answers the questions above. Probes go only to a receiver that has proved the
// token: to a tracer, or in one of this agent's runs.
func (a *agent) handleTracing(ctx context.Context) {
	askTested.Handle(a.channel, a.tested.recall)
	askPorts.Handle(a.channel, func(q portsRequest) ([]int, error) { return Local{}.FreePorts(ctx, q.First, q.Count) })
	askRoutes.Handle(a.channel, func(q routesRequest) ([]event.TracedFlow, error) {
		job, err := a.jobFor(q.Job)
		if err != nil {
			return nil, err
		} else if !a.tested.reached(q.Flows) {
			return nil, errNotTested
		}
		return Local{}.Routes(ctx, a.server.End, job, q.Flows)
	})
	openTracer.Handle(a.channel, func(spec jobSpec) (openedTracer, error) {
		job, err := a.jobFor(spec)
		if err != nil {
			return openedTracer{}, err
		}
		opened, err := Local{}.Trace(ctx, a.server.End, job)
		if err != nil {
			return openedTracer{}, err
		}
		return openedTracer{a.tracers.add(opened), opened.Ends()}, nil
	})
	sendProbes.Handle(a.channel, func(q probeRequest) ([]trace.Answer, error) { return a.tracers.probe(ctx, q) })
	closeTracer.Handle(a.channel, func(number tracerNumber) (int64, error) { return a.tracers.close(number), nil })
}

var errNotTested = errors.New("this node did not dial that pair")

// tested is what an agent's runs have connected to.
type tested struct {
	mu sync.Mutex
	// flows has one connection of each path, a damaged one if there was any.
	flows map[testedPath]event.Flow
	// receivers has the addresses that those runs' connections went to.
	receivers map[string]bool
}

// receiverOf is the address that a connection was dialled to.
func receiverOf(flow event.Flow) string {
	dialler, _ := event.Orient(flow.Direction, flow.Sender, flow.Receiver)
	return dialler.Remote
}

func (t *tested) remember(address string, flows ...event.Flow) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.flows == nil {
		t.flows, t.receivers = map[testedPath]event.Flow{}, map[string]bool{}
	}
	for _, flow := range flows {
		t.receivers[receiverOf(flow)] = true
		if at := (testedPath{address, flow.Direction}); !flow.OnControl() && t.flows[at].Mismatches == 0 {
			t.flows[at] = flow
		}
	}
}

func (t *tested) recall(path testedPath) (event.Flow, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if flow, known := t.flows[path]; known {
		return flow, nil
	}
	return event.Flow{}, errNotTested
}

// reached says whether all the flows go to receivers that were tested.
func (t *tested) reached(flows []event.Flow) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, flow := range flows {
		if !t.receivers[receiverOf(flow)] {
			return false
		}
	}
	return true
}

// tracers are those that an agent holds open.
type tracers struct {
	mu     sync.Mutex
	latest tracerNumber
	open   map[tracerNumber]Tracer
}

func (t *tracers) add(opened Tracer) tracerNumber {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil {
		t.open = map[tracerNumber]Tracer{}
	}
	t.latest++
	t.open[t.latest] = opened
	return t.latest
}

func (t *tracers) probe(ctx context.Context, q probeRequest) ([]trace.Answer, error) {
	t.mu.Lock()
	opened := t.open[q.Tracer]
	t.mu.Unlock()
	if opened == nil {
		return nil, errors.New("that tracer is closed")
	} else if err := trace.CheckProbes(q.Probes); err != nil {
		return nil, err
	}
	return opened.Probe(ctx, q.Direction, q.Probes)
}

func (t *tracers) close(number tracerNumber) (damaged int64) {
	t.mu.Lock()
	opened := t.open[number]
	delete(t.open, number)
	t.mu.Unlock()
	if opened == nil {
		return 0
	}
	return opened.Close()
}

// closeAll is for when no question is being answered.
func (t *tracers) closeAll() {
	for number := range t.open {
		t.close(number)
	}
}
