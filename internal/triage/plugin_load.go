package triage

import (
	"wireproof/internal/settings"
)

// load asks whether the fault needs many connections, or a high rate.
type load struct{}

func (load) Name() string { return "load" }

// The search bisects where one of these clears.
const (
	singleConnection = "single-connection"
	lowRate          = "low-rate"
)

func (load) Overlays() []string { return []string{singleConnection, lowRate} }

func (load) Propose(f Failure) []Overlay {
	return []Overlay{
		f.With(singleConnection, Connections, func(t *settings.Test) { t.Parallel = 1 }),
		f.With(lowRate, Rate, func(t *settings.Test) { t.Bitrate = f.LowRate }),
	}
}
