package evidence

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"wireproof/internal/event"
	"wireproof/mirror"
)

// A flood of faults makes their streams wait once this much is in the
// pipeline, so it slows the sender and takes no more memory.
const (
	maxBytes  = 16 << 20
	maxFaults = 64
)

// Pipeline handles the faults of one run at one end. Any goroutine may call it.
type Pipeline struct {
	store    Store
	events   event.Sink
	maxDumps int
	room     *semaphore.Weighted

	mu sync.Mutex
	// latest is closed when the latest fault is through.
	latest  chan struct{}
	claimed int
	outcome Outcome
	// flows has a place for each damaged connection, filled when its first fault is through.
	flows map[flowID]*event.Flow
}

type flowID struct {
	direction  event.Direction
	connection uint32
}

// Outcome is what a summary needs of the faults.
type Outcome struct {
	Dumps int64
	// Capped says that some fault was past the cap on dumps.
	Capped bool
}

// NewPipeline keeps at most maxDumps faults with their halves.
func NewPipeline(store Store, events event.Sink, maxDumps int) *Pipeline {
	p := &Pipeline{store: store, events: events, maxDumps: maxDumps}
	p.room, p.latest, p.flows = semaphore.NewWeighted(maxBytes), make(chan struct{}), map[flowID]*event.Flow{}
	close(p.latest)
	return p
}

// Submit takes a fault that was found at this end, and copies its halves.
// Faults are stored in the order in which they went in, and each then goes to stored.
func (p *Pipeline) Submit(found *Fault, stored func(*Fault), collectors ...Collector) {
	weight := int64(min(maxBytes, max(maxBytes/maxFaults, len(found.Original)+len(found.Changed))))
	if found.Mismatch.OnControl() || !found.Mismatch.HoldsBytes() {
		// These are few, and their finder may be the control connection's reader, which must not wait.
		weight = 0
	} else {
		_ = p.room.Acquire(context.Background(), weight)
	}
	f, through := found.Clone(), make(chan struct{})
	p.mu.Lock()
	dumped, first := f.Mismatch.HoldsBytes() && p.claimDump(f), p.claimFlow(f)
	earlier := p.latest
	p.latest = through
	p.mu.Unlock()
	go func() {
		defer close(through)
		defer p.room.Release(weight)
		diagnose(f)
		if !dumped {
			f.DropHalves()
		}
		if dumped || first {
			for _, collect := range collectors {
				collect(f)
			}
		}
		<-earlier
		p.record(f)
		stored(f)
	}()
}

func diagnose(f *Fault) {
	if !f.Mismatch.HoldsBytes() {
		return
	}
	mirror.Diagnose(&f.Dump)
	if m := &f.Mismatch; m.Datagram {
		m.Discarded = len(m.Findings) > 0 && !m.ChecksumNeutral && !m.Rechecksummed
	}
	if m := &f.Mismatch; m.OnControl() && len(m.Findings) == 0 {
		m.Findings = []event.Finding{{
			Kind: event.Unaligned, Length: int64(len(f.Changed)), Region: event.RegionControl,
			Text: "a control message failed its checksum, and its original is unknown",
		}}
	}
}

// Adopt takes a fault that the other end found, and returns once it is stored.
func (p *Pipeline) Adopt(f *Fault) {
	p.mu.Lock()
	p.outcome.Capped = p.outcome.Capped || f.Mismatch.HoldsBytes() && !f.HasHalves()
	if f.HasHalves() && !p.claimDump(f) {
		f.DropHalves()
	}
	if f.Mismatch.Flow != nil {
		p.claimFlow(f)
	}
	p.mu.Unlock()
	p.record(f)
}

// claimDump saves the last dump for damaged data, which says more than a
// damaged control message.
func (p *Pipeline) claimDump(f *Fault) bool {
	if left := p.maxDumps - p.claimed; left <= 0 || left == 1 && f.Mismatch.OnControl() {
		p.outcome.Capped = true
		return false
	}
	p.claimed++
	return true
}

func (p *Pipeline) claimFlow(f *Fault) bool {
	id := flowID{f.Mismatch.Direction, f.Mismatch.Connection}
	if p.flows[id] != nil || len(p.flows) >= event.MaxFlows {
		return false
	}
	p.flows[id] = &event.Flow{}
	return true
}

func (p *Pipeline) record(f *Fault) {
	kept, m := p.store.Keep(f), new(f.Mismatch)
	p.mu.Lock()
	if kept {
		p.outcome.Dumps++
	}
	flow := p.flows[flowID{m.Direction, m.Connection}]
	if flow != nil && flow.Mismatches > 0 {
		flow.Last, flow.Mismatches = m.Time, flow.Mismatches+m.Frames
	} else if flow != nil && m.Flow != nil {
		*flow = *m.Flow
	}
	p.mu.Unlock()
	p.events.Emit(m)
}

// Wait returns when every fault submitted so far is through.
func (p *Pipeline) Wait() {
	p.mu.Lock()
	latest := p.latest
	p.mu.Unlock()
	<-latest
}

// Outcome tells of the faults so far.
func (p *Pipeline) Outcome() Outcome {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.outcome
}

// Flows lists the damaged connections.
func (p *Pipeline) Flows() (flows []event.Flow) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, flow := range p.flows {
		if flow.Mismatches > 0 {
			flows = append(flows, *flow)
		}
	}
	slices.SortFunc(flows, func(a, b event.Flow) int {
		return cmp.Or(cmp.Compare(a.Connection, b.Connection), cmp.Compare(a.Direction, b.Direction))
	})
	return flows
}
