package triage

import (
	"wireproof/internal/settings"
)

// direction sends the data the other way.
type direction struct{}

func (direction) Name() string { return "direction" }

func (direction) Overlays() []string { return []string{"reverse"} }

func (direction) Propose(f Failure) []Overlay {
	overlay := f.With("reverse", Direction, func(t *settings.Test) { t.Reverse, t.Bidir = !t.Reverse, false })
	switch {
	case f.Test.Reverse:
		overlay.Cleared = "happens only in the reverse direction, to the dialling side"
	case !f.Test.Bidir:
		overlay.Cleared = "happens only in the forward direction, from the dialling side"
	}
	return []Overlay{overlay}
}
