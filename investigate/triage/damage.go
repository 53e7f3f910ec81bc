package triage

import "wireproof/internal/event"

// maxKept mismatches are enough to see what a fault is like.
const maxKept = 256

// damage is what the mismatches of one run showed.
type damage struct {
	// hits counts occasions: damage that covers frames in a row is one.
	hits int
	// earliest is the lowest stream offset with damage.
	earliest int64
	kept     []*event.Mismatch
	// onControl counts the mismatches that were not on a data connection.
	onControl int64
}

func (d *damage) add(m *event.Mismatch) {
	if m.Connection == 0 {
		d.onControl += m.Count()
		return
	}
	d.hits++
	if d.hits == 1 || m.StreamOffset < d.earliest {
		d.earliest = m.StreamOffset
	}
	if len(d.kept) < maxKept {
		d.kept = append(d.kept, m)
	}
}
