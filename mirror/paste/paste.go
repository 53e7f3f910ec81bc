// Package paste reads the two halves from whatever people have: binary files,
// hex dumps, pastes, Java exceptions, and wireproof's own dumps and events.
//
// Package notation reads each half. This one splits a paste that holds both, and picks between readings.
// Halves are equal only if they agree throughout, and differ only if that was shown. Anything else is undecided.
package paste

import (
	"fmt"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/hint"
	"wireproof/mirror"
	"wireproof/mirror/paste/notation"
)

// Format is a way to read an input. The empty one asks for detection.
type Format = notation.Format

// The formats that hold both halves. Package notation has those that hold one.
const (
	SideBySide  Format = "side-by-side"
	Exception   Format = "exception"
	Diff        Format = "diff"
	Cmp         Format = "cmp"
	TestFailure Format = "test-failure"
	Dump        Format = "dump"
	Events      Format = "events"
)

// The formats of packet captures, which package pcap reads.
const (
	Pcap   Format = "pcap"
	Pcapng Format = "pcapng"
)

var pairFormats = []Format{SideBySide, Exception, Diff, Cmp, TestFailure, Dump, Events}

// FormatNames lists the formats, for help.
func FormatNames() (names []string) {
	for _, format := range slices.Concat(notation.Formats, pairFormats, []Format{Pcap, Pcapng}) {
		names = append(names, string(format))
	}
	return names
}

// ParseFormat reads a format's name in any letter case.
func ParseFormat(name string) (Format, error) {
	names := FormatNames()
	if i := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) }); i >= 0 {
		return Format(names[i]), nil
	}
	return "", hint.With(fmt.Errorf("unknown format %q", name), "the formats are "+strings.Join(names, ", "))
}

// HoldsBoth says that one input of a format has both halves.
func HoldsBoth(f Format) bool { return slices.Contains(pairFormats, f) }

// Pair is two halves and what came with them.
type Pair struct {
	mirror.Halves
	Inputs []event.Input
	Notes  []string
	// Mismatch is set for a wireproof dump.
	Mismatch *event.Mismatch
	// Failed says that a checksum failed, which is damage even if the halves are equal.
	Failed bool
	// Doubt says why a lack of findings would not show that the halves are equal, and what would.
	Doubt string
}

// Compare returns the report on p.
func (p *Pair) Compare(view mirror.View) *event.Diff {
	if p.Mismatch != nil {
		dump := mirror.Dump{Mismatch: *p.Mismatch, Original: p.Original, Changed: p.Changed}
		diff := FromMismatch(p.Mismatch, p.Inputs[0])
		diff.Diagnosis = dump.Compare(view)
		return diff
	}
	diff := &event.Diff{
		Inputs: p.Inputs, Notes: p.Notes, ChecksumFailed: p.Failed, Diagnosis: p.Halves.Compare(view),
		Partial: len(p.Gaps) > 0 || p.Clipped || p.OriginalOpen || p.ChangedOpen,
	}
	if diff.Verdict() == event.Intact {
		diff.Undecided = p.Doubt
	}
	return diff
}

// FromMismatch returns the report that a mismatch carries with it.
func FromMismatch(m *event.Mismatch, from event.Input) *event.Diff {
	evidence := *m
	evidence.Diagnosis = event.Diagnosis{Findings: []event.Finding{}}
	return &event.Diff{
		Header: event.Header{Run: m.Run}, Inputs: []event.Input{from},
		Diagnosis: m.Diagnosis, ChecksumFailed: true, Mismatch: &evidence,
	}
}

// Handler takes what inputs hold, in order. Its errors end the reading.
type Handler interface {
	Pair(*Pair) error
	Event(event.Event, event.Input) error
	// Torn takes a line whose event is lost, and whether the input ends there.
	Torn(at event.Input, atEnd bool) error
}
