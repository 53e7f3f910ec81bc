package run

import (
	"cmp"
	"maps"
	"slices"

	"wireproof/internal/event"
)

type flowKey struct {
	direction  event.Direction
	connection uint32
}

// ledger tracks the mismatches of both ends. The run's mutex guards it.
type ledger struct {
	// adopted counts the damaged frames that the peer has told of.
	adopted int64
	claimed int
	capped  bool
	kept    int64
	flows   map[flowKey]*event.Flow
}

func (l *ledger) claimDump(limit int) bool {
	l.claimed++
	l.capped = l.capped || l.claimed > limit
	return l.claimed <= limit
}

func (l *ledger) isNewFlow(m *event.Mismatch) bool {
	return len(l.flows) < event.MaxFlows && l.flows[flowKey{m.Direction, m.Connection}] == nil
}

func (l *ledger) note(m *event.Mismatch, dumped bool) {
	if dumped {
		l.kept++
	}
	key := flowKey{m.Direction, m.Connection}
	if flow := l.flows[key]; flow != nil {
		flow.Last, flow.Mismatches = m.Time, flow.Mismatches+m.Frames
	} else if m.Flow != nil && l.isNewFlow(m) {
		if l.flows == nil {
			l.flows = map[flowKey]*event.Flow{}
		}
		l.flows[key] = new(*m.Flow)
	}
}

func (l *ledger) damagedFlows() []event.Flow {
	var flows []event.Flow
	for flow := range maps.Values(l.flows) {
		flows = append(flows, *flow)
	}
	slices.SortFunc(flows, func(a, b event.Flow) int {
		return cmp.Or(cmp.Compare(a.Connection, b.Connection), cmp.Compare(a.Direction, b.Direction))
	})
	return flows
}
