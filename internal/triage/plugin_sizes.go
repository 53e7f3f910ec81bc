package triage

import (
	"wireproof/internal/settings"
)

// sizes keeps writes and segments too small for offloads to split or join much.
type sizes struct{}

func (sizes) Name() string { return "sizes" }

const (
	smallWrite = 1 << 10
	// smallSegment is what every IPv4 host must take.
	smallSegment = 536
)

func (sizes) Overlays() []string { return []string{"small-writes", "small-segments"} }

func (sizes) Propose(f Failure) []Overlay {
	writes := f.With("small-writes", WriteSize, func(t *settings.Test) {
		if t.WriteSize == 0 || t.WriteSize > smallWrite {
			t.WriteSize = smallWrite
		}
	})
	segments := f.With("small-segments", SegmentSize, func(t *settings.Test) {
		if t.MSS == 0 || t.MSS > smallSegment {
			t.MSS = smallSegment
		}
	})
	writes.Cleared, segments.Cleared = "needs large writes", "needs large segments"
	return []Overlay{writes, segments}
}
