package rule

import (
	"math"
	"slices"

	"wireproof/internal/event"
	"wireproof/mirror/align"
)

// other is a change that the rule does not explain. Its A range counts in the rule's result, and its B range in b.
type other struct {
	align.Edit
	kind event.Kind
}

// merger walks through a rule's sites and the other changes together, and gives both their ranges in a and b.
type merger struct {
	Explanation
	a, b  align.Buffer
	limit int
	sites cursor
	// site is the next place, if there is one.
	site    site
	hasSite bool
	// Up to here, the rule's result is longer than a by grown, and b is longer than that result by shifted.
	grown, shifted int
	// separate counts the places that do not touch the one before, which ends at lastEnd.
	separate, lastEnd int
	// covered counts the places that other changes overlap, and where the rule is therefore not seen.
	covered int
}

// explain returns nil unless the rule accounts for nearly all of the difference.
func (r *Rule) explain(a, b align.Buffer, limit int) *Explanation {
	changes := align.Compare(r.apply(a), b, maxOthers)
	var others []other
	for _, c := range changes {
		if c.Kind == event.Unaligned {
			return nil
		}
		for _, e := range c.Edits {
			others = append(others, other{e, c.Kind})
		}
	}
	slices.SortStableFunc(others, func(x, y other) int { return x.A0 + x.B0 - y.A0 - y.B0 })
	m := merger{Explanation: Explanation{Rule: r, others: len(changes)}, a: a, b: b, limit: limit, lastEnd: -1}
	m.sites = r.cursor(a)
	m.site, m.hasSite = m.sites.next()
	for len(others) > 0 {
		m.sitesBefore(others[0].A0)
		used, ok := m.other(others)
		if !ok {
			return nil
		}
		others = others[used:]
	}
	m.sitesBefore(math.MaxInt)
	if m.separate < r.least || m.separate < sitesPerOther*m.others {
		return nil
	}
	// A short period that stops partway would otherwise pass, with all the rest as one other change.
	if r.Period != nil && m.separate < sitesPerOther*m.covered {
		return nil
	}
	return &m.Explanation
}

func (m *merger) skipSite() {
	m.grown += len(m.site.with) - m.site.size
	m.site, m.hasSite = m.sites.next()
}

// sitesBefore takes the places whose result ends at or before an index into the rule's result.
func (m *merger) sitesBefore(index int) {
	for m.hasSite && m.site.at+m.grown+len(m.site.with) <= index {
		s := m.site
		inB := s.at + m.grown + m.shifted
		e := align.Edit{A0: s.at, A1: s.at + s.size, B0: inB, B1: inB + len(s.with)}
		switch last := len(m.Changes) - 1; {
		case len(m.Changes) < m.limit:
			m.add(align.Replace(m.a, m.b, e), true)
		case m.ByRule[last] && m.Changes[last].Kind == event.Unaligned:
			joined := &m.Changes[last]
			joined.Edits[0].A1, joined.Edits[0].B1, joined.Length = e.A1, e.B1, e.A1-joined.Offset
		default:
			m.add([]align.Change{align.ChangeAt(event.Unaligned, e, s.size)}, true)
		}
		if s.at != m.lastEnd {
			m.separate++
		}
		m.Count, m.lastEnd = m.Count+1, e.A1
		m.skipSite()
	}
}

func (m *merger) add(changes []align.Change, byRule bool) {
	for _, c := range changes {
		m.Changes, m.ByRule = append(m.Changes, c), append(m.ByRule, byRule)
	}
}

// other adds the first of others as one change, together with the sites and further others that
// overlap it. It fails if that change only undoes the rule.
func (m *merger) other(others []other) (used int, ok bool) {
	from, to := others[0].A0, others[0].A0
	if m.hasSite {
		from = min(from, m.site.at+m.grown)
	}
	e := align.Edit{A0: from - m.grown, B0: from + m.shifted}
	overlapped := false
	for used == 0 || used < len(others) && others[used].A0 < to {
		o := others[used]
		to, m.shifted, used = max(to, o.A1), o.B1-o.A1, used+1
		for m.hasSite && m.site.at+m.grown < to {
			to, overlapped = max(to, m.site.at+m.grown+len(m.site.with)), true
			m.covered++
			m.skipSite()
		}
	}
	e.A1, e.B1 = to-m.grown, to+m.shifted
	changes := align.Replace(m.a, m.b, e)
	if !overlapped && others[0].kind == event.Inserted && len(changes) == 1 && m.undoesLoss(e) {
		return 0, false
	}
	m.add(changes, false)
	return used, len(changes) > 0
}

// undoesLoss says that a gain is of bytes that the rule should have dropped just there.
func (m *merger) undoesLoss(gain align.Edit) bool {
	gained := m.b.Slice(gain.B0, gain.B1)
	return m.lastEnd == gain.A0 && m.a.First(gain.A0).CommonSuffix(gained) == gained.Len()
}
