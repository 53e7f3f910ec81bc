package triage

import (
	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// lostTail closes connections often, when damage comes at their end.
type lostTail struct{}

func (lostTail) Name() string { return "lost-tail" }

const churn = "churn"

func (lostTail) Overlays() []string { return []string{churn} }

func (lostTail) Propose(f Failure) []Overlay {
	if !f.Has(event.Truncated) {
		return nil
	}
	overlay := f.With(churn, Shape, func(t *settings.Test) { t.Shape = settings.Churn })
	overlay.Cleared, overlay.Narrows = "needs long connections", true
	return []Overlay{overlay}
}
