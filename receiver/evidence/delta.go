package evidence

import (
	"crypto/subtle"
	"slices"

	"wireproof/internal/event"
	"wireproof/mirror"
	"wireproof/mirror/align"
)

// Packed is a fault on its way to another process. It is small, as it must
// cross a path that is known to damage data.
type Packed struct {
	Event   event.Mismatch
	Delta   *Delta  `json:",omitempty"`
	Pcapngs Pcapngs `json:",omitzero"`
}

// Delta is a fault's two halves, with the changed one told by its difference.
type Delta struct {
	// Original is left out if the other end can rebuild its Length bytes.
	Original []byte `json:",omitempty"`
	Length   int
	// The changed half is Middle, between the original's first Head and last Tail
	// bytes. If that keeps the length, Middle is XORed with the original, which
	// leaves mostly zeros to compress.
	Head, Tail int
	Middle     []byte
}

// Pack leaves the original half out if the other end can rebuild it.
func (f *Fault) Pack(rebuildable bool) *Packed {
	if !f.HasHalves() {
		return &Packed{Event: f.Mismatch}
	}
	d := &Delta{Length: len(f.Original), Head: align.CommonPrefix(f.Original, f.Changed)}
	if !rebuildable {
		d.Original = f.Original
	}
	d.Tail = align.CommonSuffix(f.Original[d.Head:], f.Changed[d.Head:])
	d.Middle = d.mask(f.Changed[d.Head:len(f.Changed)-d.Tail], f.Original)
	return &Packed{Event: f.Mismatch, Delta: d, Pcapngs: f.Pcapngs}
}

// mask does the XOR of Middle, so it both packs and unpacks.
func (d *Delta) mask(middle, original []byte) []byte {
	if d.Head+len(middle)+d.Tail != len(original) {
		return middle
	}
	masked := make([]byte, len(middle))
	subtle.XORBytes(masked, middle, original[d.Head:])
	return masked
}

// Unpack gives the fault its halves, if it can have the very ones that were
// packed. Rebuild, if set, returns an original that was left out, or nil.
func (p *Packed) Unpack(rebuild func(m *event.Mismatch, length int) []byte) *Fault {
	f := &Fault{Dump: mirror.Dump{Mismatch: p.Event}}
	f.Mismatch.Dump, f.Mismatch.Captures, f.Mismatch.Frames = nil, nil, p.Event.Count()
	d := p.Delta
	if d == nil {
		return f
	}
	original := d.Original
	if len(original) < d.Length && rebuild != nil {
		original = rebuild(&f.Mismatch, d.Length)
	}
	if len(original) != d.Length || d.Head < 0 || d.Tail < 0 || d.Head > d.Length || d.Tail > d.Length-d.Head {
		return f
	}
	f.Original, f.Pcapngs = original, p.Pcapngs
	f.Changed = slices.Concat(original[:d.Head], d.mask(d.Middle, original), original[d.Length-d.Tail:])
	return f
}
