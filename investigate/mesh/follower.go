package mesh

import (
	"cmp"
	"context"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/receiver/evidence"
)

const (
	// stallTime is how long a pair that is past its time may verify nothing,
	// before its nodes go on to their next round without waiting for it.
	stallTime = 2 * time.Second
	// answerTime is how long they wait for a listener that has not answered yet.
	answerTime = time.Second
)

// follower follows one pairing's task from its start to its result.
type follower struct {
	*coordinator
	pairing
	progress event.ByDirection[progress]
	summary  *event.Summary
	failure  string
	// lastInterval is when data began to flow, or was last counted.
	lastInterval time.Time
}

// progress is what is known so far of one direction. Intervals, faults and the summary each give
// counts, and a node that dies may leave any of them as the most recent.
type progress struct {
	// most has the highest counts that any of them gave.
	most, byIntervals, byFaults counts
}

// test runs a pairing and records its result. It calls release when the nodes may start their next
// round, which is before the result if the pair makes no progress.
func (c *coordinator) test(ctx context.Context, next pairing, release func()) {
	defer release()
	f := &follower{coordinator: c, pairing: next, lastInterval: time.Now()}
	dialer, listener := c.nodes[next.dialer], c.nodes[next.listener]
	if dialer.absence() == "" && listener.absence() == "" {
		task := control.Task{Address: listener.Address, Instance: listener.agent.Instance}
		task.Dumps = c.dumps.left(next, c.Test.Directions())
		f.follow(dialer.agent.assign(task), release)
	}
	if ctx.Err() != nil && f.total() == (counts{}) {
		// The mesh was stopped before this pairing carried anything.
		return
	}
	f.conclude(cmp.Or(dialer.absence(), listener.absence()))
}

func (f *follower) follow(updates <-chan *control.Update, release func()) {
	limit := f.Test.Limit()
	due := time.Now().Add(max(limit, answerTime))
	overdue := time.NewTimer(time.Until(due))
	defer overdue.Stop()
	for {
		select {
		case <-overdue.C:
			release()
		case update, more := <-updates:
			switch {
			case !more:
				return
			case update.Reached:
				// Many connections, or a payload file, take their time to set up.
				due = time.Now().Add(f.Test.StallTimeout.Std())
			case update.Begun:
				due, f.lastInterval = time.Now().Add(max(limit, stallTime)), time.Now()
			default:
				before := f.total().verified
				f.apply(update)
				if f.total().verified > before && time.Until(due) < stallTime {
					due = time.Now().Add(stallTime)
				}
			}
			overdue.Reset(time.Until(due))
		}
	}
}

func (f *follower) apply(update *control.Update) {
	switch {
	case update.Interval != nil:
		for _, pair := range update.Interval.Pairs {
			p := f.progress.Of(pair.Direction)
			p.byIntervals.add(countsOf(pair))
			f.count(p, p.byIntervals)
		}
		f.lastInterval = time.Now()
	case update.Fault != nil:
		fault := update.Fault.Unpack(nil)
		p := f.progress.Of(fault.Mismatch.Direction)
		p.byFaults.mismatches += fault.Mismatch.Frames
		f.count(p, p.byFaults)
		f.publish(fault)
	case update.Summary != nil:
		f.summary = update.Summary
		for _, pair := range f.summary.Pairs {
			f.count(f.progress.Of(pair.Direction), countsOf(pair))
		}
	default:
		f.failure = update.Failure
	}
}

func (f *follower) total() counts {
	both := f.progress.Forward.most
	both.add(f.progress.Reverse.most)
	return both
}

// count takes the totals from intervals, faults or the summary, and adds any increase to the mesh's intervals.
func (f *follower) count(p *progress, totals counts) {
	added := counts{max(0, totals.verified-p.most.verified), max(0, totals.mismatches-p.most.mismatches)}
	p.most.add(added)
	f.intervals.add(added, f.lastInterval, time.Now())
}

// publish names a fault's nodes as the mesh does, and keeps the coordinator's own dump.
func (f *follower) publish(fault *evidence.Fault) {
	m := event.Stamp(&fault.Mismatch)
	at := f.path(m.Direction)
	m.Parent, m.Sender, m.Receiver = f.id, f.nodes[at.sender].Node, f.nodes[at.receiver].Node
	if len(m.Hosts) == 2 {
		m.Hosts[0].Node, m.Hosts[1].Node = m.Sender, m.Receiver
	}
	f.dumps.keep(f.end.Dumps, at, fault)
	f.end.Events.Emit(new(*m))
}

func (f *follower) conclude(absence string) {
	var pairs []event.Pair
	if f.summary != nil {
		pairs = f.summary.Pairs
		f.results.addRun(f.pairing, f.summary)
	}
	for _, direction := range []event.Direction{event.Forward, event.Reverse} {
		most, pair := f.progress.Of(direction).most, event.Pair{Verdict: event.Incomplete, Reason: f.failure}
		if at := slices.IndexFunc(pairs, func(p event.Pair) bool { return p.Direction == direction }); at >= 0 {
			pair = pairs[at]
		} else if most.mismatches == 0 && !slices.Contains(f.Test.Directions(), direction) {
			continue
		}
		pair.BytesVerified, pair.Mismatches, pair.Reason = most.verified, most.mismatches, cmp.Or(absence, pair.Reason)
		if pair.Mismatches > 0 {
			pair.Verdict = event.Corrupt
		}
		f.results.addPair(f.path(direction), pair)
	}
}
