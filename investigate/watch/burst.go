package watch

import (
	"context"
	"slices"
	"sync"
	"time"

	"wireproof/internal/event"
	dumps "wireproof/receiver/evidence"
	"wireproof/run"
)

// burst reaches the nodes of some pairings, tests them and lets them go. It calls begin before it
// sends anything, and not at all if it has nothing to send.
func (w *Watch) burst(ctx context.Context, pairings []pairing, begin func()) error {
	hosts, events := hostsOf(nil, pairings...), &burstEvents{watch: w}
	group, err := w.Open(ctx, events.end(), hosts)
	if err != nil {
		return err
	}
	var transfers []*transfer
	w.update(func() {
		if ctx.Err() != nil {
			return
		} else if at := w.enrol(group, hosts); group.Network() != nil {
			transfers = w.transfersOf(group.Network(), pairings, at)
		}
	})
	if len(transfers) == 0 {
		group.Finish()
		return nil
	}
	begin()
	bySender(transfers, func(t *transfer) { t.send(ctx, w.Test.Parallel) })
	isOpen := slices.ContainsFunc(w.faults, func(f *fault) bool { return !f.isPlaced() })
	if isOpen || slices.ContainsFunc(transfers, func(t *transfer) bool { return len(t.damaged()) > 0 }) {
		ctx, cancel := context.WithTimeout(ctx, traceTime)
		bySender(transfers, func(t *transfer) { t.trace(ctx) })
		cancel()
	}
	labels, summary := group.Network().Labels(), group.Finish()
	describe(summary, transfers)
	var payload int64
	for _, t := range transfers {
		payload += t.round.Bytes * int64(w.Test.Parallel)
	}
	if ctx.Err() == nil {
		w.notifyLosses(group, hosts, transfers, summary.Reasons)
	}
	w.update(func() {
		w.nextRound = w.nextRound.Add(w.budget.delay(payload, summary.WireBytes))
		w.record(summary, labels, events)
	})
	return nil
}

// notifyLosses says what went wrong in a burst, but for the nodes that were absent from it.
func (w *Watch) notifyLosses(group Group, hosts []string, transfers []*transfer, reasons []string) {
	for _, t := range transfers {
		if t.err != nil {
			w.notify(t.err.Error())
		}
	}
	for _, reason := range reasons {
		if !slices.ContainsFunc(hosts, func(host string) bool {
			_, _, err := group.Find(host)
			return err != nil && err.Error() == reason
		}) {
			w.notify(reason)
		}
	}
}

// enrol tells the roster who answered, and returns those by their hosts.
func (w *Watch) enrol(group Group, hosts []string) map[string]*member {
	at := map[string]*member{}
	for _, host := range hosts {
		m := w.roster.byHost[host]
		if m == nil { // its node has just answered at another host
			continue
		}
		wasMissing := !m.Missing.IsZero()
		node, instance, err := group.Find(host)
		switch {
		case err == nil:
			if at[host] = w.roster.reached(host, node, instance); wasMissing {
				w.tell(node.String() + " answers again.")
			}
		case !wasMissing:
			m.Missing, w.roster.changed = time.Now().UTC(), append(w.roster.changed, m)
			w.tell("Left out until it answers: " + err.Error())
		}
	}
	w.follow()
	return at
}

// record counts a burst, and publishes it.
func (w *Watch) record(s *event.Summary, labels map[event.Node]map[string]string, events *burstEvents) {
	for _, pair := range s.Pairs {
		for _, node := range []event.Node{pair.Sender, pair.Receiver} {
			if m := w.roster.byNode[node]; m != nil && pair.BytesVerified+pair.Mismatches > 0 {
				m.Verified, m.Labels = time.Now().UTC(), labels[node]
			}
		}
	}
	b := burstOf(s, events.kept)
	w.evidence = append(w.evidence, b)
	if damage := b.damage(); len(damage) > 0 {
		w.addDamaged(damage, events.listed)
	}
	w.publishRoster()
	w.End.Events.Emit(w.summaryOf(b))
}

// addDamaged gives a burst's damage to faults. The model waits for the end of the round, when
// every node has had its turn, unless it has to say whether this is a second fault.
func (w *Watch) addDamaged(all []damage, listed []event.Ends) {
	w.damaged, w.unpublished = true, true
	switch {
	case !slices.ContainsFunc(w.faults, (*fault).isPlaced):
		w.regroup(nil)
	case len(w.faults.unexplained(all)) > 0:
		w.weigh()
	default:
		for _, d := range all {
			w.faults.attribute(d)
		}
	}
	for _, f := range w.faults {
		f.Listed += f.count(listed)
	}
}

// burstEvents sifts the events of one burst. A fault may stand for months, so only its first
// mismatches are published and dumped, and the directory keeps room for the next fault's.
type burstEvents struct {
	watch *Watch

	mu sync.Mutex
	// start is held back until the burst has a mismatch to publish.
	start *event.Start
	// kept has each pair's first mismatch and any with a dump. listed has the pair of each that was published.
	kept   []*event.Mismatch
	listed []event.Ends
}

func (b *burstEvents) end() run.End {
	end := b.watch.End
	end.Events = b
	end.Dumps = dumps.StoreFunc(func(f *dumps.Fault) bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.mayList(&f.Mismatch) && b.watch.End.Dumps.Keep(f)
	})
	return end
}

func (b *burstEvents) mayList(m *event.Mismatch) bool {
	return b.watch.faults.mayList(endsOf(m), max(1, b.watch.Test.MaxDumps), b.listed)
}

// Emit implements event.Sink.
func (b *burstEvents) Emit(e event.Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := e.(type) {
	case *event.Start:
		b.start = e
	case *event.Notice:
		if e.Run == "" || e.Parent != "" { // the series' own are about absent nodes
			b.watch.notify(e.Message)
		}
	case *event.Mismatch:
		isFirst := !slices.ContainsFunc(b.kept, func(m *event.Mismatch) bool { return endsOf(m) == endsOf(e) })
		if e.Dump == nil && !isFirst {
			return
		} else if b.kept = append(b.kept, e); e.Dump == nil && !b.mayList(e) {
			return
		} else if b.start != nil && len(b.listed) == 0 {
			b.watch.End.Events.Emit(b.start)
		}
		b.listed = append(b.listed, endsOf(e))
		b.watch.End.Events.Emit(e)
	}
}
