package mesh

import (
	"cmp"
	"context"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

const (
	// stallTime is how long a pair that is past its time may verify nothing,
	// before its nodes go on to their next round without waiting for it.
	stallTime = 2 * time.Second
	// answerTime is how long they wait for a listener that has not answered yet.
	answerTime = time.Second
)

// follower takes the events and faults of one pairing's run, one at a time.
type follower struct {
	*coordinator
	pairing
	job run.Job
	// overdue fires at due, by when the run should have ended or made progress.
	overdue *time.Timer
	due     time.Time
	// Intervals, faults and the summary each give counts. counted has the highest so far.
	counted, byIntervals, byFaults counts
	// lastInterval is when data began to flow, or was last counted.
	lastInterval time.Time
	// began is when data began to flow, and flows has each connection once the run has ended.
	began time.Time
	flows []run.FlowResult
}

// test runs a pairing and records its result. It calls release when the nodes may start their next
// round, which is before the result if the pair makes no progress.
func (c *coordinator) test(ctx context.Context, next pairing, release func()) {
	defer release()
	dialer, listener := c.nodes[next.dialer], c.nodes[next.listener]
	f := &follower{coordinator: c, pairing: next, lastInterval: time.Now()}
	var summary *event.Summary
	var failure string
	if dialer.isPresent() && listener.isPresent() {
		var err error
		f.job = c.jobTo(listener)
		if summary, err = f.follow(ctx, release); err != nil {
			failure = err.Error()
		}
	}
	if ctx.Err() != nil && f.counted == (counts{}) {
		// The mesh was stopped before this pairing carried anything.
		return
	}
	f.record(summary, cmp.Or(dialer.absence(), listener.absence(), failure))
	c.lookAgain(ctx, f, summary, release)
}

func (f *follower) follow(ctx context.Context, release func()) (*event.Summary, error) {
	wait := max(f.job.Test.Limit(), answerTime)
	f.due, f.overdue = time.Now().Add(wait), time.AfterFunc(wait, release)
	defer f.overdue.Stop()
	job := f.job
	job.Words = f.nodes[f.listener].SendWords(f.nodes[f.dialer].Member)
	// Many connections, or a payload file, take their time to set up.
	job.OnReached = func() { f.allow(f.Test.StallTimeout.Std()) }
	job.OnStream = func(flow run.FlowResult) { f.flows = append(f.flows, flow) }
	summary, err := f.nodes[f.dialer].Remote.Run(ctx, run.End{Events: f, Dumps: f}, job)
	if err == nil {
		f.count(counts{summary.BytesVerified, summary.Mismatches})
	}
	return summary, err
}

// allow gives the run so much time from now.
func (f *follower) allow(d time.Duration) {
	f.due = time.Now().Add(d)
	f.overdue.Reset(d)
}

// Emit implements event.Sink. Of a run's events, only the mismatches are the mesh's too.
func (f *follower) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.Start:
		f.began, f.lastInterval = time.Now(), time.Now()
		f.allow(max(f.job.Test.Limit(), stallTime))
	case *event.Interval:
		f.byIntervals.add(counts{e.BytesVerified, e.Mismatches})
		f.count(f.byIntervals)
		f.lastInterval = time.Now()
		if e.BytesVerified > 0 && time.Until(f.due) < stallTime {
			f.allow(stallTime)
		}
	case *event.Mismatch:
		f.byFaults.mismatches += e.Count()
		f.count(f.byFaults)
		f.end.Events.Emit(e)
	}
}

// count takes the totals from intervals, faults or the summary, and adds any increase to the mesh's intervals.
func (f *follower) count(totals counts) {
	added := counts{max(0, totals.verified-f.counted.verified), max(0, totals.mismatches-f.counted.mismatches)}
	f.counted.add(added)
	f.intervals.add(added, f.lastInterval, time.Now())
}

// Keep implements evidence.Store. It names a fault's nodes as the mesh does, and keeps the coordinator's own dump.
func (f *follower) Keep(fault *evidence.Fault) bool {
	m := &fault.Mismatch
	at := f.path(m.Direction)
	m.Parent, m.Sender, m.Receiver = f.id, f.nodes[at.sender].Node, f.nodes[at.receiver].Node
	if len(m.Hosts) == 2 {
		m.Hosts[0].Node, m.Hosts[1].Node = m.Sender, m.Receiver
	}
	return f.dumps.keep(f.end.Dumps, at, fault)
}

// DumpsLeft implements fleet.Quota.
func (f *follower) DumpsLeft() int { return f.dumps.left(f.pairing, f.Test.Directions()) }

// record adds the pairing to the results. The summary is nil if the run never began.
// The reason, if there is one, is why a pair that is incomplete is so.
func (f *follower) record(summary *event.Summary, reason string) {
	var pairs []event.Pair
	if summary != nil {
		pairs = summary.Pairs
		f.results.addRun(f.pairing, summary)
	}
	for _, direction := range []event.Direction{event.Forward, event.Reverse} {
		pair := event.Pair{Verdict: event.Incomplete}
		if at := slices.IndexFunc(pairs, func(p event.Pair) bool { return p.Direction == direction }); at >= 0 {
			pair = f.withFlows(pairs[at])
		} else if !slices.Contains(f.Test.Directions(), direction) {
			continue
		}
		pair.Reason = cmp.Or(reason, pair.Reason)
		f.results.addPair(f.path(direction), pair)
	}
}

// withFlows times a pair by the coordinator's clock, and offers its flows for tracing.
func (f *follower) withFlows(pair event.Pair) event.Pair {
	if !f.began.IsZero() {
		pair.From, pair.To = f.began.UnixMilli(), time.Now().UnixMilli()
	}
	flows := slices.DeleteFunc(slices.Clone(f.flows), func(flow run.FlowResult) bool {
		return flow.Direction != pair.Direction || flow.SourcePort == 0 || flow.BytesVerified+flow.Mismatches == 0
	})
	f.sample.offer(tested{f.pairing, pair.Direction, flows})
	return pair
}
