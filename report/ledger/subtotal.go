package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"wireproof/internal/event"
	"wireproof/run/result"
)

// subtotal is the sum of some events, with the run and role that wrote them, and the time of the latest.
type subtotal struct {
	result.Totals
	run  string
	role event.Role
	last time.Time
	// runs counts whole runs. runsHash is a hash of their IDs that does not depend on their order.
	runs     int
	runsHash uint64
}

func (a *subtotal) summary() *event.Summary {
	s := *a.Sum()
	s.Run, s.Role, s.Time = a.run, a.role, a.last
	return &s
}

func (a *subtotal) addHeader(s *event.Summary) {
	a.run, a.role = cmp.Or(a.run, s.Run), cmp.Or(a.role, s.Role)
	if s.Time.After(a.last) {
		a.last = s.Time
	}
}

// add counts a part of a run.
func (a *subtotal) add(s *event.Summary) {
	a.addHeader(s)
	a.AddRun(s)
}

func (a *subtotal) addSubtotal(other *subtotal) {
	a.add(other.summary())
	a.runs += other.runs
	a.runsHash += other.runsHash
}

// addWhole counts one more run. If its traffic is counted already, it adds only the verdict and the mismatches.
func (a *subtotal) addWhole(s *event.Summary, counted bool) {
	if !counted {
		a.add(s)
		a.runs++
		a.runsHash += xxhash.Sum64String(s.Run)
		return
	}
	worse := event.Summary{
		Verdict: s.Verdict, Mismatches: s.Mismatches, Discarded: s.Discarded, Reasons: s.Reasons,
		Datagrams: s.Datagrams,
		Injected:  s.Injected, Loopback: s.Loopback, Via: s.Via,
	}
	for _, pair := range s.Pairs {
		if pair.Verdict == s.Verdict {
			pair.BytesVerified, pair.Flows = 0, pair.DamagedFlows
			worse.Pairs = append(worse.Pairs, pair)
		}
	}
	a.add(&worse)
}

// reconcile merges in another view of the same traffic, such as the other end's, and counts nothing twice.
func (a *subtotal) reconcile(other *subtotal) {
	theirs := other.summary()
	if len(theirs.Pairs) <= 2 {
		theirs.Pairs = slices.Clone(theirs.Pairs)
		for i := range theirs.Pairs {
			theirs.Pairs[i] = a.withOwnNames(theirs.Pairs[i])
		}
	}
	if a.Sum().Verdict.Worse(theirs.Verdict) != a.Sum().Verdict {
		a.addHeader(theirs)
	}
	a.Reconcile(theirs)
}

// withOwnNames renames a pair's nodes to match this subtotal of a single run, since behind NAT the two
// ends know different addresses.
func (a *subtotal) withOwnNames(pair event.Pair) event.Pair {
	pairs := a.Sum().Pairs
	if len(pairs) > 2 || a.role == event.Coordinator {
		return pair
	}
	spelled, best := pair, 0
	for _, ours := range pairs {
		if score := likeness(ours, pair); score > best {
			spelled.Sender, spelled.Receiver, best = ours.Sender, ours.Receiver, score
		}
	}
	return spelled
}

// likeness is 0 for different pairs of one run, and higher the surer it is that
// they are the same. Where a log gives no direction, the nodes must tell.
func likeness(a, b event.Pair) int {
	switch {
	case a.Direction != "" && b.Direction == a.Direction.Opposite():
		return 0
	case a.Direction != "" && b.Direction == a.Direction, a.Ends() == b.Ends():
		return 3
	case a.Sender.Name != b.Sender.Name || a.Receiver.Name != b.Receiver.Name:
		return 0
	case a.Sender == b.Sender || a.Receiver == b.Receiver:
		return 2
	default:
		return 1
	}
}
