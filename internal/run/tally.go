package run

import (
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/payload"
)

// count adds a stream's progress.
func (t *tally) count(s *stream) {
	t.Wire += s.sent.Written.Load()
	if s.ID.Attempt == 0 {
		t.Sent += s.sent.Payload.Load()
	}
	for pattern := range s.verified {
		t.Verified[pattern] += s.verified[pattern].Load()
	}
}

func (s *stream) verifiedBytes() int64 {
	var t tally
	t.count(s)
	return t.Verified.total()
}

func (p *perPattern) total() (sum int64) {
	for _, count := range p {
		sum += count
	}
	return sum
}

func (t *tally) mismatches() int64 { return t.Damaged.total() + t.ControlDamaged }

func patternName(index int) string {
	if index == payload.NotGenerated {
		return event.PatternFile
	}
	return string(payload.Designs[index].Pattern)
}

// tally is this end's counts so far. It, and the rest of this file, need the
// caller to hold mu.
func (r *run) tally() tally {
	t := r.ours.Tally
	if r.ours.Final == nil {
		t.Wire += r.control.written.Load()
	}
	for _, s := range r.openStreams() {
		t.count(s)
	}
	return t
}

// elapsed is the length of the run so far. The dialling side's clock ends it.
func (r *run) elapsed() time.Duration {
	switch {
	case r.ours.Finished:
		return r.ours.Elapsed
	case r.theirs.Finished:
		return r.theirs.Elapsed
	case r.began.IsZero():
		return 0
	default:
		return time.Since(r.began)
	}
}

// pairs has one entry for each direction that carries data or has damage.
func (r *run) pairs() []event.Pair {
	ours, theirs := r.tally(), r.theirs.Tally
	self, peer := r.self.Host.Node, r.peer.Host.Node
	lost := slices.Concat(r.ours.Reasons, r.theirs.Reasons)
	var pairs []event.Pair
	for _, direction := range []event.Direction{event.Forward, event.Reverse} {
		pair, sent := event.Pair{Sender: peer, Receiver: self, BytesVerified: ours.Verified.total(), Mismatches: ours.mismatches()}, theirs.Sent
		if direction == r.outward() {
			pair, sent = event.Pair{Sender: self, Receiver: peer, BytesVerified: theirs.Verified.total()}, ours.Sent
			pair.Mismatches = max(theirs.mismatches(), r.evidence.adopted)
		}
		if pair.Mismatches > 0 || slices.Contains(r.Test.Directions(), direction) {
			pair.Verdict, pair.Reason = verdictOf(pair, sent, lost)
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

func verdictOf(pair event.Pair, sent int64, lost []string) (event.Verdict, string) {
	switch {
	case pair.Mismatches > 0:
		return event.Corrupt, ""
	case len(lost) > 0:
		return event.Incomplete, lost[0]
	case pair.BytesVerified == 0:
		return event.Incomplete, "no bytes were verified"
	case pair.BytesVerified != sent:
		return event.Incomplete, "not every byte sent was verified"
	default:
		return event.Intact, ""
	}
}
