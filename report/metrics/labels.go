package metrics

import (
	"fmt"
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/printable"
)

const (
	maxPeers      = 1024
	maxNameLength = 253 // the longest host name
	// overflow stands for whatever would make a label set grow without bound.
	overflow = "other"
	inbound  = "in"
	outbound = "out"
)

// peerLabels holds the peers that have a label value of their own.
type peerLabels map[string]struct{}

// labelOf makes a peer's text fit to be a label's value.
func labelOf(name string) string { return fmt.Sprintf("%.*s", maxNameLength, printable.Line(name)) }

func (known peerLabels) label(name string) string {
	name = labelOf(name)
	if _, ok := known[name]; !ok && (name == "" || len(known) >= maxPeers) {
		return overflow
	}
	known[name] = struct{}{}
	return name
}

// run is this node's view of a run in progress. In a mesh, a receiver dials too.
type run struct {
	self, peer event.Node
	dialled    bool
	// counted holds the bytes so far, by direction label.
	counted map[string]int64
}

func runOf(start *event.Start) *run {
	r := &run{self: start.Listener, peer: start.Dialer, counted: map[string]int64{}}
	r.dialled = start.Role == event.Dialer
	if r.dialled {
		r.self, r.peer = r.peer, r.self
	}
	return r
}

// runOfMismatch is for damage to a control message, which can come before its run's start or outside any run.
func runOfMismatch(m *event.Mismatch, self string) *run {
	start := &event.Start{Role: event.Listener}
	start.Dialer, start.Listener = event.Orient(m.Direction, m.Sender, m.Receiver)
	if start.Dialer.Name == self && start.Listener.Name != self {
		start.Role = event.Dialer
	}
	return runOf(start)
}

func (r *run) direction(d event.Direction) string {
	if r.dialled == (d == event.Reverse) {
		return inbound
	}
	return outbound
}

func (r *run) directionOf(pair event.Pair) string {
	if pair.Direction != "" {
		return r.direction(pair.Direction)
	}
	if pair.Sender == r.self {
		return outbound
	}
	return inbound
}

// kindLabel names one kind for a mismatch, so that the kinds add up to the count.
func kindLabel(m *event.Mismatch) string {
	if len(m.Findings) > 0 {
		if kind := m.Findings[0].Kind; kind == event.Unaligned || slices.Contains(event.DamageKinds(), kind) {
			return string(kind)
		}
	}
	return overflow
}

func verdictLabel(v event.Verdict) string {
	if v != event.Intact && v != event.Corrupt {
		v = event.Incomplete
	}
	return string(v)
}
