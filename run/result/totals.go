// Package result adds up counts and decides verdicts. Every summary that
// wireproof writes comes from a Totals.
package result

import (
	"cmp"
	"slices"

	"wireproof/internal/blame"
	"wireproof/internal/event"
)

const (
	maxHosts  = 4096
	maxRoutes = 1 << 14
	// maxListed bounds the reasons, notes, gaps, patterns and each host's counters.
	maxListed = 100
)

// Totals adds up runs and pairs. The zero value is empty. It never changes what it is given.
type Totals struct {
	sum   event.Summary
	pairs pairTable
	hosts map[event.Node]int
	// hasPath says that some run has set sum.Loopback and sum.Via.
	hasPath bool
}

// Decide gives a pair its verdict, from the bytes that were due on it and from
// what the run lost.
func Decide(pair event.Pair, due int64, lost []string) event.Pair {
	pair.Verdict, pair.Reason = event.Incomplete, ""
	switch {
	case pair.Mismatches > 0:
		pair.Verdict = event.Corrupt
	case len(lost) > 0:
		pair.Reason = lost[0]
	case pair.BytesVerified == 0:
		pair.Reason = "no bytes were verified"
	case pair.BytesVerified < due:
		pair.Reason = "not every byte sent was verified"
	default:
		pair.Verdict = event.Intact
	}
	return pair
}

// AddRun counts a whole run. The header and the role are left to the caller.
func (t *Totals) AddRun(run *event.Summary) {
	t.describe(run)
	t.addPath(run)
	t.AddDetails(run)
	t.sum.Seconds += run.Seconds
	t.sum.Gaps = appendUpTo(maxListed, t.sum.Gaps, run.Gaps...)
	t.pairs.addAll(run.Pairs)
	for _, host := range run.Hosts {
		t.AddHost(host)
	}
}

// describe takes a run's reasons, command and seed. The command
// that it keeps is that of the first run with the worst verdict.
func (t *Totals) describe(run *event.Summary) {
	s := &t.sum
	worse := s.Verdict.Worse(run.Verdict) != s.Verdict
	if run.Command != "" && (worse || s.Command == "") {
		s.Command, s.Setup = run.Command, run.Setup
	}
	if run.Seed != 0 && (worse || s.Seed == 0) {
		s.Seed = run.Seed
	}
	s.Verdict = s.Verdict.Worse(run.Verdict)
	s.Injected = cmp.Or(s.Injected, run.Injected)
	for _, reason := range run.Reasons {
		t.AddReason(reason)
	}
}

// addPath keeps Loopback and Via only while they hold for every run that had traffic.
func (t *Totals) addPath(run *event.Summary) {
	switch s := &t.sum; {
	case run.BytesVerified == 0 && run.Mismatches == 0 && !run.Loopback && run.Via == "":
	case !t.hasPath:
		s.Loopback, s.Via, t.hasPath = run.Loopback, run.Via, true
	case run.Via != s.Via:
		s.Loopback, s.Via = s.Loopback && run.Loopback, ""
	default:
		s.Loopback = s.Loopback && run.Loopback
	}
}

// AddDetails counts all of a run but its time, pairs, hosts and reasons.
func (t *Totals) AddDetails(run *event.Summary) {
	s := &t.sum
	s.Verdict = s.Verdict.Worse(run.Verdict)
	s.BytesSent += run.BytesSent
	s.BytesVerified += run.BytesVerified
	s.WireBytes += run.WireBytes
	s.Mismatches += run.Mismatches
	s.Discarded += run.Discarded
	s.Datagrams, s.UDP = s.Datagrams.Plus(run.Datagrams), s.UDP || run.UDP
	s.Connections += run.Connections
	s.Dumps += run.Dumps
	s.PayloadRepeats = s.PayloadRepeats || run.PayloadRepeats
	s.Flows = appendUpTo(event.MaxFlows, s.Flows, run.Flows...)
	s.Routes = appendUpTo(maxRoutes, s.Routes, run.Routes...)
	for _, note := range run.Notes {
		s.Notes = appendNew(s.Notes, note)
	}
	for _, untested := range run.Untested {
		t.addUntested(untested)
	}
	for _, count := range run.Patterns {
		t.addPattern(count)
	}
	for _, count := range run.Requests {
		t.addRequests(count)
	}
	s.LargestBody = max(s.LargestBody, run.LargestBody)
	if run.Retries != nil {
		s.Retries = new(*cmp.Or(s.Retries, &event.Retries{}))
		s.Retries.Add(*run.Retries)
	}
}

// addUntested keeps the first entry of each kind.
func (t *Totals) addUntested(untested event.Untested) {
	if !slices.ContainsFunc(t.sum.Untested, func(have event.Untested) bool { return have.Kind == untested.Kind }) {
		t.sum.Untested = appendUpTo(maxListed, t.sum.Untested, untested)
	}
}

func (t *Totals) addPattern(count event.PatternCount) {
	i := slices.IndexFunc(t.sum.Patterns, func(have event.PatternCount) bool { return have.Pattern == count.Pattern })
	if i < 0 {
		t.sum.Patterns = appendUpTo(maxListed, t.sum.Patterns, count)
		return
	}
	t.sum.Patterns[i].BytesVerified += count.BytesVerified
	t.sum.Patterns[i].Mismatches += count.Mismatches
}

func (t *Totals) addRequests(count event.RequestCount) {
	i := slices.IndexFunc(t.sum.Requests, func(have event.RequestCount) bool { return have.Kind == count.Kind })
	if i < 0 {
		t.sum.Requests = appendUpTo(maxListed, t.sum.Requests, count)
		return
	}
	t.sum.Requests[i].Count += count.Count
	t.sum.Requests[i].Mismatches += count.Mismatches
}

// AddPair counts a test of one pair. Pairs keep the order in which they first came.
func (t *Totals) AddPair(pair event.Pair) { t.pairs.add(pair) }

// DivideFlows corrects pairs whose tests all used the same flows.
func (t *Totals) DivideFlows(tests int) {
	for i := 0; i < len(t.pairs.list) && tests > 1; i++ {
		pair := t.pairs.entry(t.pairs.list[i])
		pair.Flows, pair.DamagedFlows = (pair.Flows+tests-1)/tests, (pair.DamagedFlows+tests-1)/tests
	}
}

// AddHost keeps a host's first description, and counts what each run added to its counters.
func (t *Totals) AddHost(host event.Host) {
	if place, known := t.hosts[host.Node]; known {
		sum := &t.sum.Hosts[place]
		sum.Add(host)
		sum.NICErrors = sum.NICErrors[:min(len(sum.NICErrors), maxListed)]
		return
	}
	if t.hosts == nil {
		t.hosts = map[event.Node]int{}
	}
	if len(t.hosts) < maxHosts {
		t.hosts[host.Node] = len(t.sum.Hosts)
		t.sum.Hosts = append(t.sum.Hosts, host)
	}
}

// AddReason records why the result cannot be intact.
func (t *Totals) AddReason(reason string) { t.sum.Reasons = appendNew(t.sum.Reasons, reason) }

// Reconcile takes a second account of traffic that is counted already, such as
// the other end's. It adds no bytes, only a worse verdict and further mismatches.
func (t *Totals) Reconcile(other *event.Summary) {
	s := &t.sum
	s.Injected = cmp.Or(s.Injected, other.Injected)
	if len(t.pairs.list) == 0 {
		t.pairs.addAll(other.Pairs)
	}
	if s.Verdict.Worse(other.Verdict) == s.Verdict && other.Mismatches <= min(s.Mismatches, t.pairs.mismatches()) {
		return
	}
	t.describe(other)
	s.Mismatches, s.Discarded = max(s.Mismatches, other.Mismatches), max(s.Discarded, other.Discarded)
	if other.Datagrams != nil && (s.Datagrams == nil || other.Datagrams.Damaged > s.Datagrams.Damaged) {
		s.Datagrams = other.Datagrams
	}
	if len(s.Hosts) == 0 {
		for _, host := range other.Hosts {
			t.AddHost(host)
		}
	}
	for _, theirs := range other.Pairs {
		ours := t.pairs.entry(theirs)
		addTest(ours, event.Pair{Verdict: theirs.Verdict, Reason: theirs.Reason})
		ours.Mismatches, ours.Discarded = max(ours.Mismatches, theirs.Mismatches), max(ours.Discarded, theirs.Discarded)
	}
}

// Sum is the plain sum of the runs' own verdicts and counts, with no suspects. It
// suits logs, in which counts may belong to no pair. The caller must not change it.
func (t *Totals) Sum() *event.Summary {
	t.sum.Pairs = t.pairs.list
	return &t.sum
}

// Summary takes the verdict, the counts and the suspects from the pairs. It shares its lists with t.
func (t *Totals) Summary() *event.Summary {
	s := *t.Sum()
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
	s.Untested = StillUntested(&s)
	blame.Explain(&s)
	return &s
}

// StillUntested leaves out what one run did not test and others have: a direction, a kind of
// request, or discarded damage that was seen.
func StillUntested(s *event.Summary) []event.Untested {
	return slices.DeleteFunc(slices.Clone(s.Untested), func(untested event.Untested) bool {
		return untested.Kind.IsDirection() && testedBothWays(s) ||
			untested.Kind == event.UntestedDiscarded && s.Discarded > 0 ||
			slices.ContainsFunc(s.Requests, func(sent event.RequestCount) bool {
				return sent.Count > 0 && untested.Kind == event.UntestedRequest(sent.Kind)
			})
	})
}

func testedBothWays(s *event.Summary) bool {
	// A node has a port only where it listens, so the two directions spell it differently.
	tested := map[event.Ends]bool{}
	for _, pair := range s.Pairs {
		ends := event.Ends{Sender: pair.Sender.WithoutPort(), Receiver: pair.Receiver.WithoutPort()}
		tested[ends] = tested[ends] || pair.BytesVerified > 0 || pair.Mismatches > 0
	}
	for ends := range tested {
		if len(s.Pairs) == 1 || !tested[event.Ends{Sender: ends.Receiver, Receiver: ends.Sender}] {
			return false
		}
	}
	return true
}

func appendUpTo[T any](limit int, list []T, more ...T) []T {
	return append(list, more[:max(0, min(len(more), limit-len(list)))]...)
}

func appendNew(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return appendUpTo(maxListed, list, text)
}
