package paste

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"wireproof/internal/hint"
	"wireproof/internal/lazy"
	"wireproof/mirror/align"
	"wireproof/mirror/paste/notation"
)

const (
	onlyDifferences = "The paste shows only the bytes at and near the differences. The others are unknown."
	wholeDumpsHint  = "give diff the two dumps, or their diff -u"
)

var diffSides = [2]string{"the diff's old side", "the diff's new side"}

// readDiff reads the output of diff, diff -u or diff -y for two dumps.
func readDiff(text []byte, named Format) ([]found, error) {
	r := readColumns(text)
	if len(r.all) == 0 {
		r = readHunks(text)
	}
	if len(r.all) == 0 {
		return nil, nil
	}
	p, err := r.byOffsets(cmp.Or(named, r.format))
	if p == nil && err == nil {
		p, err = r.byLineNumbers(named)
	}
	if p == nil {
		return nil, err
	}
	p.Notes, p.Clipped = append(p.Notes, onlyDifferences), p.Start > 0
	if r.all[len(r.all)-1].isCut() {
		p.OriginalOpen, p.ChangedOpen = true, true
		p.Notes = append(p.Notes, "The paste stops before its end, so there may be more damage.")
	}
	common := align.CommonPrefix(p.Original, p.Changed)
	if bytes.Equal(p.Original, p.Changed) || p.OriginalOpen && common == len(p.Original) ||
		p.ChangedOpen && common == len(p.Changed) {
		return nil, hint.With(errors.New("the diff shows no byte that differs on its two sides"), wholeDumpsHint)
	}
	p.Doubt = "the sides of the diff differ only where it stops; the two dumps would decide it"
	return []found{{p, r.line}}, nil
}

// noValues is a side that has only final offsets and omissions.
var noValues = lazy.Regexp(`^\s*(?:(?:\.\.\.|\*|[[:xdigit:]]{6,8})\s+)*$`)

// readSides reads two texts that one tool printed, of which one may show nothing. The halves have no source
// if neither is a dump.
func readSides(texts [2][]byte, named Format) (halves [2]half, err error) {
	var sources [2]*source
	_ = onBoth(func(i int) error {
		sources[i] = newSource(diffSides[i], texts[i], notation.Options{Named: named})
		return nil
	})
	for i, s := range sources {
		switch other := sources[1-i]; {
		case s.isDump():
		case other.isDump() && len(s.text) < notation.HeadSize && noValues().Match(s.text):
			s.readings = []notation.Reading{{Format: other.readings[0].Format, Pieces: []notation.Piece{{}}}}
		case other.isDump():
			*s = *newSource(s.label, s.text, notation.Options{Named: other.readings[0].Format})
		}
		if s.readings == nil && (sources[1-i].isDump() || notation.LooksLikeDump(s.text)) {
			return halves, fmt.Errorf("%s: %w", s.label, s.failure)
		}
	}
	if !sources[0].isDump() {
		return halves, nil
	}
	return choose(sources)
}

// byOffsets reads hunks whose rows say where they lie, as two dumps that leave rows out.
func (r *hunks) byOffsets(named Format) (*Pair, error) {
	texts := r.joined("...\n")
	if !slices.ContainsFunc(texts[:], notation.HasOffsets) {
		return nil, nil
	}
	halves, err := readSides(texts, named)
	unplaced := hint.With(errors.New("the diff shows some offsets for one side only, as when a * repeats a row "+
		"that it leaves out"), wholeDumpsHint)
	if err != nil && r.markers == "<>" && bytes.Contains(slices.Concat(texts[:]...), []byte("*\n")) {
		return nil, unplaced
	}
	if halves[0].source == nil || err != nil {
		return nil, err
	}
	was, is := halves[0].Pieces, halves[1].Pieces
	was, is = withEnd(was, is), withEnd(is, was)
	o := overlapOf(repeated(was, is), repeated(is, was))
	if o.unmatched > 0 {
		return nil, unplaced
	}
	p := &Pair{Halves: o.Halves}
	if !r.headed && r.markers != "" { // only a short row shows that a side ends
		p.OriginalOpen, p.ChangedOpen = len(p.Original)%16 == 0, len(p.Changed)%16 == 0
	}
	return p, nil
}

// withEnd says where a side ends, if the last hunk has rows of the other side only.
func withEnd(pieces, others []notation.Piece) []notation.Piece {
	last, otherLast := pieces[len(pieces)-1], others[len(others)-1]
	if len(pieces) == 1 && len(last.Data) == 0 {
		return []notation.Piece{{Start: otherLast.Start}}
	}
	if otherLast.Start > last.End() && len(otherLast.Data) > 0 {
		return append(pieces, notation.Piece{Start: otherLast.Start})
	}
	return pieces
}

// repeated expands a * that ends a hunk. It repeats the row as far as the other half's rows
// go, since the row after those is common to both.
func repeated(pieces, others []notation.Piece) []notation.Piece {
	pieces = slices.Clone(pieces)
	for i, piece := range pieces {
		for len(others) > 0 && others[0].End() <= piece.End() {
			others = others[1:]
		}
		if len(piece.Repeats) > 0 && len(others) > 0 && others[0].Start <= piece.End() {
			missing := int(others[0].End() - piece.End())
			rows := bytes.Repeat(piece.Repeats, missing/len(piece.Repeats)+1)
			pieces[i].Data, pieces[i].Repeats = slices.Concat(piece.Data, rows[:missing]), nil
		}
	}
	return pieces
}

// byLineNumbers reads hunks without offsets, whose places follow from their headers and the width of a line.
func (r *hunks) byLineNumbers(named Format) (*Pair, error) {
	halves, err := readSides(r.joined(""), named)
	if halves[0].source == nil || err != nil {
		return nil, err
	}
	first := r.all[0]
	if len(r.all) == 1 && max(first[0].from, first[1].from) <= 1 && (r.headed || halves[0].End == notation.Marked) {
		if r.headed && r.markers == "-+" { // a unified diff would show any line that followed
			halves[0].End, halves[1].End = notation.Marked, notation.Marked
		}
		return pairOf(halves)
	}
	width := max(lineWidth(halves[0]), lineWidth(halves[1]))
	if width == 0 || !r.headed {
		return nil, hint.With(errors.New("nothing in the diff says where its bytes lie"), "give diff the two dumps")
	}
	p := &Pair{}
	rest, nextLine := [2][]byte{halves[0].Data(), halves[1].Data()}, first[0].from
	p.Start = int64(nextLine-1) * int64(width)
	for _, h := range r.all {
		if skipped := h[0].from - nextLine; skipped > 0 {
			p.AppendGap(int64(skipped) * int64(width))
		}
		for i, buffer := range []*[]byte{&p.Original, &p.Changed} {
			size := min(len(rest[i]), h[i].lines*width)
			*buffer, rest[i] = append(*buffer, rest[i][:size]...), rest[i][size:]
		}
		nextLine = h[0].from + h[0].lines
	}
	// After whole lines, a normal diff does not show whether the files end.
	if r.markers == "<>" && len(halves[0].Data())%width == 0 && len(halves[1].Data())%width == 0 {
		p.AppendUnknownRest()
	}
	return p, nil
}

// lineWidth returns the bytes in each line of a half, or 0 if its lines are not all alike.
func lineWidth(h half) int {
	one, err := notation.Read(firstLine(h.text), notation.Options{Named: h.Format})
	if err != nil {
		return 0
	}
	width, count := len(one[0].Data()), bytes.Count(h.text, []byte("\n"))
	if size := len(h.Data()); size > count*width || size <= (count-1)*width {
		return 0
	}
	return width
}
