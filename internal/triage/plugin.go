package triage

import (
	"fmt"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/payload"
	"wireproof/internal/settings"
)

// Plugin looks at a failure and proposes what to change. To add one, write a
// file for it and name it in builtIn.
type Plugin interface {
	Name() string
	// Overlays names all that Propose can return, for --only and the help.
	Overlays() []string
	Propose(Failure) []Overlay
}

func builtIn() []Plugin {
	return []Plugin{
		load{}, direction{}, sizes{}, content{}, onePattern{}, route{}, fewConnections{}, lostTail{}, writeModes{},
	}
}

// Failure is what the baseline has shown.
type Failure struct {
	Test settings.Test
	// Mismatches are the first few hundred, with their findings and connections.
	Mismatches []*event.Mismatch
	// Ports counts, for each source port, the runs that had damage there.
	Ports    map[int]int
	Patterns []event.PatternCount
	// LowRate is the lowest rate at which an overlay has time to clear.
	LowRate settings.Rate
}

// Factor is what an overlay changes, in words that follow "depends on".
type Factor string

// The factors that several overlays share, or that the search itself looks at.
const (
	Connections Factor = "the number of connections"
	Rate        Factor = "rate"
	Direction   Factor = "direction"
	Payload     Factor = "payload"
	Ports       Factor = "source ports"
	Shape       Factor = "traffic shape"
	WriteSize   Factor = "write size"
	SegmentSize Factor = "segment size"
)

// Overlay is the baseline with one thing changed.
type Overlay struct {
	Name   string
	Test   settings.Test
	Factor Factor
	// Cleared is the clause of the conclusion if the overlay clears, such as
	// "needs large writes". By default it names the flags.
	Cleared string
	// Narrows says that the overlay closes in on a suspect, so that to reproduce
	// does not rule its factor out.
	Narrows bool
	// Control, if set, stands in for the baseline as the test to compare with.
	Control *settings.Test

	plugin string
}

// With returns an overlay that makes one change.
func (f Failure) With(name string, factor Factor, change func(*settings.Test)) Overlay {
	change(&f.Test)
	return Overlay{Name: name, Test: f.Test, Factor: factor}
}

// WithPattern replaces the payload. A file's mirror stays.
func (f Failure) WithPattern(name string, pattern payload.Pattern) Overlay {
	return f.With(name, Payload, func(t *settings.Test) { t.Mirror, t.Pattern, t.PayloadFile = t.Mirrored(), pattern, "" })
}

// Has says whether any finding is of the given kind.
func (f Failure) Has(kind event.Kind) bool {
	return slices.ContainsFunc(f.Mismatches, func(m *event.Mismatch) bool {
		return slices.ContainsFunc(m.Findings, func(found event.Finding) bool { return found.Kind == kind })
	})
}

func (t *triage) plugins() []Plugin {
	return append(builtIn(), unprovoked{t.Job.Test, t.provoked}, customs(t.Custom))
}

// Names lists the built-in overlays.
func Names() (names []string) {
	for _, plugin := range append(builtIn(), unprovoked{}) {
		names = append(names, plugin.Overlays()...)
	}
	return names
}

func (c Config) picks(name string) bool { return len(c.Only) == 0 || slices.Contains(c.Only, name) }

func (c Config) checkNames() error {
	names := Names()
	for _, custom := range c.Custom {
		if slices.Contains(names, custom.Name) {
			return fmt.Errorf("--overlay: there is an overlay called %s already", custom.Name)
		}
		names = append(names, custom.Name)
	}
	for _, name := range c.Only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("--only: no overlay is called %q\nchoose from %s", name, strings.Join(names, ", "))
		}
	}
	return nil
}
