package run

import (
	"slices"

	"wireproof/internal/event"
	"wireproof/internal/payload"
	"wireproof/mirror"
	"wireproof/mirror/align"
)

// packedHalves is a dump's two halves, made small because they must cross a
// path that is known to damage data.
type packedHalves struct {
	// Original is left out if it is one payload, of Length bytes, which the
	// end that sent it can rebuild.
	Original []byte `json:",omitempty"`
	Length   int    `json:",omitempty"`
	// The changed half is Middle, between the original's first Head and last
	// Tail bytes.
	Head, Tail int
	Middle     []byte
}

func (r *run) pack(dump *mirror.Dump) *packedHalves {
	original, changed, m := dump.Original, dump.Changed, &dump.Mismatch
	p := &packedHalves{Original: original}
	if m.Connection != 0 && len(original) > 0 && r.Test.Checksum.Sum(original) == uint64(m.ChecksumRead) {
		p.Original, p.Length = nil, len(original)
	}
	p.Head = align.CommonPrefix(original, changed)
	p.Tail = align.CommonSuffix(original[p.Head:], changed[p.Head:])
	p.Middle = changed[p.Head : len(changed)-p.Tail]
	return p
}

// unpack returns nil unless it has the very halves that the peer had.
func (r *run) unpack(m event.Mismatch, p *packedHalves) *mirror.Dump {
	original := p.Original
	if source := r.supply.source(); source != nil && p.Length > 0 && p.Length <= r.Test.FrameLength() {
		original = make([]byte, p.Length)
		source.Fill(original, payload.PlaceOf(m.Connection, r.Test.Format().MarkOf(m.Frame)))
	}
	if p.Length != 0 && r.Test.Checksum.Sum(original) != uint64(m.ChecksumRead) {
		return nil
	}
	if p.Head < 0 || p.Tail < 0 || p.Head > len(original) || p.Tail > len(original) {
		return nil
	}
	changed := slices.Concat(original[:p.Head], p.Middle, original[len(original)-p.Tail:])
	return &mirror.Dump{Mismatch: m, Original: original, Changed: changed}
}
