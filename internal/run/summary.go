package run

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/settings"
)

func (r *run) startEvent() *event.Start {
	dialer, listener := r.self.Host.Node, r.peer.Host.Node
	if r.role == event.Listener {
		dialer, listener = listener, dialer
	}
	return &event.Start{
		Role: r.role, Dialer: dialer, Listener: listener, Connections: r.Test.Lanes(), Directions: r.Test.Directions(),
		Seconds: r.Test.Limit().Seconds(), Bytes: int64(r.Test.Bytes), Command: r.Command,
	}
}

// sample is the run's counts at one time.
type sample struct {
	elapsed time.Duration
	pairs   []event.Pair
}

func (r *run) emitInterval() {
	r.mu.Lock()
	before, now := r.lastInterval, sample{r.elapsed(), r.pairs()}
	if !r.receives() && !r.ours.Finished && r.alive.Err() == nil {
		// The counts are the peer's, so its clock gives their rate.
		now.elapsed = r.theirs.Elapsed
	}
	if now.elapsed <= before.elapsed && r.alive.Err() == nil {
		r.mu.Unlock()
		return
	}
	r.lastInterval = now
	r.mu.Unlock()
	interval := &event.Interval{Role: r.role, Seconds: max(0, now.elapsed-before.elapsed).Seconds(), Elapsed: now.elapsed.Seconds()}
	for _, pair := range now.pairs {
		if i := slices.IndexFunc(before.pairs, pair.SameEnds); i >= 0 {
			pair.BytesVerified -= before.pairs[i].BytesVerified
			pair.Mismatches -= before.pairs[i].Mismatches
		}
		pair.Verdict, pair.Reason = verdictOf(pair, pair.BytesVerified, nil)
		interval.Pairs = append(interval.Pairs, pair)
		interval.BytesVerified += pair.BytesVerified
		interval.Mismatches += pair.Mismatches
	}
	r.emit(interval)
}

func (r *run) receives() bool { return slices.Contains(r.Test.Directions(), opposite(r.outward())) }

// conclude ends the run, and gives its summary or why it could not be set up.
func (r *run) conclude() (*event.Summary, error) {
	r.release()
	if r.begun.isOpen() && r.Test.Interval > 0 {
		r.emitInterval()
	}
	summary := r.summary()
	if failure := cmp.Or(r.ours.Failure, r.theirs.Failure); failure != "" && summary.Verdict != event.Corrupt {
		return nil, errors.New(failure)
	}
	return summary, nil
}

func (r *run) summary() *event.Summary {
	hosts := []event.Host{*r.ours.Final, *cmp.Or(r.theirs.Final, &r.peer.Host)}
	if r.role == event.Listener {
		slices.Reverse(hosts)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	ours, theirs := r.tally(), r.theirs.Tally
	s := &event.Summary{
		Header: event.Header{Run: r.Run, Parent: r.Parent}, Role: r.role,
		BytesSent: ours.Sent + theirs.Sent, WireBytes: ours.Wire + theirs.Wire, Seconds: r.elapsed().Seconds(),
		Pairs: r.pairs(), Reasons: slices.Concat(r.ours.Reasons, r.theirs.Reasons), Notes: r.notes(),
		Command: r.Command, Seed: event.Hex64(r.Test.Seed), Loopback: r.onLoopback(), Injected: r.Injected,
		PayloadRepeats: r.supply.repeats(), Connections: r.connectionsStarted, Patterns: patternCounts(ours, theirs),
		Flows: r.evidence.damagedFlows(), Hosts: hosts, Dumps: r.evidence.kept,
	}
	for _, pair := range s.Pairs {
		s.Verdict = s.Verdict.Worse(pair.Verdict)
		s.BytesVerified += pair.BytesVerified
		s.Mismatches += pair.Mismatches
		if pair.Reason != "" && !slices.Contains(s.Reasons, pair.Reason) {
			s.Reasons = append(s.Reasons, pair.Reason)
		}
	}
	// A peer that was lost may have sent more than it lived to tell.
	s.BytesSent = max(s.BytesSent, s.BytesVerified)
	s.WireBytes = max(s.WireBytes, s.BytesSent)
	if s.Suspects = blame.Suspects(s.Pairs); r.Test.OnMismatch == settings.Retry {
		s.Retries = &ours.Retries
		s.Retries.Add(theirs.Retries)
	}
	return s
}

func patternCounts(ours, theirs tally) (counts []event.PatternCount) {
	for i := range ours.Verified {
		verified, damaged := ours.Verified[i]+theirs.Verified[i], ours.Damaged[i]+theirs.Damaged[i]
		if verified+damaged > 0 {
			counts = append(counts, event.PatternCount{Pattern: patternName(i), BytesVerified: verified, Mismatches: damaged})
		}
	}
	return counts
}

func (r *run) notes() (notes []string) {
	if r.theirs.Interrupted && !r.ours.Interrupted {
		notes = append(notes, r.peer.Host.Node.Name+" was told to stop, and ended the run early.")
	}
	if r.evidence.capped {
		notes = append(notes, "Mismatches past --max-dumps were counted but not dumped.")
	}
	return notes
}

// onLoopback compares host names too, as a tunnel shows both ends a loopback address.
func (r *run) onLoopback() bool {
	local := func(view event.Socket) bool {
		from, _ := netip.ParseAddrPort(view.Local)
		to, _ := netip.ParseAddrPort(view.Remote)
		return to.Addr().IsLoopback() || to.Addr() == from.Addr()
	}
	return local(r.self.Socket) && local(r.peer.Socket) && r.self.Machine == r.peer.Machine
}
