package paste

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"wireproof/internal/hint"
	"wireproof/internal/phrase"
	"wireproof/mirror"
	"wireproof/mirror/align"
	"wireproof/mirror/paste/notation"
)

// pairOf lines two halves up, and says what their texts leave open.
func pairOf(halves [2]half) (*Pair, error) {
	was, is := halves[0], halves[1]
	p := &Pair{Halves: mirror.Halves{Original: was.Data(), Changed: is.Data(), Start: was.Pieces[0].Start}}
	switch start := is.Pieces[0].Start; {
	case len(was.Pieces) > 1 || len(is.Pieces) > 1 || matchAtOffsets(was.Pieces[0], is.Pieces[0]):
		o := overlapOf(was.Pieces, is.Pieces)
		if len(o.Original) == 0 || len(o.Changed) == 0 {
			err := errors.New("the excerpts have no offset in common")
			return nil, hint.With(err, "dump the same part of both halves")
		}
		p.Halves = o.Halves
		p.Notes = []string{"The inputs show different parts, so only the offsets that both hold are compared."}
		p.Doubt = "the inputs agree where both show bytes, but leave rows out; whole dumps would decide it"
		for i, h := range halves {
			if h.Pieces[len(h.Pieces)-1].End() > o.ends[i] {
				halves[i].End = notation.Cut
			}
		}
	case !was.HasOffsets:
		p.Start = start
	case is.HasOffsets && start != p.Start:
		p.Notes = []string{fmt.Sprintf("The dumps start at different offsets, %#x and %#x. "+
			"They are compared from their first bytes, and offsets count as in the original.", p.Start, start)}
	}
	for _, h := range halves {
		for _, note := range h.Notes {
			p.Notes = append(p.Notes, fmt.Sprintf("%s %s.", h.label, note))
		}
	}
	if !p.dropStrays(halves) {
		p.markEnds(halves)
	}
	if was.Format != notation.Binary && is.Format != notation.Binary && was.Equal(is.Reading) &&
		!was.Labelled && !bytes.Equal(was.content, is.content) {
		p.Notes = append(p.Notes,
			"The files differ as text, but spell the same bytes. --from binary compares the text.")
		if was.Named == "" && was.Around.Differs(is.Around) {
			p.Doubt = fmt.Sprintf("the bytes agree, but the text around them differs; "+
				"--from %s compares only the bytes, and --from binary the whole files", was.Format)
		}
	}
	return p, nil
}

const (
	// enoughAlike is how many bytes must agree to show that two halves line up.
	enoughAlike = 8
	// maxStrays is how many numbers that are no bytes may stand beside a list.
	maxStrays = 4
)

// dropStrays is for a list that has neither offsets nor brackets, so that a number beside it reads as one more byte,
// and a start that was lost in copying does not show. It says whether that is all that tells the halves apart.
// Two such lists were printed alike, and would have the same strays.
func (p *Pair) dropStrays(halves [2]half) bool {
	for i, data := range []*[]byte{&p.Original, &p.Changed} {
		h, other := halves[i], []*[]byte{&p.Changed, &p.Original}[i]
		surplus := len(*data) - len(*other)
		isBare := !h.HasOffsets && h.End == notation.Open
		besideOtherForm := halves[1-i].End == notation.Marked && isMixed(halves)
		if !isBare || !besideOtherForm || surplus == 0 || surplus > maxStrays ||
			min(len(*data), len(*other)) < enoughAlike {
			continue
		}
		end := "start"
		switch {
		case surplus > 0 && bytes.HasPrefix(*data, *other):
			end, *data = "end", *other
		case surplus > 0 && bytes.HasSuffix(*data, *other):
			*data = *other
		case bytes.HasSuffix(*other, *data) && !bytes.HasPrefix(*other, *data):
			*other = *data
		default:
			continue
		}
		p.Clipped = true
		p.Doubt = fmt.Sprintf("the halves differ only by %s at the %s of %s, which its form does not mark; "+
			"the bytes themselves would decide it, or a form that marks its ends, such as hexdump -C",
			phrase.Counted(max(surplus, -surplus), "byte"), end, h.label)
		return true
	}
	return false
}

// markEnds keeps what lies at an open end from counting as damage, or as agreement.
func (p *Pair) markEnds(halves [2]half) {
	sizes := [2]int{len(p.Original), len(p.Changed)}
	equal := bytes.Equal(p.Original, p.Changed)
	endAlike := equal || align.CommonSuffix(p.Original, p.Changed) >= enoughAlike &&
		align.CommonPrefix(p.Original, p.Changed) < min(sizes[0], sizes[1])
	var open []string
	for i, data := range []*[]byte{&p.Original, &p.Changed} {
		h, other := halves[i], halves[1-i].Data()
		// An end that is like the other half's is no cut. But people often paste only the first rows of a dump.
		oftenExcerpt := h.HasOffsets && h.Format != notation.XXD
		if h.End == notation.Marked || h.End == notation.Open && endAlike && !oftenExcerpt {
			continue
		}
		if n := len(*data); h.LastUnsure && n > 0 && n <= sizes[1-i] && !bytes.HasSuffix(other, (*data)[n-1:]) &&
			!bytes.HasPrefix(other, *data) {
			*data = (*data)[:n-1]
		}
		open = append(open, h.label)
		*[]*bool{&p.OriginalOpen, &p.ChangedOpen}[i] = true
		if h.End == notation.Cut && p.Doubt == "" {
			p.Doubt = h.label + " leaves out the bytes at its end, and the rest agree; all of it would decide"
		} else if !equal && (p.Doubt == "" || sizes[i] < sizes[1-i]) {
			p.Doubt = fmt.Sprintf("the halves differ only at the end of %s, which may have been cut in copying; "+
				"the bytes themselves would decide it, or a form that marks its end, such as hexdump -C", h.label)
		}
	}
	if len(open) == 0 {
		return
	}
	note := open[0] + " does not show its end, so it may be an excerpt"
	if len(open) > 1 {
		note = "Neither input shows its end, so both may be excerpts"
	}
	note += ": only the bytes that both hold are compared."
	if sizes[0] != sizes[1] && len(p.Gaps) == 0 {
		note += fmt.Sprintf(" The original shows %s and the changed half %s: if those are whole, their lengths differ.",
			phrase.Counted(sizes[0], "byte"), phrase.Grouped(sizes[1]))
	}
	p.Notes = append(p.Notes, note)
}

// matchAtOffsets says that two dumps with different starts agree better when lined up by offset than
// by their first bytes.
func matchAtOffsets(x, y notation.Piece) bool {
	from := max(x.Start, y.Start)
	return x.Start != y.Start && from < min(x.End(), y.End()) &&
		equalShare(x.Data[from-x.Start:], y.Data[from-y.Start:]) > equalShare(x.Data, y.Data)+clearLead/4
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
		from, to := max(x.Start, y.Start), min(x.End(), y.End())
		last := len(was) == 1 && x.End() == to || len(is) == 1 && y.End() == to
		if from < to || from == to && last {
			if !begun {
				o.Start, begun = from, true
			} else if from > o.ends[0] {
				o.AppendGap(from - o.ends[0])
			}
			o.ends = [2]int64{to, to}
			if last {
				o.ends = [2]int64{x.End(), y.End()}
			}
			o.Original = append(o.Original, x.Data[from-x.Start:o.ends[0]-x.Start]...)
			o.Changed = append(o.Changed, y.Data[from-y.Start:o.ends[1]-y.Start]...)
			o.unmatched -= o.ends[0] + o.ends[1] - 2*from
			if last {
				break
			}
		}
		if x.End() < y.End() || x.End() == y.End() && len(was) > 1 {
			was = was[1:]
		} else {
			is = is[1:]
		}
	}
	return o
}
