package discard

import (
	"cmp"
	"fmt"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
	"wireproof/run/core"
)

// enoughDatagrams would show a fault in one packet of thirty, nineteen times in twenty.
const enoughDatagrams = 90

// Explain adds what is known of discarded damage to a summary: whose a host's
// checksum errors were, and whether the run had a way to see any.
func Explain(s *event.Summary, r *core.Run, peer *core.Peer, watched bool) {
	if !matters(r, peer) || peer == r.Unknown {
		return
	}
	if !watched {
		s.Untested = append(s.Untested, core.DiscardsUnseen("the connections end at a proxy", ""))
		return
	}
	capturing := r.Test
	capturing.Capture = true
	total, blocked := r.Total(peer), cmp.Or(r.Snapshot().Ours.Blocked, r.Snapshot().Theirs.Blocked)
	var why string
	for i := range s.Pairs {
		pair := &s.Pairs[i]
		counts := total.Of(pair.Direction)
		if pair.FollowUp = followUp(counts, r.Test.Capture); pair.FollowUp != nil {
			describe(pair.FollowUp, counts, blocked, r.CommandFor(capturing))
		}
		if pair.Verdict == event.Intact {
			// NAT or a proxy drops a bad segment before a capture behind it could see that.
			why = cmp.Or(why, whyUnseen(counts, counts.Segments.Captured > 0 && s.Via == "", blocked))
		}
	}
	if why != "" {
		s.Untested = append(s.Untested, core.DiscardsUnseen(why, r.CommandFor(wayToSee(r.Test, blocked))))
	}
}

// followUp is nil for a direction that had neither checksum errors nor discarded damage.
func followUp(c *core.Counts, capturedThroughout bool) *event.FollowUp {
	s := c.Segments
	switch {
	case s.Counted > 0:
		return &event.FollowUp{By: event.ByCounters, Outcome: event.Ours}
	case c.Discarded > 0 && !capturedThroughout:
		return &event.FollowUp{By: event.ByCapture, Outcome: event.Ours}
	case c.Datagrams.Damaged > 0:
		return &event.FollowUp{By: event.ByDatagrams, Outcome: event.Ours}
	case s.ChecksumErrors == 0 || c.Mismatches() > 0:
		return nil
	case s.MaybeOurs == 0:
		return &event.FollowUp{By: event.ByCounters, Outcome: event.NotOurs}
	default:
		return &event.FollowUp{By: event.ByDatagrams, Outcome: event.Unsettled}
	}
}

func describe(f *event.FollowUp, c *core.Counts, blocked *core.Blocked, capture string) {
	f.ChecksumErrors, f.Datagrams = c.Segments.ChecksumErrors, c.Datagrams.Received
	if f.Outcome == event.Unsettled || f.By == event.ByCounters && f.Outcome == event.Ours {
		f.Command = capture
	}
	if f.Command != "" && blocked != nil {
		f.Reason, f.Port = blocked.Reason, blocked.Port
	}
}

// whyUnseen is empty if discarded damage would have shown. Counters cannot clear a
// path, as a firewall hides segments from them, but each one is retransmitted.
func whyUnseen(c *core.Counts, captured bool, blocked *core.Blocked) string {
	s := c.Segments
	// If the retransmissions were of damage, three datagrams would have been hit too.
	expected := float64(c.Datagrams.Received) * float64(s.Retransmitted) / float64(max(1, s.Sent))
	lead := "the connections had " + phrase.Counted(s.Retransmitted, "retransmission")
	switch {
	case s.Sent == 0:
		return "the sending host does not count retransmissions"
	case s.Retransmitted == 0, captured, c.Datagrams.Received >= enoughDatagrams, expected >= 3:
		return ""
	case blocked != nil && blocked.Port != 0:
		return fmt.Sprintf("%s and UDP port %d is blocked", lead, blocked.Port)
	case blocked != nil:
		return lead + " and datagrams failed: " + blocked.Reason
	default:
		return lead + " and too few datagrams went beside them"
	}
}

// wayToSee is the test that would show discarded damage: datagrams alone, or a capture where those are blocked.
func wayToSee(test settings.Test, blocked *core.Blocked) settings.Test {
	datagrams := test
	if datagrams.UDP, datagrams.Length, datagrams.Capture = true, 0, false; blocked == nil &&
		datagrams.Validate() == nil {
		return datagrams
	}
	test.Capture = true
	return test
}
