package mesh

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/run"
)

const (
	// Each sender traces so many of its corrupt pairs and of its clean ones, for as long as traceTime allows.
	corruptEach, cleanEach = 8, 2
	traceTime              = 10 * time.Second
	// maxDamaged and maxClean bound the flows that are traced in all, and flowsEach those of each sort in a pair.
	maxDamaged, maxClean = 1024, 2048
	flowsEach            = 8
)

// tested is one direction of a pairing that has ended.
type tested struct {
	pairing
	direction event.Direction
	flows     []run.FlowResult
}

func isDamaged(flow run.FlowResult) bool { return flow.Mismatches > 0 }

// sample keeps a few of each sender's pairs, drawn at random. Any goroutine may offer one.
type sample struct {
	mu             sync.Mutex
	corrupt, clean map[int]*reservoir
}

type reservoir struct {
	offered int
	kept    []tested
}

func (s *sample) offer(t tested) {
	if len(t.flows) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clean == nil {
		s.corrupt, s.clean = map[int]*reservoir{}, map[int]*reservoir{}
	}
	bySender, size, sender := s.clean, cleanEach, t.path(t.direction).sender
	if slices.ContainsFunc(t.flows, isDamaged) {
		bySender, size = s.corrupt, corruptEach
	}
	r := cmp.Or(bySender[sender], &reservoir{})
	bySender[sender], r.offered = r, r.offered+1
	if len(r.kept) < size {
		r.kept = append(r.kept, t)
	} else if at := rand.IntN(r.offered); at < size {
		r.kept[at] = t
	}
}

// turns lists what each sender is to trace, in order. One pair of each sender is served before a second of any.
// A clean pair comes second, since it shows what the sender's routes share when they do no damage.
func (s *sample) turns() map[int][]tested {
	turns, damaged := map[int][]tested{}, maxDamaged
	// Half of the clean flows are those beside damaged ones.
	beside, clean := maxClean/2, maxClean/2
	each := min(flowsEach, max(1, clean/max(1, cleanEach*len(s.clean))))
	serve := func(bySender map[int]*reservoir, turn int, most int, left *int) {
		for _, sender := range slices.Sorted(maps.Keys(bySender)) {
			if kept := bySender[sender].kept; turn < len(kept) {
				if t := kept[turn].limited(&damaged, most, left); len(t.flows) > 0 {
					turns[sender] = append(turns[sender], t)
				}
			}
		}
	}
	for turn := range corruptEach {
		serve(s.corrupt, turn, flowsEach, &beside)
		if turn%4 == 0 {
			serve(s.clean, turn/4, each, &clean)
		}
	}
	return turns
}

// limited keeps some flows of one protocol, and takes them from what is left of each sort.
func (t tested) limited(damagedLeft *int, mostClean int, cleanLeft *int) tested {
	like := t.flows[max(0, slices.IndexFunc(t.flows, isDamaged))]
	var damaged, clean []run.FlowResult
	for _, flow := range t.flows {
		switch {
		case flow.Datagram != like.Datagram:
		case isDamaged(flow) && len(damaged) < min(flowsEach, *damagedLeft):
			damaged = append(damaged, flow)
		case !isDamaged(flow) && len(clean) < min(mostClean, *cleanLeft):
			clean = append(clean, flow)
		}
	}
	*damagedLeft, *cleanLeft, t.flows = *damagedLeft-len(damaged), *cleanLeft-len(clean), nil
	// The sorts alternate, so that rate limits cut both alike.
	for i := range max(len(damaged), len(clean)) {
		for _, sort := range [][]run.FlowResult{damaged, clean} {
			if i < len(sort) {
				t.flows = append(t.flows, sort[i])
			}
		}
	}
	return t
}

// traceSome returns the routes of damaged flows, and of clean ones to compare them with.
func (c *coordinator) traceSome(ctx context.Context) []event.TracedFlow {
	if len(c.sample.corrupt) == 0 || !c.results.leftHost {
		return nil
	}
	// One sender's traces take turns, since they share its first hops and their rate limits.
	traced, deadline := make([][]event.TracedFlow, len(c.nodes)), time.Now().Add(traceTime)
	var senders sync.WaitGroup
	for sender, turns := range c.sample.turns() {
		senders.Go(func() {
			for _, t := range turns {
				if ctx.Err() == nil && time.Now().Before(deadline) {
					traced[sender] = append(traced[sender], c.trace(ctx, t)...)
				}
			}
		})
	}
	senders.Wait()
	return slices.DeleteFunc(slices.Concat(traced...), func(f event.TracedFlow) bool { return len(f.Hops) == 0 })
}

// trace asks the end that dialled the pair. It returns nothing if that cannot tell.
func (c *coordinator) trace(ctx context.Context, t tested) []event.TracedFlow {
	dialer, listener := c.nodes[t.dialer], c.nodes[t.listener]
	if !dialer.isPresent() || !listener.isPresent() {
		return nil
	}
	like, err := dialer.Remote.Tested(ctx, listener.Address, t.direction)
	if err != nil {
		return nil
	}
	var flows []event.Flow
	for _, flow := range t.flows {
		like.SourcePort, like.Datagram, like.Mismatches = flow.SourcePort, flow.Datagram, flow.Mismatches
		flows = append(flows, like)
	}
	traced, err := dialer.Remote.Routes(ctx, c.end, c.jobTo(listener), flows)
	if err != nil || len(traced) != len(flows) {
		return nil
	}
	at := t.path(t.direction)
	for i := range traced {
		traced[i].Sender, traced[i].Receiver = c.nodes[at.sender].Node, c.nodes[at.receiver].Node
		traced[i].BytesVerified = t.flows[i].BytesVerified
	}
	return traced
}
