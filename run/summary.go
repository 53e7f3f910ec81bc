package run

import (
	"cmp"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
	"wireproof/run/followup"
	"wireproof/run/result"
)

func (r *run) receives() bool { return slices.Contains(r.Test.Directions(), r.outward().Opposite()) }

// doubts lists the reasons, other than damaged frames, why the run cannot be intact.
func (r *run) doubts(now snapshot) []string {
	doubts := now.reasons()
	if redials := r.counts().Redials + now.theirs.Counts.Redials; redials > 0 {
		doubts = append(doubts, redialled(redials))
	}
	return doubts
}

// pairs has one entry for each direction that carries data or has damage.
func (r *run) pairs(now snapshot) (pairs []event.Pair) {
	ours, theirs := r.counts(), now.theirs.Counts
	here, there := r.channel.Damaged()
	dialer, listener := inOrder(r.role, now.ours, now.theirs)
	self, peer := r.hosts.self.Host.Node, r.hosts.peer.Host.Node
	for _, direction := range []event.Direction{event.Forward, event.Reverse} {
		pair, sent := pairOf(peer, self, ours, here), theirs.Sent
		if direction == r.outward() {
			pair, sent = pairOf(self, peer, theirs, there), ours.Sent
			pair.Mismatches = max(pair.Mismatches, r.faults.Outcome().Adopted)
		}
		pair.Direction, pair.Mismatches = direction, pair.Mismatches+r.badRecords.Count(direction)
		pair.Discarded = min(pair.Mismatches, pair.Discarded+r.faults.Outcome().DiscardedDatagrams(direction))
		pair.FollowUp = followup.Of(pair, dialer, listener)
		if r.Test.UDP {
			sent = pair.BytesVerified // a lost datagram is only counted
		}
		if pair.Mismatches > 0 || slices.Contains(r.Test.Directions(), direction) {
			pairs = append(pairs, result.Judge(pair, sent, r.doubts(now)))
		}
	}
	return pairs
}

// pairOf takes the receiver's counts. Damaged control frames count as one mismatch, as only the first is reported.
func pairOf(sender, receiver event.Node, counts control.Counts, controlFrames int64) event.Pair {
	return event.Pair{
		Sender: sender, Receiver: receiver, BytesVerified: counts.Verified.Total(),
		Mismatches: counts.Damaged.Total() + min(1, controlFrames), Discarded: counts.Discarded,
	}
}

func (r *run) summary() *event.Summary {
	now, outcome := r.state.snapshot(), r.faults.Outcome()
	own := &event.Summary{
		Seconds: now.elapsed().Seconds(), Pairs: r.pairs(now), Reasons: r.doubts(now), Notes: r.notes(now),
		Hosts:       []event.Host{*now.ours.Final, *cmp.Or(now.theirs.Final, &r.hosts.peer.Host)},
		Connections: r.streams.history().connections, Flows: r.faults.Flows(), Dumps: outcome.Dumps,
		PayloadRepeats: r.source.repeats(), UDP: r.Test.UDP, Datagrams: r.datagramTotals(now),
	}
	if r.Test.UDP {
		own.Connections = int64(r.Test.Connections())
	}
	own.Hosts[0], own.Hosts[1] = inOrder(r.role, own.Hosts[0], own.Hosts[1])
	for _, pair := range own.Pairs {
		if pair.Reason != "" {
			own.Reasons = append(own.Reasons, pair.Reason)
		}
	}
	var totals result.Totals
	totals.AddRun(own)
	dialer, listener := inOrder(r.role, r.counts(), now.theirs.Counts)
	totals.AddDetails(DetailsOf(r.Test, listener))
	totals.AddDetails(DetailsOf(r.Test, dialer))
	return r.label(totals.Summary())
}

// datagramTotals is nil for a run that used none.
func (r *run) datagramTotals(now snapshot) *event.Datagrams {
	ours, theirs, outcome := r.counts().Datagrams, now.theirs.Counts.Datagrams, r.faults.Outcome()
	all := ours.Plus(&theirs)
	// A peer that was lost may have sent more than it lived to tell.
	all.Sent = max(ours.Sent, theirs.Received) + max(theirs.Sent, ours.Received)
	if !r.Test.UDP && all.Sent == 0 {
		return nil
	}
	all.Lost = all.Sent - all.Received
	all.Discarded = outcome.DiscardedDatagrams(event.Forward) + outcome.DiscardedDatagrams(event.Reverse)
	return all
}

// DetailsOf is what one end's counts add to a summary, besides its pair.
func DetailsOf(test settings.Test, counts control.Counts) *event.Summary {
	details := &event.Summary{BytesSent: counts.Sent, WireBytes: counts.Wire}
	for i, verified := range counts.Verified {
		if verified+counts.Damaged[i] > 0 {
			count := event.PatternCount{Pattern: patternName(i), BytesVerified: verified, Mismatches: counts.Damaged[i]}
			details.Patterns = append(details.Patterns, count)
		}
	}
	if test.OnMismatch == settings.Retry {
		details.Retries = &counts.Retries
	}
	return details
}

// label says which run a summary is of.
func (r *run) label(s *event.Summary) *event.Summary {
	s.Run, s.Parent, s.Role, s.Command = r.Run, r.Parent, r.role, r.Command
	s.Seed, s.Injected, s.Loopback = event.Hex64(r.Test.Seed), r.Injected, r.hosts.onLoopback()
	if r.hosts.peer.Socket.Local != "" && !r.hosts.direct(r.role) && r.Injected == "" {
		s.Via = r.Address
	}
	return event.Stamp(s)
}

func (r *run) notes(now snapshot) []string {
	notes := slices.Concat(now.ours.Notes, now.theirs.Notes)
	if now.theirs.Interrupted && !now.ours.Interrupted {
		notes = append(notes, Interrupted(r.hosts.peer.Host.Node))
	}
	if r.faults.Outcome().Capped {
		notes = append(notes, PastMaxDumps)
	}
	if here, there := r.channel.Damaged(); max(here, there) > 1 {
		notes = append(notes, ControlDamaged(here+there))
	}
	if r.badRecords.Any() {
		notes = append(notes, TryPlainTCP)
	}
	return notes
}

const PastMaxDumps = "Mismatches past --max-dumps were counted but not dumped."

// EvidenceStayed notes dumps that only the end which found the damage has.
func EvidenceStayed(at event.Node) string {
	return "Some evidence was more than the control connection could carry, and stays at " + at.Name + "."
}

// redialled is the reason when handshakes were damaged. They hold no payload to compare.
func redialled(handshakes int64) string {
	if handshakes == 1 {
		return "a handshake was damaged on its way, and was dialled again"
	}
	return phrase.Counted(handshakes, "handshake") + " were damaged on their way, and were dialled again"
}

// Interrupted notes a peer that got a signal.
func Interrupted(peer event.Node) string {
	return peer.Name + " was told to stop, and ended the run early."
}

// ControlDamaged notes the control frames that the counts leave out.
func ControlDamaged(frames int64) string {
	return "The control connection had " + phrase.Counted(frames, "damaged frame") +
		". Only the first in each direction counts as a mismatch."
}

const TryPlainTCP = "TLS found damage between the dialler and the TLS server, or inside one of them, and does not " +
	"show which bytes changed. To see its shape, run plain TCP over the same path: " +
	"'wireproof send HOST:PORT', to a receiver on or beside that server."
