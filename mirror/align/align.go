// Package align finds the simplest explanation of how one buffer became another.
//
// It works in two steps. The first (split.go, anchor.go) cuts the buffers at
// long matches, which leaves hunks: stretches that were replaced, lost or
// gained. The second (explain.go, move.go) joins the hunks that one event
// explains, and gives each its kind and the range of positions that fit.
// Throughout, a is the original and b the changed buffer. Both may be files
// of any size (buffer.go, file.go), so nothing here holds more than a piece of either.
package align

import "wireproof/internal/event"

// Edit says that a[A0:A1] gave way to b[B0:B1].
type Edit struct{ A0, A1, B0, B1 int }

func (e Edit) lenA() int     { return e.A1 - e.A0 }
func (e Edit) lenB() int     { return e.B1 - e.B0 }
func (e Edit) inPlace() bool { return e.lenA() == e.lenB() }
func (e Edit) oneSided() bool {
	return e.lenA() == 0 || e.lenB() == 0
}
func (e Edit) flipped() Edit      { return Edit{e.B0, e.B1, e.A0, e.A1} }
func (e Edit) shifted(n int) Edit { return Edit{e.A0 + n, e.A1 + n, e.B0 + n, e.B1 + n} }

// Through returns the edit that covers e, last and all between them.
func (e Edit) Through(last Edit) Edit { return Edit{e.A0, last.A1, e.B0, last.B1} }

// Change is one finding, in the terms of event.Finding.
type Change struct {
	Kind event.Kind
	// Edits holds one edit, or for a move two, in the order of the buffers.
	Edits                        []Edit
	Offset, OffsetMin, OffsetMax int
	Length, LengthMax            int
	Distance, DistanceMax        int
	// Copied says that the bytes that arrived stand in a at CopyOf.
	Copied bool
	CopyOf int
}

// The work budget counts bytes looked at.
const (
	workPerByte   = 24
	workPerChange = 64 << 10
)

type differ struct {
	a, b  Buffer
	limit int
	work  *int
	// farWork is what is left for seeking copies far away.
	farWork *int
}

// Compare returns the changes that turn a into b, in order. Past about limit
// changes, or the work budget, the rest is one change of kind Unaligned.
func Compare(a, b Buffer, limit int) []Change {
	work := workPerByte*(a.Len()+b.Len()) + workPerChange*limit
	d := differ{a: a, b: b, limit: limit, work: &work, farWork: new(farWork)}
	hunks := d.split(nil, Edit{0, a.Len(), 0, b.Len()})
	// Naming the hunks gets a fresh budget, since splitting may have used up the first.
	work = workPerByte*(a.Len()+b.Len()) + workPerChange*limit
	return d.explain(hunks)
}

func (d differ) spend(work int) { *d.work -= work }
func (d differ) spent() bool    { return *d.work < 0 }

func (d differ) flipped() differ {
	d.a, d.b = d.b, d.a
	return d
}

// was and is return the two sides of e.
func (d differ) was(e Edit) Buffer { return d.a.Slice(e.A0, e.A1) }
func (d differ) is(e Edit) Buffer  { return d.b.Slice(e.B0, e.B1) }

// trim takes the equal bytes off both ends of e, first off its start.
func (d differ) trim(e Edit) Edit {
	n := d.was(e).CommonPrefix(d.is(e))
	e.A0, e.B0 = e.A0+n, e.B0+n
	n = d.was(e).CommonSuffix(d.is(e))
	e.A1, e.B1 = e.A1-n, e.B1-n
	return e
}
