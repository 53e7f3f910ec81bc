// Package inject damages byte streams on purpose. It knows nothing about frames.
//
// A Plan says what to do. In each direction of each connection, a Writer's
// schedule proposes places, the path that all streams share admits those that
// meet the plan's conditions, and an edit changes the bytes there.
package inject

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"wireproof/internal/event"
)

const (
	// MaxSpan bounds Length and Distance, which a stream must hold in memory.
	MaxSpan = 16 << 20
	// handshakeSize is the start of a stream, which is spared unless Offset lies in it.
	handshakeSize = 1 << 10

	defaultEvery          = 16 << 20
	defaultEveryByContent = 256 << 10
)

// Plan describes damage. Zero fields take their defaults, and the zero Plan
// damages nothing.
type Plan struct {
	Kind event.Kind
	Seed uint64
	// Length is how many bytes a fault takes, and Distance how far it moves them.
	Length, Distance int64

	// Offset puts a fault at exactly this place in each stream. Without it,
	// the first fault of a run comes soon after the handshake.
	Offset *int64
	// Every is the mean number of bytes between later faults. With an Offset,
	// the default is to have none.
	Every int64
	// ByContent lets the bytes choose the places, so that the same bytes are
	// damaged in the same way each time they pass.
	ByContent bool

	// Connections count from 0 as they are accepted. Without a set, all are damaged but the control
	// connection, which is taken to be the oldest one open.
	Connections Set
	SourcePorts Set
	Direction   event.Direction
	MinBusy     int
	// MinRate is in bits per second, over all connections.
	MinRate   int64
	ZeroHeavy bool

	// Count and Duration end the damage. Duration counts from the first fault.
	Count    int64
	Duration time.Duration
}

// Validate says why p cannot be carried out.
func (p Plan) Validate() error {
	full := p.withDefaults()
	moves := slices.Contains([]event.Kind{event.Displaced, event.Swapped, event.Duplicated}, p.Kind)
	switch {
	case p.Kind != "" && !slices.Contains(event.DamageKinds(), p.Kind):
		return fmt.Errorf("%q is not a kind of damage", p.Kind)
	case min(p.Length, p.Distance, p.Every, p.MinRate, p.Count, int64(p.MinBusy)) < 0, p.Offset != nil && *p.Offset < 0:
		return errors.New("a fault's sizes and counts cannot be negative")
	case max(p.Length, p.Distance) > MaxSpan:
		return fmt.Errorf("a fault's length and distance are limited to %d MiB", MaxSpan>>20)
	case p.Distance != 0 && !moves:
		return errors.New("only displaced, swapped and duplicated bytes have a distance")
	case moves && p.Kind != event.Displaced && full.Distance < full.Length:
		return fmt.Errorf("the distance of %s bytes must be at least their length, %d", p.Kind, full.Length)
	case p.Offset != nil && p.ByContent:
		return errors.New("a fault is placed by offset or by content, not both")
	case p.Offset != nil && p.Length != 0 && p.Kind == event.Truncated:
		return errors.New("a stream is truncated at an offset or by a length, not both")
	}
	return nil
}

func (p Plan) withDefaults() Plan {
	p.Length = cmp.Or(p.Length, defaultLength(p.Kind))
	switch p.Kind {
	case event.Displaced:
		// An odd distance is a multiple of no pattern's period.
		p.Distance = cmp.Or(p.Distance, 2*p.Length+819)
	case event.Swapped, event.Duplicated:
		p.Distance = cmp.Or(p.Distance, p.Length)
	}
	switch {
	case p.ByContent:
		p.Every = cmp.Or(p.Every, defaultEveryByContent)
	case p.Offset == nil:
		p.Every = cmp.Or(p.Every, defaultEvery)
	}
	return p
}

// defaultLength is long enough to leave no doubt about the kind, even in
// repetitive data.
func defaultLength(kind event.Kind) int64 {
	switch kind {
	case event.Swapped, event.Duplicated:
		return 301
	case event.Zeroed, event.Dropped:
		return 61
	case event.Overwritten, event.Inserted:
		return 23
	case event.Truncated:
		return 7
	default:
		return 1
	}
}
