package core

import (
	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/receiver"
)

// Account is the traffic between the dialler and one listener.
type Account = event.ByDirection[Counts]

// Counts are one direction's. Each is counted by the end that can: its sender, or its receiver.
type Counts struct {
	// Sent is payload, and Wire all that was written. Unreliable is the part of Sent that may be lost.
	Sent, Wire, Unreliable int64 `json:",omitempty"`
	// Ceded is payload of -n that datagrams delivered in place of the streams. It counts as sent and as verified.
	Ceded             int64      `json:",omitempty"`
	Verified, Damaged PerPattern `json:",omitzero"`
	// Other counts the mismatches that have no pattern, such as those in wireproof's own messages.
	Other int64 `json:",omitempty"`
	// Discarded counts the mismatches that TCP's checksum threw away.
	Discarded int64 `json:",omitempty"`
	// Redials counts the handshakes that were damaged.
	Redials   int64           `json:",omitempty"`
	Retries   event.Retries   `json:",omitzero"`
	Datagrams event.Datagrams `json:",omitzero"`
	Segments  Segments        `json:",omitzero"`
}

// Segments are what TCP's own counters show of a direction.
type Segments struct {
	// Sent and Retransmitted are the sender's.
	Sent, Retransmitted int64 `json:",omitempty"`
	// ChecksumErrors are the receiving host's, and MaybeOurs those that the run's own sockets may have had.
	ChecksumErrors, MaybeOurs int64 `json:",omitempty"`
	// Counted are the mismatches that only those counters showed.
	Counted int64 `json:",omitempty"`
	// Captured counts the packets that the receiver's capture examined.
	Captured int64 `json:",omitempty"`
}

// PerPattern has a count for each generated pattern, and one for a file.
type PerPattern [payload.NotGenerated + 1]int64

// Total is the sum over all patterns.
func (p PerPattern) Total() (sum int64) {
	for _, count := range p {
		sum += count
	}
	return sum
}

// Mismatches counts all damage.
func (c *Counts) Mismatches() int64 { return c.Damaged.Total() + c.Other }

// Add counts other into c.
func (c *Counts) Add(other Counts) { c.combine(other, func(a, b int64) int64 { return a + b }) }

// AddTally counts what a stream has verified so far.
func (c *Counts) AddTally(tally *receiver.Tally) {
	for pattern := range tally.Verified {
		c.Verified[pattern] += tally.Verified[pattern].Load()
	}
}

// atLeast takes another count of the same traffic.
func (c *Counts) atLeast(other Counts) { c.combine(other, func(a, b int64) int64 { return max(a, b) }) }

func (c *Counts) combine(other Counts, by func(a, b int64) int64) {
	theirs := other.numbers()
	for i, ours := range c.numbers() {
		*ours = by(*ours, *theirs[i])
	}
}

func (c *Counts) numbers() []*int64 {
	r, d, s := &c.Retries, &c.Datagrams, &c.Segments
	all := []*int64{
		&c.Sent, &c.Wire, &c.Unreliable, &c.Ceded, &c.Other, &c.Discarded, &c.Redials,
		&r.Recovered, &r.Failed, &r.ContentDependent, &r.Unfinished,
		&d.Sent, &d.Received, &d.Damaged, &d.Reordered, &d.Lost, &d.Duplicates, &d.Discarded,
		&s.Sent, &s.Retransmitted, &s.ChecksumErrors, &s.MaybeOurs, &s.Counted, &s.Captured,
	}
	for pattern := range c.Verified {
		all = append(all, &c.Verified[pattern], &c.Damaged[pattern])
	}
	return all
}

// AddMismatch counts all of a mismatch that is known before its diagnosis.
func (c *Counts) AddMismatch(m *event.Mismatch) {
	if pattern := patternIndex(m.Pattern); pattern >= 0 {
		c.Damaged[pattern] += m.Frames
	} else {
		c.Other += m.Frames
	}
	if m.Discarded && !m.Datagram {
		c.Discarded += m.Frames
	}
	if m.Counted {
		c.Segments.Counted += m.Frames
	}
}

// addDiagnosed counts the rest.
func (c *Counts) addDiagnosed(m *event.Mismatch) {
	if m.Discarded && m.Datagram {
		c.Datagrams.Discarded += m.Frames
	}
}

func patternName(index int) string {
	if index == payload.NotGenerated {
		return event.PatternFile
	}
	return string(payload.Designs[index].Pattern)
}

// patternIndex is -1 for a mismatch that has none.
func patternIndex(name string) int {
	for index := range payload.NotGenerated + 1 {
		if patternName(index) == name {
			return index
		}
	}
	return -1
}
