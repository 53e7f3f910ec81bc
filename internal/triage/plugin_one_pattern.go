package triage

import (
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/payload"
)

// onePattern sends only the pattern of the mix that had all the damage.
type onePattern struct{}

func (onePattern) Name() string { return "one-pattern" }

func (onePattern) Overlays() []string { return []string{"damaged-pattern"} }

func (onePattern) Propose(f Failure) []Overlay {
	damaged := slices.DeleteFunc(slices.Clone(f.Patterns), func(p event.PatternCount) bool { return p.Mismatches == 0 })
	if len(damaged) != 1 || len(f.Patterns) == 1 {
		return nil
	}
	overlay := f.WithPattern("damaged-pattern", payload.Pattern(damaged[0].Pattern))
	overlay.Narrows = true
	return []Overlay{overlay}
}
