// Package blame finds where damage happens. Every possible cause is a set of flows, and likelihoods decide
// between them. The unit of evidence is the flow: a hidden queue or link damages the same flows again and
// again, so repeats on one flow say nothing more about the place.
package blame

import (
	"time"

	"wireproof/internal/event"
)

// Sample is what one flow carried in a span of time, or what several did that are not told apart.
type Sample struct {
	Sender, Receiver event.Node
	// SourcePort and Datagram identify a flow of the pair, whose samples add up.
	SourcePort int
	Datagram   bool
	// Flows counts the flows of a sample without a SourcePort, and Damaged those that have its Mismatches.
	// Each is at least 1 where it applies.
	Flows, Damaged int
	// Mismatches includes the damage that was discarded and only counted.
	Bytes, Mismatches int64
	// From and To are when the bytes were carried, and First and Last when the mismatches came. Any may be zero.
	From, To, First, Last time.Time
	// Route has no hops if the flow was not traced. A flow keeps the last whole route that it was given: with
	// parts of routes, a hop that is quick to answer would seem to fit better than the one before it.
	Route event.Route
}

// Evidence is all that was tested. The zero value is empty.
type Evidence struct {
	// Labels has the labels of any nodes.
	Labels map[event.Node]map[string]string
	// Proxied says that all pairs go through one proxy. It could be the cause itself, so only pairs are compared.
	Proxied bool

	nodes   []event.Node
	numbers map[event.Node]nodeID
	flows   []flow
	byPort  map[flowID]int
	spans   []span
	hits    []span
}

// nodeID is an index into Evidence.nodes.
type nodeID int32

type ends struct{ sender, receiver nodeID }

type flowID struct {
	ends
	port     int
	datagram bool
}

// flow is one flow, or count alike ones that are all damaged or all clean. Its bytes and mismatches are their sum.
type flow struct {
	ends
	count, bytes float64
	mismatches   int64
	route        *route
	// exposed has the bytes that each of them carried while a fault was active, under each timing.
	exposed [timings]float32
}

func (f *flow) damaged() bool { return f.mismatches > 0 }

// span is a time in which a flow carried bytes, or had mismatches. Its ends are in Unix nanoseconds.
type span struct {
	flow     int
	from, to int64
	bytes    float64
}

// Add counts a sample.
func (e *Evidence) Add(s Sample) {
	flows := max(1, s.Flows)
	if damaged := max(1, s.Damaged); s.SourcePort == 0 && s.Mismatches > 0 && damaged < flows {
		clean := s
		clean.Flows, clean.Mismatches, clean.Bytes = flows-damaged, 0, s.Bytes/int64(flows)*int64(flows-damaged)
		e.Add(clean)
		flows, s.Bytes = damaged, s.Bytes-clean.Bytes
	}
	at := e.flowOf(s, flows)
	f := &e.flows[at]
	f.bytes, f.mismatches = f.bytes+float64(max(0, s.Bytes)), f.mismatches+max(0, s.Mismatches)
	if len(s.Route.Hops) > 0 && len(s.Route.Unasked) == 0 {
		f.route = routeOf(s.Route)
	}
	if s.From.IsZero() || !s.To.After(s.From) {
		return
	}
	e.spans = append(e.spans, span{at, s.From.UnixNano(), s.To.UnixNano(), float64(max(0, s.Bytes))})
	if s.Mismatches > 0 {
		hit := e.spans[len(e.spans)-1]
		if !s.First.IsZero() && !s.Last.Before(s.First) {
			within := func(t time.Time) int64 { return min(max(t.UnixNano(), hit.from), hit.to-1) }
			hit.from, hit.to = within(s.First), within(s.Last)+1
		}
		e.hits = append(e.hits, hit)
	}
}

// flowOf returns the index of a sample's flow, which it adds if it is new.
func (e *Evidence) flowOf(s Sample, count int) int {
	id := flowID{ends{e.number(s.Sender), e.number(s.Receiver)}, s.SourcePort, s.Datagram}
	if s.SourcePort != 0 {
		if at, known := e.byPort[id]; known {
			return at
		}
		e.byPort[id], count = len(e.flows), 1
	}
	e.flows = append(e.flows, flow{ends: id.ends, count: float64(count)})
	return len(e.flows) - 1
}

func (e *Evidence) number(node event.Node) nodeID {
	if e.numbers == nil {
		e.numbers, e.byPort = map[event.Node]nodeID{}, map[flowID]int{}
	}
	id, known := e.numbers[node]
	if !known {
		id = nodeID(len(e.nodes))
		e.numbers[node], e.nodes = id, append(e.nodes, node)
	}
	return id
}
