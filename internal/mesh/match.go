package mesh

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/run"
)

const (
	// standstill is how long a pair that is past its time may verify nothing,
	// before its nodes go on to their next round without waiting for it.
	standstill = 2 * time.Second
	// answerTime is the same for a listener that has yet to answer.
	answerTime = time.Second
)

// bout follows one match from its order to its result.
type bout struct {
	*mesh
	match
	forward, reverse progress
	summary          *event.Summary
	failure          string
	// lastInterval is when data began to flow, or was last counted.
	lastInterval time.Time
}

// progress is what is known so far of one direction.
type progress struct {
	counts
	// intervals adds up the intervals, and reported the mismatch events.
	intervals counts
	reported  int64
}

// test runs a match and records its result. It calls yield when the nodes may
// go on, which is before the result if the pair stands still.
func (m *mesh) test(ctx context.Context, next match, yield func()) {
	defer yield()
	b := &bout{mesh: m, match: next, lastInterval: time.Now()}
	dialer, listener := m.nodes[next.dialer], m.nodes[next.listener]
	if dialer.absence() == "" && listener.absence() == "" {
		order := run.Order{Address: listener.Address, Instance: listener.agent.Instance, Dumps: m.dumps.left(next, m.Test.Directions())}
		b.follow(dialer.agent.Give(order), yield)
	}
	if ctx.Err() != nil && b.forward.counts == (counts{}) && b.reverse.counts == (counts{}) {
		// The mesh was stopped before this match carried anything.
		return
	}
	b.conclude(cmp.Or(dialer.absence(), listener.absence()))
}

func (b *bout) follow(news <-chan *run.News, yield func()) {
	limit := b.Test.Limit()
	due := time.Now().Add(max(limit, answerTime))
	overdue := time.NewTimer(time.Until(due))
	defer overdue.Stop()
	for {
		select {
		case <-overdue.C:
			yield()
		case n, more := <-news:
			switch verified := b.forward.verified + b.reverse.verified; {
			case !more:
				return
			case n.Reached:
				// Many connections, or a payload file, take their time to set up.
				due = time.Now().Add(b.Test.StallTimeout.Std())
			case n.Begun:
				due, b.lastInterval = time.Now().Add(max(limit, standstill)), time.Now()
			default:
				if b.hear(n); b.forward.verified+b.reverse.verified > verified && time.Until(due) < standstill {
					due = time.Now().Add(standstill)
				}
			}
			overdue.Reset(time.Until(due))
		}
	}
}

func (b *bout) hear(n *run.News) {
	switch {
	case n.Interval != nil:
		for _, pair := range n.Interval.Pairs {
			direction := directionOf(pair)
			p := b.progress(direction)
			p.intervals.add(countsOf(pair))
			b.raise(direction, p.intervals)
		}
		b.lastInterval = time.Now()
	case n.Mismatch != nil:
		p := b.progress(n.Mismatch.Direction)
		p.reported += max(1, n.Mismatch.Frames)
		b.raise(n.Mismatch.Direction, counts{mismatches: p.reported})
		b.publish(n)
	case n.Summary != nil:
		b.summary = n.Summary
		for _, pair := range n.Summary.Pairs {
			b.raise(directionOf(pair), countsOf(pair))
		}
	default:
		b.failure = n.Failure
	}
}

// directionOf relies on the dialling side having no port in a run's pairs.
func directionOf(pair event.Pair) event.Direction {
	if _, err := netip.ParseAddrPort(pair.Sender.Address); err == nil {
		return event.Reverse
	}
	return event.Forward
}

func (b *bout) progress(direction event.Direction) *progress {
	if direction == event.Reverse {
		return &b.reverse
	}
	return &b.forward
}

// raise counts what an account holds beyond the earlier ones, so that a pair
// whose node dies keeps what it had shown.
func (b *bout) raise(direction event.Direction, account counts) {
	p := b.progress(direction)
	more := counts{max(0, account.verified-p.verified), max(0, account.mismatches-p.mismatches)}
	p.add(more)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tally.count(b.path(direction), more)
	b.pulse.add(more, b.lastInterval, time.Now())
}

// publish gives a mismatch the mesh's identities, and the coordinator's own dump.
func (b *bout) publish(n *run.News) {
	m, at := n.Mismatch, b.path(n.Mismatch.Direction)
	m.Parent, m.Dump, m.Sender, m.Receiver = b.id, nil, b.nodes[at.sender].Node, b.nodes[at.receiver].Node
	if event.Stamp(m); len(m.Hosts) == 2 {
		m.Hosts[0].Node, m.Hosts[1].Node = m.Sender, m.Receiver
	}
	if n.Dump != nil {
		n.Dump.Mismatch = *m
	}
	if file := b.dumps.keep(b.end.Dumps, at, n.Dump); file != "" {
		m.Dump = &file
	}
	b.end.Events.Emit(m)
}

func (b *bout) conclude(absence string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.summary == nil {
		for _, direction := range b.Test.Directions() {
			b.tally.judge(b.path(direction), event.Incomplete, cmp.Or(absence, b.failure))
		}
		return
	}
	for _, pair := range b.summary.Pairs {
		b.tally.judge(b.path(directionOf(pair)), pair.Verdict, cmp.Or(absence, pair.Reason))
	}
	b.tally.addRun(b.match, b.summary)
}
