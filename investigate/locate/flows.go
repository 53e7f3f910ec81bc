package locate

import (
	"slices"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/trace"
	"wireproof/investigate"
)

// cleanMiss is how rarely a flow on a bad route may pass for clean.
const cleanMiss = 0.01

// flow is the traffic of one source port of a pair, over all rounds.
type flow struct {
	investigate.Carried
	ends    event.Ends
	samples []sample
	route   trace.Route
	// miss is the chance that the flow would have gone undamaged on a bad route.
	miss float64
	// spared says that its last connection to show anything was clean.
	spared bool
}

// sample is one connection of a flow, as evidence.
type sample struct {
	blame.Sample
	mss int
}

func (f *flow) bad() bool   { return f.Mismatches > 0 }
func (f *flow) clean() bool { return !f.bad() && f.miss <= cleanMiss }

// traced says whether every hop has answered, or has proved silent.
func (f *flow) traced() bool { return len(f.route.Hops) > 0 && !f.route.Has(trace.Unknown) }

// identity is a sample of the flow that carried nothing.
func (f *flow) identity() blame.Sample {
	return blame.Sample{Sender: f.ends.Sender, Receiver: f.ends.Receiver, SourcePort: f.Port, Route: f.route.Event()}
}

func (f *flow) state() event.FlowState {
	switch {
	case f.bad():
		return event.FlowBad
	case f.clean():
		return event.FlowClean
	default:
		return event.FlowUndamaged
	}
}

// flows are in the order of their first test, which has nothing to do with their routes.
type flows []*flow

func (all flows) where(keep func(*flow) bool) (kept flows) {
	for _, f := range all {
		if keep(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

func (all flows) bad() flows        { return all.where((*flow).bad) }
func (all flows) clean() flows      { return all.where((*flow).clean) }
func (all flows) traced() flows     { return all.where((*flow).traced) }
func (all flows) undamaged() flows  { return all.where(func(f *flow) bool { return !f.bad() }) }
func (all flows) first(n int) flows { return slices.Clip(all[:max(0, min(n, len(all)))]) }

func (all flows) ports() []int {
	ports := make([]int, len(all))
	for i, f := range all {
		ports[i] = f.Port
	}
	return ports
}

// routes is how many the flows are known to have taken: each that counts differs from the others at some hop.
func (all flows) routes() int {
	var distinct []trace.Route
	for _, f := range slices.Concat(all.traced(), all) {
		same := func(r trace.Route) bool { return !r.Differs(f.route) }
		if f.route.Has(trace.Answered) && !slices.ContainsFunc(distinct, same) {
			distinct = append(distinct, f.route)
		}
	}
	return len(distinct)
}

// add counts a later connection into the flow. Only the first and last hit are kept.
func (f *flow) add(later investigate.Carried) {
	f.BytesVerified += later.BytesVerified
	f.Mismatches += later.Mismatches
	f.To, f.Label, f.MSS = later.To, later.Label, later.MSS
	f.Captured = append(f.Captured, later.Captured...)
	if f.From.IsZero() {
		f.From = later.From
	}
	if hits := slices.Concat(f.Hits, later.Hits); len(hits) > 0 {
		f.Hits = []time.Time{hits[0], hits[len(hits)-1]}
	}
}
