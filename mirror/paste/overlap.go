package paste

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"wireproof/internal/hint"
	"wireproof/internal/phrase"
	"wireproof/mirror"
	"wireproof/mirror/paste/notation"
)

func end(p notation.Piece) int64 { return p.Start + int64(len(p.Data)) }

// pairOf lines two halves up, and notes what a reader should know about them.
func pairOf(halves [2]half) (*Pair, error) {
	was, is := halves[0], halves[1]
	p := &Pair{}
	if len(was.Pieces) > 1 || len(is.Pieces) > 1 || matchAtOffsets(was, is) {
		o := overlapOf(was.Pieces, is.Pieces)
		if len(o.Original) == 0 || len(o.Changed) == 0 {
			return nil, hint.With(errors.New("the excerpts have no offset in common"),
				"dump the same part of both halves")
		}
		p.Halves, p.Notes = o.Halves, []string{sameOffsetsCompared}
		for i, h := range halves {
			if last := h.Pieces[len(h.Pieces)-1]; end(last) > o.ends[i] {
				halves[i].End = notation.Open
			}
		}
	} else {
		p.Halves = mirror.Halves{Original: was.data(), Changed: is.data(), Start: was.Pieces[0].Start}
		if start := is.Pieces[0].Start; !was.HasOffsets {
			p.Start = start
		} else if is.HasOffsets && start != p.Start {
			p.Notes = append(p.Notes, differentStarts(p.Start, start))
		}
	}
	p.OriginalOpen, p.ChangedOpen = halves[0].End == notation.Open, halves[1].End == notation.Open
	p.Notes = append(p.Notes, notesOn(halves)...)
	return p, nil
}

// matchAtOffsets says that two dumps with different starts agree better when lined up by offset than
// by their first bytes.
func matchAtOffsets(was, is half) bool {
	x, y := was.Pieces[0], is.Pieces[0]
	from := max(x.Start, y.Start)
	if x.Start == y.Start || from >= min(end(x), end(y)) {
		return false
	}
	return equalShare(x.Data[from-x.Start:], y.Data[from-y.Start:]) > equalShare(x.Data, y.Data)+clearLead/4
}

func notesOn(halves [2]half) (notes []string) {
	var excerpts []string
	for i, h := range halves {
		other := halves[1-i]
		for _, note := range h.Notes {
			notes = append(notes, fmt.Sprintf("%s %s.", h.label, note))
		}
		switch {
		case h.End == notation.Open:
			excerpts = append(excerpts, h.label)
		case h.End == notation.Unmarked && len(h.Pieces) == 1 && len(h.data()) < len(other.data()):
			notes = append(notes, endUnmarked(h.label))
		}
	}
	was, is := halves[0], halves[1]
	if len(excerpts) > 0 {
		notes = append(notes, excerptsText(excerpts, len(was.data()), len(is.data())))
	}
	decoded := was.format != notation.Binary && is.format != notation.Binary
	if decoded && was.equal(is) && !bytes.Equal(was.text, is.text) {
		notes = append(notes, differAsText)
	}
	return notes
}

// overlap is the bytes at the offsets that two dumps both show.
type overlap struct {
	mirror.Halves
	// ends are the offsets at which each half stops.
	ends [2]int64
	// unmatched counts the bytes that only one shows, other than at the very end.
	unmatched int64
}

func overlapOf(was, is []notation.Piece) (o overlap) {
	for _, piece := range slices.Concat(was, is) {
		o.unmatched += int64(len(piece.Data))
	}
	for begun := false; len(was) > 0 && len(is) > 0; {
		x, y := was[0], is[0]
		from, to := max(x.Start, y.Start), min(end(x), end(y))
		last := len(was) == 1 && end(x) == to || len(is) == 1 && end(y) == to
		if from < to || from == to && last {
			if !begun {
				o.Start, begun = from, true
			} else if from > o.ends[0] {
				o.AppendGap(from - o.ends[0])
			}
			o.ends = [2]int64{to, to}
			if last {
				o.ends = [2]int64{end(x), end(y)}
			}
			o.Original = append(o.Original, x.Data[from-x.Start:o.ends[0]-x.Start]...)
			o.Changed = append(o.Changed, y.Data[from-y.Start:o.ends[1]-y.Start]...)
			o.unmatched -= o.ends[0] + o.ends[1] - 2*from
			if last {
				break
			}
		}
		if end(x) < end(y) || end(x) == end(y) && len(was) > 1 {
			was = was[1:]
		} else {
			is = is[1:]
		}
	}
	return o
}

// repeated expands a * that ends a hunk of a diff. It repeats the row as far as the other half's rows
// go, since the row after those is common to both.
func repeated(pieces, others []notation.Piece) []notation.Piece {
	pieces = slices.Clone(pieces)
	for i, piece := range pieces {
		for len(others) > 0 && end(others[0]) <= end(piece) {
			others = others[1:]
		}
		if len(piece.Repeats) == 0 || len(others) == 0 || others[0].Start > end(piece) {
			continue
		}
		missing := int(end(others[0]) - end(piece))
		rows := bytes.Repeat(piece.Repeats, missing/len(piece.Repeats)+1)
		pieces[i].Data, pieces[i].Repeats = slices.Concat(piece.Data, rows[:missing]), nil
	}
	return pieces
}

const sameOffsetsCompared = "The inputs show different parts, so only the offsets that both hold are compared."

const differAsText = "The files differ as text, but spell the same bytes. --from binary compares the text."

// differentStarts notes that two dumps are compared in spite of their offsets.
func differentStarts(original, changed int64) string {
	return fmt.Sprintf("The dumps start at different offsets, %#x and %#x. "+
		"They are compared from their first bytes, and offsets count as in the original.", original, changed)
}

// endUnmarked notes that a loss at the end may be one in copying.
func endUnmarked(name string) string {
	return name + " is the shorter, and its format does not mark the end: check that it was copied whole."
}

// excerptsText notes which of the inputs do not show their end, and how many bytes each holds.
func excerptsText(names []string, original, changed int) string {
	text := names[0] + " does not show its end, so it may be an excerpt"
	if len(names) > 1 {
		text = "Neither input shows its end, so both may be excerpts"
	}
	text += ": only the bytes that both hold are compared."
	if original != changed {
		text += fmt.Sprintf(" The original shows %s and the changed half %s: if those are whole, their lengths differ.",
			phrase.Counted(original, "byte"), phrase.Grouped(changed))
	}
	return text
}
