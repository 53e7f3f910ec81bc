// Package locate finds the route and the hop that do the damage. It tests many
// flows until each is bad or clean, traces both kinds, and names what only the
// bad ones cross.
package locate

import (
	"context"
	"slices"
	"time"

	"wireproof/internal/trace"
)

// Path is one direction between two hosts. Its methods are called one at a time.
type Path interface {
	// NewPort returns a source port that it has not returned before.
	NewPort(context.Context) (int, error)
	// Send tests flows side by side. Streams may come with an error, which ends the search.
	Send(context.Context, Round) ([]Carried, error)
	// Probe is a trace.Prober at the end that sends the data.
	Probe(context.Context, []trace.Probe) ([]trace.Answer, error)
}

// Round is one connection from each of some ports.
type Round struct {
	Ports []int
	// Bytes is what a connection sends on average, unless Limit passes first.
	Bytes int64
	Limit time.Duration
	// Back sends against the path's direction.
	Back bool
}

// Carried is what one connection carried.
type Carried struct {
	Port                      int
	BytesVerified, Mismatches int64
	From, To                  time.Time
	// MSS is the sender's, or 0 if it is not known.
	MSS int
	// Hits are the times of its mismatches, or of some of them, in order.
	Hits []time.Time
}

// add counts a later connection into s. Only the first and last hit are kept.
func (s *Carried) add(later Carried) {
	s.BytesVerified += later.BytesVerified
	s.Mismatches += later.Mismatches
	s.To = later.To
	if s.From.IsZero() {
		s.From = later.From
	}
	if hits := slices.Concat(s.Hits, later.Hits); len(hits) > 0 {
		s.Hits = []time.Time{hits[0], hits[len(hits)-1]}
	}
}

// occasions counts the hits that lie well apart, since one fault can damage many
// frames in a row.
func (s *Carried) occasions() (count int64) {
	var last time.Time
	for _, hit := range s.Hits {
		if count == 0 || hit.Sub(last) > s.To.Sub(s.From)/32 {
			count, last = count+1, hit
		}
	}
	return count
}
