// Package input reads the two halves from whatever people have: binary files,
// hex dumps, pastes, Java exceptions, and wireproof's own dumps and events.
package input

import (
	"fmt"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/mirror"
)

// MaxHalf is the size of the largest half, in bytes.
const MaxHalf = 1 << 30

var errTooLarge = fmt.Errorf("it holds more than 1 GiB (%d bytes), the limit for one half\n"+
	"cut out the damaged part first; cmp says where it starts", MaxHalf)

// Format is a way to read an input.
type Format string

// The formats. The empty one asks for detection.
const (
	Binary     Format = "binary"
	Hex        Format = "hex"
	XXD        Format = "xxd"
	HexdumpC   Format = "hexdump-C"
	Hexdump    Format = "hexdump"
	OD         Format = "od"
	SideBySide Format = "side-by-side"
	Exception  Format = "exception"
	Dump       Format = "dump"
	Events     Format = "events"
)

// FormatNames lists the formats, for help.
func FormatNames() []string {
	return []string{
		string(Binary), string(Hex), string(XXD), string(HexdumpC), string(Hexdump), string(OD),
		string(SideBySide), string(Exception), string(Dump), string(Events),
	}
}

// ParseFormat reads a format's name in any letter case.
func ParseFormat(name string) (Format, error) {
	names := FormatNames()
	if i := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) }); i >= 0 {
		return Format(names[i]), nil
	}
	return "", fmt.Errorf("unknown format %q\nthe formats are %s", name, strings.Join(names, ", "))
}

// HoldsBoth says that one input of this format has both halves.
func (f Format) HoldsBoth() bool {
	return f == SideBySide || f == Exception || f == Dump || f == Events
}

// Pair is two halves and what came with them.
type Pair struct {
	mirror.Halves
	Inputs []event.Input
	Notes  []string
	// Mismatch is set for a wireproof dump.
	Mismatch *event.Mismatch
	// Failed says that a checksum failed, which is damage even if the halves are equal.
	Failed bool
	// Gaps are the stretches that a paste folded away. The halves hold filler there.
	Gaps []Gap
}

// Gap is a range of offsets.
type Gap struct{ From, To int64 }

// Compare returns the report on p.
func (p *Pair) Compare(view mirror.View) *event.Diff {
	diff := &event.Diff{Inputs: p.Inputs, Notes: p.Notes, ChecksumFailed: p.Failed}
	if p.Mismatch != nil {
		dump := mirror.Dump{Mismatch: *p.Mismatch, Original: p.Original, Changed: p.Changed}
		diff = FromMismatch(p.Mismatch, p.Inputs[0])
		diff.Diagnosis = dump.Compare(view)
		return diff
	}
	diff.Diagnosis = p.Halves.Compare(view)
	for i := range diff.Excerpt {
		span := &diff.Excerpt[i]
		if slices.ContainsFunc(p.Gaps, func(g Gap) bool { return span.Offset < g.To && g.From < span.Offset+span.Length }) {
			span.Folded, span.Original, span.Changed = true, nil, nil
		}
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
