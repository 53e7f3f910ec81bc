// Package result adds up counts and decides verdicts. Every summary that
// wireproof writes comes from a Totals.
package result

import (
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
)

// Totals adds up runs and pairs. The zero value is empty.
type Totals struct {
	sum   event.Summary
	nodes map[event.Node]int32
	// places finds a pair in sum.Pairs by the numbers of its nodes.
	places map[[2]int32]int32
	hosts  map[event.Node]int
}

// Judge gives a pair its verdict, from the bytes that were sent on it and from
// what the run lost.
func Judge(pair event.Pair, sent int64, lost []string) event.Pair {
	pair.Verdict, pair.Reason = event.Incomplete, ""
	switch {
	case pair.Mismatches > 0:
		pair.Verdict = event.Corrupt
	case len(lost) > 0:
		pair.Reason = lost[0]
	case pair.BytesVerified == 0:
		pair.Reason = "no bytes were verified"
	case pair.BytesVerified != sent:
		pair.Reason = "not every byte sent was verified"
	default:
		pair.Verdict = event.Intact
	}
	return pair
}

// AddRun counts a whole run.
func (t *Totals) AddRun(run *event.Summary) {
	t.AddDetails(run)
	t.sum.Seconds += run.Seconds
	for _, pair := range run.Pairs {
		t.AddPair(pair)
	}
	for _, host := range run.Hosts {
		t.AddHost(host)
	}
	for _, reason := range run.Reasons {
		t.AddReason(reason)
	}
}

// AddDetails counts all of a run but its time, pairs, hosts and reasons.
func (t *Totals) AddDetails(run *event.Summary) { t.sum.AddTotals(run) }

// AddPair counts a test of one pair. Pairs keep the order in which they first came.
func (t *Totals) AddPair(pair event.Pair) {
	if t.places == nil {
		t.nodes, t.places = map[event.Node]int32{}, map[[2]int32]int32{}
	}
	key := [2]int32{t.number(pair.Sender), t.number(pair.Receiver)}
	if place, known := t.places[key]; known {
		t.sum.Pairs[place].Add(pair)
		return
	}
	t.places[key] = int32(len(t.sum.Pairs))
	t.sum.Pairs = append(t.sum.Pairs, pair)
}

func (t *Totals) number(node event.Node) int32 {
	number, known := t.nodes[node]
	if !known {
		number = int32(len(t.nodes))
		t.nodes[node] = number
	}
	return number
}

// AddHost counts what one run added to a host's counters.
func (t *Totals) AddHost(host event.Host) {
	if place, known := t.hosts[host.Node]; known {
		t.sum.Hosts[place].Add(host)
		return
	}
	if t.hosts == nil {
		t.hosts = map[event.Node]int{}
	}
	t.hosts[host.Node] = len(t.sum.Hosts)
	t.sum.Hosts = append(t.sum.Hosts, host)
}

// AddReason records why the result cannot be intact.
func (t *Totals) AddReason(reason string) {
	if !slices.Contains(t.sum.Reasons, reason) {
		t.sum.Reasons = append(t.sum.Reasons, reason)
	}
}

// Summary gives the totals their verdict and suspects. It shares its lists with t.
func (t *Totals) Summary() *event.Summary {
	s := t.sum
	s.Verdict, s.BytesVerified, s.Mismatches, s.Discarded = "", 0, 0, 0
	for i := range s.Pairs {
		pair := &s.Pairs[i]
		s.Verdict = s.Verdict.Worse(pair.Verdict)
		s.BytesVerified += pair.BytesVerified
		s.Mismatches += pair.Mismatches
		s.Discarded += pair.Discarded
	}
	if len(s.Reasons) > 0 || len(s.Pairs) == 0 {
		s.Verdict = s.Verdict.Worse(event.Incomplete)
	}
	// A peer that was lost may have sent more than it lived to tell.
	s.BytesSent = max(s.BytesSent, s.BytesVerified)
	s.WireBytes = max(s.WireBytes, s.BytesSent)
	s.Suspects = blame.Suspects(s.Pairs)
	return &s
}
