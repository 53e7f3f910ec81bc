package mirror

import (
	"wireproof/internal/event"
	"wireproof/mirror/align"
	"wireproof/mirror/rule"
	"wireproof/report/say"
)

// applyRule replaces the plain account with one under a rule, if there is such
// a rule. A rule speaks of every byte, so halves with gaps get none.
func (h Halves) applyRule(plain []align.Change, limit int) account {
	if len(h.Gaps) > 0 {
		return account{changes: plain}
	}
	found := rule.Find(h.Original, h.Changed, plain, limit)
	if found == nil {
		return account{changes: plain}
	}
	r := found.Rule
	text := say.Rule(r.Kind, found.Count, r.From, r.To)
	return account{found.Changes, &event.Rule{Kind: r.Kind, Count: found.Count, Text: text}, found.ByRule}
}
