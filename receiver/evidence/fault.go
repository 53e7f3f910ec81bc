// Package evidence takes each fault from the judge to storage and reports. A
// fault is one value, which moves one way:
//
//	judge -> Pipeline: diagnosis, collectors -> Store, events
//	                                         -> the other end's Pipeline -> Store, events
package evidence

import (
	"bytes"
	"sync"

	"wireproof/mirror"
)

// Fault is one mismatch with all that is known of it: the event and both halves.
type Fault struct {
	mirror.Dump
	Pcapngs Pcapngs
}

// HasHalves is false for a fault past the cap on dumps, which is only an event.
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

// Collector adds to a fault what the judge could not know, such as both hosts'
// facts. It sees those that get a dump, and the first of each connection. It
// runs beside the stream and beside other faults' collectors, and may take seconds.
type Collector func(*Fault)

// Backlog holds the faults of a handshake until there is a run to report them. Any goroutine may call it.
type Backlog struct {
	mu     sync.Mutex
	early  []*Fault
	report func(*Fault)
}

// Put reports a fault, or holds it until ReportTo.
func (b *Backlog) Put(f *Fault) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.report == nil {
		b.early = append(b.early, f)
	} else {
		b.report(f)
	}
}

// ReportTo has report called with the faults so far, and with all that follow.
// It runs in the goroutine that reads the damaged connection, so it must not wait for the peer.
func (b *Backlog) ReportTo(report func(*Fault)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, f := range b.early {
		report(f)
	}
	b.early, b.report = nil, report
}
