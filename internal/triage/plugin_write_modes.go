package triage

import (
	"wireproof/internal/settings"
)

// writeModes sends with each system call in turn.
type writeModes struct{}

func (writeModes) Name() string { return "write-modes" }

func (writeModes) Overlays() (names []string) {
	for _, mode := range settings.WriteModes() {
		names = append(names, string(mode))
	}
	return names
}

func (writeModes) Propose(f Failure) (overlays []Overlay) {
	for _, mode := range settings.WriteModes() {
		overlays = append(overlays, f.With(string(mode), "write mode", func(t *settings.Test) { t.Write = mode }))
	}
	return overlays
}
