package ledger

import "wireproof/internal/event"

// Past maxRepeatEvidence, only each pair's first mismatch is kept, so that a
// flood on one pair does not crowd out the others.
const (
	maxEvidencePerPair = 10
	maxRepeatEvidence  = 100
	maxEvidence        = 1000
)

// evidence keeps the first mismatches of each pair.
type evidence struct {
	kept    []*event.Mismatch
	ids     map[event.MismatchID]bool
	perPair map[event.Ends]int
}

func (e *evidence) keep(m *event.Mismatch, pair event.Ends) {
	had, room := e.perPair[pair], maxEvidence
	if had > 0 {
		room = maxRepeatEvidence
	}
	if had >= maxEvidencePerPair || len(e.kept) >= room || e.ids[m.ID()] {
		return
	}
	if e.ids == nil {
		e.ids, e.perPair = map[event.MismatchID]bool{}, map[event.Ends]int{}
	}
	e.ids[m.ID()], e.perPair[pair] = true, had+1
	e.kept = append(e.kept, m)
}
