package triage

import (
	"slices"

	"wireproof/internal/payload"
)

// content asks whether the fault needs structure in the data.
type content struct{}

func (content) Name() string { return "content" }

func (content) Overlays() []string { return []string{"random-payload"} }

func (content) Propose(f Failure) []Overlay {
	overlay := f.WithPattern("random-payload", "random")
	overlay.Cleared = "depends on payload: random data is spared"
	var zeroHeavy, all int64
	for _, count := range f.Patterns {
		all += count.Mismatches
		if slices.Contains([]payload.Pattern{"sparse", "columns", "walking", "zeros"}, payload.Pattern(count.Pattern)) {
			zeroHeavy += count.Mismatches
		}
	}
	// Damage at a frame's edge may count for its neighbour's pattern.
	if all > 0 && 10*zeroHeavy >= 9*all {
		overlay.Cleared = "depends on payload: it hits zero-heavy data and spares random data"
	}
	return []Overlay{overlay}
}
