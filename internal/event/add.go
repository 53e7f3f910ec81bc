package event

import "slices"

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
	h.UDPChecksumErrors += later.UDPChecksumErrors
	h.TCPChecksumErrors = SumKnown(h.TCPChecksumErrors, later.TCPChecksumErrors)
	h.NICErrors = slices.Clone(h.NICErrors)
	for _, counter := range later.NICErrors {
		same := func(c Counter) bool { return c.Name == counter.Name && c.Interface == counter.Interface }
		if i := slices.IndexFunc(h.NICErrors, same); i >= 0 {
			h.NICErrors[i].Added += counter.Added
		} else {
			h.NICErrors = append(h.NICErrors, counter)
		}
	}
}
