package paste

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"wireproof/internal/hint"
	"wireproof/mirror/align"
	"wireproof/mirror/paste/lines"
	"wireproof/mirror/paste/notation"
)

var sideNames = [2]string{"the diff's old side", "the diff's new side"}

const wholeDumpsHint = "give diff the two dumps, or their diff -u"

// readDiff reads a unified or a normal diff of two dumps. It finds nothing in a diff of other text.
func readDiff(text []byte, named Format) ([]found, error) {
	r := readColumns(text)
	if len(r.hunks) == 0 {
		r = readHunks(text)
	}
	if len(r.hunks) == 0 {
		return nil, nil
	}
	p, err := r.byOffsets(named)
	if p == nil && err == nil {
		p, err = r.byLineNumbers(named)
	}
	if p == nil {
		return nil, err
	}
	p.Notes, p.Clipped = append(p.Notes, onlyDifferences), p.Start > 0
	if last := r.hunks[len(r.hunks)-1]; last.isCut() {
		p.OriginalOpen, p.ChangedOpen, p.Notes = true, true, append(p.Notes, pasteIsCut)
	}
	common := align.CommonPrefix(p.Original, p.Changed)
	if bytes.Equal(p.Original, p.Changed) || p.OriginalOpen && common == len(p.Original) ||
		p.ChangedOpen && common == len(p.Changed) {
		return nil, hint.With(errors.New("the diff shows no byte that differs on its two sides"), wholeDumpsHint)
	}
	return []found{{p, r.hunks[0].line}}, nil
}

// decodeSides reads two texts of which one may be empty. It returns false unless they are dumps.
func decodeSides(texts [2][]byte, named Format, withOffsets bool) (halves [2]half, ok bool, err error) {
	var sources [2]*source
	for i, text := range texts {
		sources[i] = newSource(sideNames[i], text, named)
		if withOffsets {
			sources[i].promoteDoubtful()
		}
	}
	if !sources[0].isDump() && !sources[1].isDump() {
		return halves, false, nil
	}
	for i, s := range sources {
		other := sources[1-i]
		switch {
		case !other.isDump():
		case len(s.text) == 0 || withOffsets && !slices.ContainsFunc(notation.Head(s.text), hasValues):
			sources[i] = newSource(s.label, nil, notation.Binary)
		case !s.isDump(): // both sides come from one tool
			sources[i] = newSource(s.label, s.text, other.with(notation.Likely)[0].Format)
		}
	}
	halves, err = decodeBoth(sources)
	for _, h := range halves {
		if err == nil && h.format == notation.Binary && len(h.text) > 0 {
			err = cmp.Or(h.failure, fmt.Errorf("%s is no dump, though the other is", h.label))
		}
	}
	return halves, true, err
}

// joined returns the lines of each side, with a mark after each hunk.
func (r *hunkReader) joined(mark string) (texts [2][]byte) {
	texts = [2][]byte{r.hunks[0].sides[0].text, r.hunks[0].sides[1].text}
	for i := range texts {
		for _, h := range r.hunks[1:] {
			texts[i] = append(append(texts[i], mark...), h.sides[i].text...)
		}
		texts[i] = append(texts[i], mark...)
	}
	return texts
}

// hasValues says that a line is more than a final offset or an omission.
func hasValues(l notation.Line) bool {
	_, rest, isRow := notation.CutOffset(l.Text)
	return string(l.Text) != "..." && (!isRow || len(rest) > 0)
}

// byOffsets reads hunks whose rows say where they lie, as two dumps that leave rows out.
func (r *hunkReader) byOffsets(named Format) (*Pair, error) {
	texts := r.joined("...\n")
	if !slices.ContainsFunc(texts[:], notation.HasOffsets) {
		return nil, nil
	}
	halves, ok, err := decodeSides(texts, named, true)
	unplaced := hint.With(errors.New("the diff shows some offsets for one side only, as when a * repeats a row "+
		"that it leaves out"), wholeDumpsHint)
	if err != nil && r.markers == "<>" && bytes.Contains(slices.Concat(texts[:]...), []byte("*\n")) {
		return nil, unplaced
	}
	if !ok || err != nil {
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
	if otherLast.Start > end(last) && len(otherLast.Data) > 0 {
		return append(pieces, notation.Piece{Start: otherLast.Start})
	}
	return pieces
}

// byLineNumbers reads hunks without offsets, whose places follow from their headers and the width of a line.
func (r *hunkReader) byLineNumbers(named Format) (*Pair, error) {
	halves, ok, err := decodeSides(r.joined(""), named, false)
	if !ok || err != nil {
		return nil, err
	}
	first := r.hunks[0]
	if len(r.hunks) == 1 && max(first.sides[0].from, first.sides[1].from) <= 1 &&
		(r.headed || halves[0].End == notation.Marked) {
		return pairOf(halves)
	}
	width := max(lineWidth(halves[0]), lineWidth(halves[1]))
	if width == 0 || !r.headed {
		return nil, hint.With(errors.New("nothing in the diff says where its bytes lie"), "give diff the two dumps")
	}
	p := &Pair{}
	rest, nextLine := [2][]byte{halves[0].data(), halves[1].data()}, first.sides[0].from
	p.Start = int64(nextLine-1) * int64(width)
	for _, h := range r.hunks {
		if skipped := h.sides[0].from - nextLine; skipped > 0 {
			p.AppendGap(int64(skipped) * int64(width))
		}
		for i, buffer := range []*[]byte{&p.Original, &p.Changed} {
			size := min(len(rest[i]), h.sides[i].lines*width)
			*buffer, rest[i] = append(*buffer, rest[i][:size]...), rest[i][size:]
		}
		nextLine = h.sides[0].from + h.sides[0].lines
	}
	// After whole lines, a normal diff does not show whether the files end.
	if r.markers == "<>" && len(halves[0].data())%width == 0 && len(halves[1].data())%width == 0 {
		p.AppendUnknownRest()
	}
	return p, nil
}

// lineWidth returns the bytes in each line of a half, or 0 if its lines are not all alike.
func lineWidth(h half) int {
	l := lines.Of(h.text)
	if !l.Next() || h.format == notation.Binary {
		return 0
	}
	one, err := notation.Named(l.Text, h.format).Read(l.Text)
	if err != nil {
		return 0
	}
	width, count := len(one.Pieces[0].Data), bytes.Count(h.text, []byte("\n"))
	if size := len(h.data()); size > count*width || size <= (count-1)*width {
		return 0
	}
	return width
}

const onlyDifferences = "The paste shows only the bytes at and near the differences. The others are unknown."

const pasteIsCut = "The paste stops before its end, so there may be more damage."
