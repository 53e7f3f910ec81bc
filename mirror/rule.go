package mirror

import (
	"wireproof/internal/event"
	"wireproof/mirror/align"
	"wireproof/mirror/rule"
	"wireproof/report/say"
)

// applyRule looks for a rule that explains most of the changes. A rule is a claim about every byte, so
// halves with gaps get none.
func (h Halves) applyRule(plain []align.Change, limit int) explanation {
	if len(h.Gaps) > 0 || h.Clipped {
		return explanation{changes: plain}
	}
	found := rule.Find(h.Original, h.Changed, plain, limit)
	if found == nil {
		return explanation{changes: plain}
	}
	r := found.Rule
	text := say.Rule(r.Kind, found.Count, r.From, r.To)
	return explanation{found.Changes, &event.Rule{Kind: r.Kind, Count: found.Count, Text: text}, found.ByRule}
}
