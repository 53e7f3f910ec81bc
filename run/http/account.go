package http

import (
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/run"
	"wireproof/run/result"
)

// account is the traffic between the dialler and one receiver.
type account struct {
	event.ByDirection[directionCounts]
	Connections int64 `json:",omitempty"`
}

// directionCounts is one direction's.
type directionCounts struct {
	control.Counts
	// Other counts the mismatches that have no pattern: in messages, in TLS records, and in lost answers.
	Other int64 `json:",omitempty"`
	// BadRecords says that some of them were in TLS records.
	BadRecords bool `json:",omitempty"`
}

func (a *account) damaged() bool { return a.Forward.mismatches()+a.Reverse.mismatches() > 0 }

func (t *directionCounts) add(v *verified) {
	for pattern := range t.Verified {
		t.Verified[pattern] += v.Verified[pattern]
		t.Damaged[pattern] += v.Damaged[pattern]
	}
}

func (t *directionCounts) merge(other directionCounts) {
	t.add(&verified{Verified: other.Verified, Damaged: other.Damaged})
	t.Sent, t.Wire, t.Other = t.Sent+other.Sent, t.Wire+other.Wire, t.Other+other.Other
	t.BadRecords = t.BadRecords || other.BadRecords
	t.Retries.Add(other.Retries)
}

func (t *directionCounts) mismatches() int64 { return t.Damaged.Total() + t.Other }

// atLeast takes another end's count of the same damage, and says whether that is higher.
func (t *directionCounts) atLeast(mismatches int64) bool {
	more := max(0, mismatches-t.mismatches())
	t.Other += more
	return more > 0
}

// party is a receiver, and its account.
type party struct {
	control.Greeting
	account
}

// pairs lists the directions that carried data or had damage.
func (e *end) pairs(parties []party, reasons []string) (pairs []event.Pair) {
	for _, direction := range []event.Direction{forward, reverse} {
		carried := slices.ContainsFunc(parties, func(p party) bool { return p.Of(direction).Sent > 0 })
		for i, p := range parties {
			t := p.Of(direction)
			// A direction that carried nothing at all must still have a pair.
			due := i == 0 && !carried && !e.shared && slices.Contains(e.Test.Directions(), direction)
			if !due && t.Sent+t.Verified.Total()+t.mismatches() == 0 {
				continue
			}
			pair := event.Pair{Direction: direction, BytesVerified: t.Verified.Total(), Mismatches: t.mismatches()}
			pair.Sender, pair.Receiver = event.Orient(direction, e.Dialer.Host.Node, p.Host.Node)
			pairs = append(pairs, result.Judge(pair, t.Sent, reasons))
		}
	}
	return pairs
}

// summary takes the dialler's last status, and at least one party.
func (e *end) summary(parties []party, last *status) *event.Summary {
	outcome := e.faults.Outcome()
	own := &event.Summary{
		Seconds: last.Elapsed.Seconds(), Pairs: e.pairs(parties, last.Reasons), Reasons: last.Reasons,
		Notes: last.Notes, Hosts: []event.Host{*last.Final},
		Flows: e.faults.Flows(), Dumps: outcome.Dumps, PayloadRepeats: e.FileSize > 0,
	}
	if outcome.Capped {
		own.Notes = append(slices.Clip(own.Notes), run.PastMaxDumps)
	}
	var totals result.Totals
	loopback, direct := true, true
	for _, p := range parties {
		for _, t := range []directionCounts{p.Forward, p.Reverse} {
			details := run.DetailsOf(e.Test, t.Counts)
			if t.BadRecords {
				details.Notes = []string{run.TryPlainTCP}
			}
			totals.AddDetails(details)
		}
		own.Hosts, own.Connections = append(own.Hosts, p.Host), own.Connections+p.Connections
		onOneHost, reached := run.Path(e.Dialer, p.Greeting)
		loopback, direct = loopback && onOneHost, direct && reached
	}
	own.Loopback = loopback
	if !direct {
		own.Via = e.Address
	}
	totals.AddRun(own)
	s := totals.Summary()
	s.Run, s.Parent, s.Role, s.Command = e.Run, e.Parent, e.role, e.Command
	s.Seed = event.Hex64(e.Test.Seed)
	return event.Stamp(s)
}

// reportInterval reports one if it is over, or if the run is.
func (e *end) reportInterval(parties []party, elapsed time.Duration, last bool) {
	length := e.Test.Interval.Std()
	if length > 0 && (last || elapsed-e.progress.Elapsed >= length-length/10) {
		e.Emit(e.progress.Advance(e.role, e.pairs(parties, nil), elapsed))
	}
}
