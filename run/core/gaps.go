package core

import (
	"slices"
	"sync"
	"time"

	"wireproof/internal/event"
)

const (
	// RedialPause is how long --reconnect waits after a loss.
	RedialPause = 500 * time.Millisecond
	// maxGaps bounds a summary. Later gaps lengthen the last one listed.
	maxGaps = 10_000
)

// Gaps lists the stretches in which a run with --reconnect tested nothing. Any goroutine may call it.
type Gaps struct {
	mu   sync.Mutex
	list []event.Gap
	// told has the causes that the open gap has had a notice of. It is nil between gaps.
	told []string
}

// Begin opens a gap unless one is open, and gives notice of a cause that is new to it.
func (g *Gaps) Begin(from time.Time, cause string, events event.Sink) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.told == nil && len(g.list) < maxGaps {
		g.list = append(g.list, event.Gap{From: from.UTC(), Reason: cause})
	}
	if len(g.told) < maxReasons && !slices.Contains(g.told, cause) {
		g.told = append(g.told, cause)
		events.Emit(&event.Notice{Message: cause + "; dialling again"})
	}
}

// End closes the gap, if one is open.
func (g *Gaps) End() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.told != nil {
		g.list[len(g.list)-1].To, g.told = time.Now().UTC(), nil
	}
}

// List closes the last gap, and returns them all.
func (g *Gaps) List() []event.Gap {
	g.End()
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.list
}
