package mirror

import (
	"cmp"
	"slices"

	"wireproof/internal/event"
	"wireproof/mirror/align"
)

const rowSize = 16

// View says how much of the halves a diagnosis carries.
type View struct {
	// Context counts the rows of 16 equal bytes on each side of a change.
	Context int
	// Findings is the most findings that get an excerpt.
	Findings int
}

func eventView() View { return View{Context: 1, Findings: 6} }

// numberedEdit is an edit and the number of its finding.
type numberedEdit struct {
	align.Edit
	finding int
	// rank numbers the findings that no rule explains, and is 0 for the others.
	rank int
	// folded says that no byte of the edit is shown.
	folded bool
}

func sortedEdits(changes []align.Change) []numberedEdit {
	var edits []numberedEdit
	for i, c := range changes {
		for _, e := range c.Edits {
			edits = append(edits, numberedEdit{Edit: e, finding: i + 1})
		}
	}
	slices.SortStableFunc(edits, func(x, y numberedEdit) int { return x.A0 + x.B0 - y.A0 - y.B0 })
	return edits
}

// ruleExamples is how many of the changes that follow a rule get hex.
const ruleExamples = 3

// editsToShow joins each run of a rule's edits, past the first few, into one that is folded.
func (a explanation) editsToShow() (edits []numberedEdit) {
	examples, rank := 0, map[int]int{}
	for _, e := range sortedEdits(a.changes) {
		if a.followsRule(e.finding - 1) {
			examples++
			e.folded = examples > ruleExamples
		} else if a.rule != nil {
			rank[e.finding] = cmp.Or(rank[e.finding], len(rank)+1)
		}
		e.rank = e.finding
		if a.rule != nil {
			e.rank = rank[e.finding]
		}
		if last := len(edits) - 1; e.folded && edits[last].folded {
			edits[last].Edit = edits[last].Through(e.Edit)
		} else {
			edits = append(edits, e)
		}
	}
	return edits
}

func (h Halves) excerpt(a explanation, view View) []event.Span {
	return h.placeSpans(h.bufferSpans(a.editsToShow(), view))
}

// bufferSpans aligns the halves, with offsets that count in the buffers.
func (h Halves) bufferSpans(edits []numberedEdit, view View) []event.Span {
	var spans []event.Span
	context := min(view.Context, h.size(original)+h.size(changed)) * rowSize
	equal, head := align.Edit{}, -1
	for _, e := range edits {
		equal.A1, equal.B1 = e.A0, e.B0
		if e.rank > view.Findings {
			return h.appendSpans(spans, numberedEdit{Edit: equal}, head, -1)
		}
		if e.folded {
			spans = append(h.appendSpans(spans, numberedEdit{Edit: equal}, head, -1), h.span(e.Edit, e.finding, true))
			equal, head = align.Edit{A0: e.A1, B0: e.B1}, -1
			continue
		}
		spans = h.appendSpans(spans, numberedEdit{Edit: equal}, head, context)
		spans = h.appendSpans(spans, e, context+rowSize, context)
		equal, head = align.Edit{A0: e.A1, B0: e.B1}, context
	}
	if len(edits) == 0 {
		return nil
	}
	equal.A1, equal.B1 = h.size(original), h.size(changed)
	return h.appendSpans(spans, numberedEdit{Edit: equal}, head, -1)
}

// appendSpans shows the head and the tail of e, each filled up to a whole
// row, and folds what is between. A negative size shows nothing of that end.
func (h Halves) appendSpans(spans []event.Span, e numberedEdit, head, tail int) []event.Span {
	size, first := max(e.A1-e.A0, e.B1-e.B0), int(h.offset(original, e.A0)%rowSize)
	from, to := 0, size
	if head >= 0 {
		from = min(size, head+(-first)&(rowSize-1))
	}
	if tail >= 0 {
		to = max(0, size-tail-(first+size)%rowSize)
	}
	if to-from <= rowSize && (e.finding > 0 || to <= from) {
		from, to = size, size
	}
	for i, cut := range [][2]int{{0, from}, {from, to}, {to, size}} {
		if cut[0] < cut[1] {
			part := align.Edit{
				A0: min(e.A0+cut[0], e.A1), A1: min(e.A0+cut[1], e.A1),
				B0: min(e.B0+cut[0], e.B1), B1: min(e.B0+cut[1], e.B1),
			}
			spans = append(spans, h.span(part, e.finding, i == 1))
		}
	}
	return spans
}

func (h Halves) span(e align.Edit, finding int, folded bool) event.Span {
	span := event.Span{
		Offset: int64(e.A0), Length: int64(e.A1 - e.A0),
		ChangedOffset: int64(e.B0), ChangedLength: int64(e.B1 - e.B0),
		Finding: finding, Folded: folded,
	}
	if !folded {
		span.Original = slices.Clone(h.buffer(original).Slice(e.A0, e.A1).Bytes())
		span.Changed = slices.Clone(h.buffer(changed).Slice(e.B0, e.B1).Bytes())
	}
	return span
}
