package diffview

import (
	"slices"
	"strings"

	"wireproof/internal/event"
)

// Redact returns a copy of m without the bytes that are not wireproof's own:
// foreign ones, and all of them if the frame may hold the user's data.
func Redact(m *event.Mismatch) *event.Mismatch {
	clean := *m
	clean.Diagnosis = redact(m.Diagnosis, mayHoldUserData(m))
	return &clean
}

// OwnHalves says whether each half of m's dump holds nothing that Redact would leave out.
func OwnHalves(m *event.Mismatch) (original, changed bool) {
	original = !mayHoldUserData(m) && m.Original != event.BasisUnconfirmed
	foreign := func(f event.Finding) bool { return f.Foreign() }
	return original, original && len(m.Findings) > 0 && !slices.ContainsFunc(m.Findings, foreign)
}

// redactDiff is Redact for the comparison of a mismatch or of packets. The user's own files stay as they are.
func redactDiff(d *event.Diff) *event.Diff {
	if d.Mismatch == nil && d.Flow == nil {
		return d
	}
	clean := *d
	clean.Diagnosis = redact(d.Diagnosis, d.Flow != nil || mayHoldUserData(d.Mismatch))
	if d.Values != nil {
		// Values are the same bytes in another notation.
		clean.Values = new(*d.Values)
		clean.Values.Examples = nil
	}
	return &clean
}

// withoutBytes leaves out the wrong bytes that recur in groups, as a group does not say whose they are.
func withoutBytes(g *event.Groups) *event.Groups {
	clean := event.Groups{Total: g.Total, Groups: slices.Clone(g.Groups)}
	for i := range clean.Groups {
		recurring := slices.Clone(clean.Groups[i].Recurring)
		for j := range recurring {
			recurring[j].Bytes = nil
		}
		clean.Groups[i].Recurring = recurring
	}
	return &clean
}

// mayHoldUserData counts control messages too: they carry the user's file, and
// the foreign bytes of forwarded mismatches.
func mayHoldUserData(m *event.Mismatch) bool {
	return m.Pattern == event.PatternFile ||
		slices.ContainsFunc(m.Layout, func(s event.Stretch) bool { return s.Region == event.RegionControl })
}

func redact(d event.Diagnosis, everything bool) event.Diagnosis {
	d.Findings, d.Clues, d.Excerpt = slices.Clone(d.Findings), slices.Clone(d.Clues), slices.Clone(d.Excerpt)
	for i := range d.Findings {
		if f := &d.Findings[i]; everything || f.Foreign() {
			f.Bytes, f.Text = nil, strings.Replace(f.Text, "zero byte", "byte", 1)
		}
	}
	for i := range d.Clues {
		d.Clues[i].Quote = ""
	}
	for i := range d.Excerpt {
		span := &d.Excerpt[i]
		if everything {
			span.Original = nil
		}
		if f := findingOf(&d, span.Finding); everything || span.Finding != 0 && (f == nil || f.Foreign()) {
			span.Changed = nil
		}
	}
	return d
}

// findingOf returns the finding of a number, or nil if there is none.
func findingOf(d *event.Diagnosis, number int) *event.Finding {
	if number < 1 || number > len(d.Findings) {
		return nil
	}
	return &d.Findings[number-1]
}
