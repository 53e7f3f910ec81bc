package event

import "slices"

// SameEnds says whether two pairs are of the same sender and receiver.
func (p Pair) SameEnds(other Pair) bool {
	return p.Sender == other.Sender && p.Receiver == other.Receiver
}

// Add counts another test of the same pair into p.
func (p *Pair) Add(other Pair) {
	p.Verdict = p.Verdict.Worse(other.Verdict)
	p.BytesVerified += other.BytesVerified
	p.Mismatches += other.Mismatches
	p.Discarded += other.Discarded
	if p.Verdict != Incomplete {
		p.Reason = ""
	} else if p.Reason == "" {
		p.Reason = other.Reason
	}
}

// Add counts other into r.
func (r *Retries) Add(other Retries) {
	r.Recovered += other.Recovered
	r.Failed += other.Failed
	r.ContentDependent += other.ContentDependent
	r.Unfinished += other.Unfinished
}

// SumKnown adds two counts, either of which may be unknown.
func SumKnown(a, b *int64) *int64 {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	default:
		return new(*a + *b)
	}
}

// Add counts a later run's errors and retransmissions into h.
func (h *Host) Add(later Host) {
	h.MSS = max(h.MSS, later.MSS)
	h.Retransmissions = SumKnown(h.Retransmissions, later.Retransmissions)
	h.TCPChecksumErrors = SumKnown(h.TCPChecksumErrors, later.TCPChecksumErrors)
	h.NICErrors = merge(h.NICErrors, later.NICErrors,
		func(a, b Counter) bool { return a.Name == b.Name && a.Interface == b.Interface },
		func(a *Counter, b Counter) { a.Added += b.Added })
}

// MaxFlows bounds a summary, as churn can damage any number of connections.
const MaxFlows = 1024

// AddTotals counts another run into s, all but its time, pairs, hosts, reasons
// and suspects, which only the caller knows how to join.
func (s *Summary) AddTotals(other *Summary) {
	s.Verdict = s.Verdict.Worse(other.Verdict)
	s.BytesSent += other.BytesSent
	s.BytesVerified += other.BytesVerified
	s.WireBytes += other.WireBytes
	s.Mismatches += other.Mismatches
	s.Discarded += other.Discarded
	s.Datagrams = s.Datagrams.Plus(other.Datagrams)
	s.Connections += other.Connections
	s.Dumps += other.Dumps
	s.PayloadRepeats = s.PayloadRepeats || other.PayloadRepeats
	s.Flows = append(s.Flows, other.Flows[:max(0, min(len(other.Flows), MaxFlows-len(s.Flows)))]...)
	s.Routes = append(s.Routes, other.Routes[:max(0, min(len(other.Routes), MaxFlows-len(s.Routes)))]...)
	s.Notes = merge(s.Notes, other.Notes, func(a, b string) bool { return a == b }, func(*string, string) {})
	s.Patterns = merge(s.Patterns, other.Patterns,
		func(a, b PatternCount) bool { return a.Pattern == b.Pattern },
		func(a *PatternCount, b PatternCount) {
			a.BytesVerified += b.BytesVerified
			a.Mismatches += b.Mismatches
		})
	if other.Retries != nil {
		sum := *other.Retries
		if s.Retries != nil {
			sum.Add(*s.Retries)
		}
		s.Retries = &sum
	}
}

// Add counts another run between the same few nodes into s, all but its
// reasons and suspects.
func (s *Summary) Add(other *Summary) {
	s.AddTotals(other)
	s.Seconds += other.Seconds
	s.Pairs = merge(s.Pairs, other.Pairs, Pair.SameEnds, (*Pair).Add)
	s.Hosts = merge(s.Hosts, other.Hosts, func(a, b Host) bool { return a.Node == b.Node }, (*Host).Add)
}

// merge adds each item to its like in a copy of into, or appends it.
func merge[T any](into, items []T, same func(T, T) bool, add func(*T, T)) []T {
	into = slices.Clone(into)
	for _, item := range items {
		if i := slices.IndexFunc(into, func(have T) bool { return same(have, item) }); i >= 0 {
			add(&into[i], item)
		} else {
			into = append(into, item)
		}
	}
	return into
}
