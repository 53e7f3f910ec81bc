package mirror

import (
	"math/bits"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/mirror/align"
)

// Any stretch of a stamped stream this long holds a whole stamp, even across
// the unstamped end of one frame and the header of the next.
const stampedStretch = payload.StampInterval + 2*payload.StampSize + wire.HeaderSize

// trace says where the bytes that f brought in came from, where that is sure.
func (d *Dump) trace(f *event.Finding) {
	m := &d.Mismatch
	if f.Kind != event.Overwritten && f.Kind != event.Inserted && f.Kind != event.Duplicated || !m.Stamped {
		return
	}
	from, to := int(f.ChangedOffset), int(f.ChangedOffset+f.ChangedLength)
	origin, traced := d.foreignStamp(from, to, f.Kind == event.Overwritten, int(f.Offset))
	if !traced && f.CopyOf != nil {
		origin, traced = d.onlyCopy(f)
	}
	switch {
	case traced:
		f.Source = &event.Source{Connection: origin.Connection, Offset: origin.Offset}
		f.Origin = event.OriginOtherConnection
		if origin.Connection == m.Connection {
			f.Origin = event.OriginThisConnection
		}
		if f.CopyOf == nil && !d.stampedThroughout(d.Changed[from:to]) {
			f.Origin = event.OriginPartlyRun
		}
	case f.CopyOf == nil && d.outside(f):
		f.Origin = event.OriginOutside
	}
}

// foreignStamp traces Changed[from:to] by a stamp in it. Stamps look alike, so
// one that overwrote another may reach past the bytes that differ.
func (d *Dump) foreignStamp(from, to int, inPlace bool, offset int) (payload.Origin, bool) {
	seed := uint64(d.Mismatch.Seed)
	if origin, ok := payload.Trace(d.Changed[from:to], seed); ok || !inPlace {
		return origin, ok
	}
	lead := min(payload.StampSize-1, from, offset)
	around := d.Changed[from-lead : min(len(d.Changed), to+payload.StampSize-1)]
	origin, ok := payload.Trace(around, seed)
	replaced := d.Original[offset-lead : min(len(d.Original), offset-lead+len(around))]
	if own, stamped := payload.Trace(replaced, seed); stamped && own == origin {
		return origin, false
	}
	origin.Offset += int64(lead)
	return origin, ok
}

// onlyCopy traces bytes without a stamp by their copy in the original, if there is exactly one.
func (d *Dump) onlyCopy(f *event.Finding) (payload.Origin, bool) {
	at := int(*f.CopyOf)
	copied := d.Original[at:][:f.ChangedLength]
	once := align.Index(d.Original, copied) == at && align.Index(d.Original[at+1:], copied) < 0
	return payload.Origin{Connection: d.Mismatch.Connection, Offset: d.Mismatch.StreamOffset + int64(at)}, once
}

func (d *Dump) stampedThroughout(data []byte) bool {
	for ; len(data) >= stampedStretch; data = data[payload.StampInterval:] {
		if _, ok := payload.Trace(data[:stampedStretch], uint64(d.Mismatch.Seed)); !ok {
			return false
		}
	}
	return true
}

// outside says that f's bytes came from outside the run: they are long enough to hold a stamp and have
// none, and they are not the original with some bits flipped.
func (d *Dump) outside(f *event.Finding) bool {
	if _, stamped := payload.Trace(d.Original, uint64(d.Mismatch.Seed)); !stamped || f.Length < stampedStretch {
		return false
	}
	if f.Kind != event.Overwritten {
		return true
	}
	flips := 0
	for i, c := range d.Changed[f.ChangedOffset:][:stampedStretch] {
		flips += bits.OnesCount8(c ^ d.Original[int(f.Offset)+i])
	}
	return flips > stampedStretch
}

// joinTraced makes one change of neighbours that came from one place. When
// zeros overwrite zeros, only the stamps differ, and the differ sees one change for each.
func (d *Dump) joinTraced(changes []align.Change) []align.Change {
	if !d.Mismatch.Stamped {
		return changes
	}
	var joined []align.Change
	for len(changes) > 0 {
		n, stretch := neighbours(changes)
		if n > 1 && stretch.A1-stretch.A0 == stretch.B1-stretch.B0 && d.fromOnePlace(stretch) {
			joined = append(joined, align.ChangeAt(event.Overwritten, stretch, stretch.A1-stretch.A0))
		} else {
			joined = append(joined, changes[:n]...)
		}
		changes = changes[n:]
	}
	return joined
}

// neighbours counts the first changes that lie too close together for a whole stamp to stand between them.
func neighbours(changes []align.Change) (n int, stretch align.Edit) {
	stretch = changes[0].Edits[0]
	for ; n < len(changes) && changes[n].Edits[0].A0 < stretch.A1+stampedStretch; n++ {
		last := changes[n].Edits[len(changes[n].Edits)-1]
		stretch.A1, stretch.B1 = max(stretch.A1, last.A1), max(stretch.B1, last.B1)
	}
	return n, stretch
}

// fromOnePlace says that all stamps in the changed side of stretch name one contiguous source. That
// source must lie outside the original half, which the differ has searched already.
func (d *Dump) fromOnePlace(stretch align.Edit) bool {
	m := &d.Mismatch
	source, ok := d.foreignStamp(stretch.B0, stretch.B1, true, stretch.A0)
	own, stamped := payload.Trace(d.Original, uint64(m.Seed))
	inOriginal := source.Connection == own.Connection && uint64(source.Offset-own.Offset) < uint64(len(d.Original))
	if !ok || stamped && inOriginal {
		return false
	}
	for at := stretch.B0; at+stampedStretch <= stretch.B1; at += payload.StampInterval {
		next, _ := payload.Trace(d.Changed[at:at+stampedStretch], uint64(m.Seed))
		if next.Connection != source.Connection || next.Offset-source.Offset != int64(at-stretch.B0) {
			return false
		}
	}
	return true
}
