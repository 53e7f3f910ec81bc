// Package evidence takes each fault from where it was found to storage and
// reports. A fault is one value, which moves one way:
//
//	found -> Pipeline: diagnosis, collectors -> Store, events
//	                                         -> the other end's Pipeline -> Store, events
package evidence

import (
	"bytes"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/mirror"
)

// Fault is one mismatch with all that is known of it: the event and both halves.
type Fault struct {
	mirror.Dump
	Pcapngs Pcapngs
}

// FaultOf takes damage that a stream's reader found.
func FaultOf(e *frame.Evidence) *Fault {
	return &Fault{Dump: mirror.Dump{Mismatch: e.Mismatch, Original: e.Original, Changed: e.Changed}}
}

// Unseen is a fault whose bytes are not known, with a finding that says what showed it.
// The mismatch must not claim to hold bytes.
func Unseen(m event.Mismatch, finding string) *Fault {
	m.Frames, m.Findings = m.Count(), []event.Finding{{Kind: event.Unaligned, Text: finding}}
	return &Fault{Dump: mirror.Dump{Mismatch: m}}
}

// HasHalves is false for a fault that is only an event: it was unseen, or came past the cap on dumps.
func (f *Fault) HasHalves() bool { return f.Original != nil || f.Changed != nil }

// DropHalves leaves only the event.
func (f *Fault) DropHalves() { f.Original, f.Changed, f.Pcapngs = nil, nil, Pcapngs{} }

// Clone returns a fault whose halves no reader's buffer holds.
func (f *Fault) Clone() *Fault {
	clone := *f
	clone.Original, clone.Changed = bytes.Clone(f.Original), bytes.Clone(f.Changed)
	return &clone
}

// Store is where faults end. Any goroutine may call it.
type Store interface {
	// Keep sees every fault, before its event is emitted. It says whether it kept
	// a dump, and gives the event the path if that is a file.
	Keep(*Fault) bool
}

// StoreFunc makes a function a Store.
type StoreFunc func(*Fault) bool

// Keep calls keep.
func (keep StoreFunc) Keep(f *Fault) bool { return keep(f) }

// Collector adds to a fault what its finder could not know, such as both hosts'
// facts. It sees those that get a dump, and the first of each connection. It
// runs beside the stream and beside other faults' collectors, and may take seconds.
type Collector func(*Fault)
