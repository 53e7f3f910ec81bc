package ledger

import (
	"cmp"

	"wireproof/internal/event"
)

// run holds what is known of one run: each end's log, and its mismatch events.
type run struct {
	id, parent string
	// lastEvent orders the runs by their latest event.
	lastEvent int
	// counted says that the run was retired before, so the total has its bytes.
	counted bool
	// forwarded says that the run is a child whose coordinator's log is present, so its own summary may be missing.
	forwarded bool
	// dialer is also the end of a coordinator.
	dialer, listener end
	charted          *end
	damage           subtotal
	// mismatches holds the hashes of the IDs that damage counts.
	mismatches map[uint64]struct{}
	// children adds up a coordinator's runs, if its summary is missing.
	children *subtotal
}

func (r *run) end(role event.Role) *end {
	if role == event.Listener {
		return &r.listener
	}
	return &r.dialer
}

// charts says whether e is the one end whose intervals go in the chart.
func (r *run) charts(e *end) bool {
	r.charted = cmp.Or(r.charted, e)
	return r.charted == e
}

func (r *run) finished() bool { return r.dialer.finished() || r.listener.finished() }

func (r *run) addMismatch(m *event.Mismatch, hash uint64, pair event.Pair) {
	if r.mismatches == nil {
		r.mismatches = map[uint64]struct{}{}
	}
	r.mismatches[hash] = struct{}{}
	pair.Verdict, pair.Mismatches = event.Corrupt, m.Count()
	if m.Discarded {
		pair.Discarded = pair.Mismatches
	}
	seen := event.Summary{
		Header: m.Header, Verdict: event.Corrupt, Mismatches: pair.Mismatches, Discarded: pair.Discarded,
		Injected: m.Injected, Command: m.Command, Seed: m.Seed, Pairs: []event.Pair{pair},
	}
	if m.Datagram {
		seen.Datagrams = &event.Datagrams{Damaged: 1, Discarded: pair.Discarded}
	}
	if len(r.damage.Sum().Hosts) == 0 {
		seen.Hosts = m.Hosts
	}
	r.damage.add(&seen)
}

// result takes its counts from the end that logged the most, and damage from any.
func (r *run) result() *event.Summary {
	best, other := &r.dialer, &r.listener
	if !best.finished() && (other.finished() || !best.running() || other.verified() > best.verified()) {
		best, other = other, best
	}
	total := subtotal{run: r.id}
	total.addSubtotal(&best.closed)
	if !best.finished() {
		total.add(r.unfinished(best))
	}
	total.reconcile(&other.closed)
	if other.open.Sum().Mismatches > 0 {
		total.reconcile(&other.open)
	}
	total.reconcile(&r.damage)
	return total.summary()
}

// unfinished adds up what happened after an end's last summary, if it has any.
func (r *run) unfinished(e *end) *event.Summary {
	var total subtotal
	switch open := e.open.summary(); {
	case r.children == nil:
		total.add(open)
	case r.children.Sum().BytesVerified >= open.BytesVerified:
		total.add(&event.Summary{Header: open.Header, Role: open.Role, Command: open.Command})
		total.addSubtotal(r.children)
	default:
		total.add(open)
		total.reconcile(r.children)
		total.add(&event.Summary{Notes: []string{
			"Without the coordinator's summary, intact pairs may be missing, so the suspects are less sure.",
		}})
	}
	if !r.forwarded || e.running() {
		total.add(missing("the log of run " + r.id + " ends before its summary"))
	}
	return total.summary()
}

func missing(reason string) *event.Summary {
	return &event.Summary{Verdict: event.Incomplete, Reasons: []string{reason}}
}
