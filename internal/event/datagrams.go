package event

import "cmp"

// Datagrams counts what became of a run's datagrams.
type Datagrams struct {
	Sent int64 `json:"sent"`
	// Received counts each datagram once. Damaged and Reordered are part of it.
	Received   int64 `json:"received"`
	Damaged    int64 `json:"damaged"`
	Reordered  int64 `json:"reordered"`
	Lost       int64 `json:"lost"`
	Duplicates int64 `json:"duplicates"`
	// Discarded is the part of Damaged that a checksum would have thrown away.
	Discarded int64 `json:"discarded"`
}

// Plus adds two counts, either of which may be nil, and changes neither.
func (d *Datagrams) Plus(other *Datagrams) *Datagrams {
	switch {
	case d == nil:
		return other
	case other == nil:
		return d
	}
	return &Datagrams{
		Sent:       d.Sent + other.Sent,
		Received:   d.Received + other.Received,
		Damaged:    d.Damaged + other.Damaged,
		Reordered:  d.Reordered + other.Reordered,
		Lost:       d.Lost + other.Lost,
		Duplicates: d.Duplicates + other.Duplicates,
		Discarded:  d.Discarded + other.Discarded,
	}
}

// FollowUp is what was done about the TCP checksum errors of a pair's receiving host.
type FollowUp struct {
	// ChecksumErrors is what the host-wide count gained while the pair was tested.
	ChecksumErrors int64           `json:"checksum_errors"`
	By             FollowUpMethod  `json:"by"`
	Outcome        FollowUpOutcome `json:"outcome"`
	// Datagrams counts those that arrived.
	Datagrams int64 `json:"datagrams,omitempty"`
	// Reason says why the method could not be used, and Port which UDP port would allow it.
	Reason string `json:"reason,omitempty"`
	Port   int    `json:"port,omitempty"`
	// Command is the shell line that would settle it.
	Command string `json:"command,omitempty"`
}

// FollowUpMethod is a way to see the damage that TCP discards.
type FollowUpMethod string

// The methods.
const (
	ByDatagrams FollowUpMethod = "datagrams"
	ByCapture   FollowUpMethod = "capture"
	// ByCounters matches the drops of the run's own sockets with the host's checksum errors. It sees no bytes.
	ByCounters FollowUpMethod = "counters"
)

// FollowUpOutcome says whose the checksum errors are.
type FollowUpOutcome string

// The outcomes, from least to most telling of a fault.
const (
	NotOurs   FollowUpOutcome = "not_ours"
	Unsettled FollowUpOutcome = "unsettled"
	Ours      FollowUpOutcome = "ours"
)

// Plus joins two tests of one pair, either of which may be nil, and changes neither.
func (f *FollowUp) Plus(other *FollowUp) *FollowUp {
	if f == nil || other == nil {
		return cmp.Or(f, other)
	}
	sum := *f
	if other.Outcome == Ours || f.Outcome == NotOurs {
		sum = *other
	}
	sum.ChecksumErrors, sum.Datagrams = f.ChecksumErrors+other.ChecksumErrors, f.Datagrams+other.Datagrams
	return &sum
}
