package rule

import (
	"bytes"
	"slices"
	"sync"
	"unicode/utf8"

	"wireproof/internal/event"
	"wireproof/mirror/align"
)

const (
	// A rule is tried on this much at either end of the damage before it is tried on the whole.
	window = 8 << 10
	// A site may reach margin bytes past those that differ.
	margin = 4
	// fullTrials bounds the rules that are tried on the whole.
	fullTrials = 6
	// A rule must apply at sitesPerOther sites for each change that it leaves unexplained, and may leave
	// at most maxOthers.
	sitesPerOther = 4
	maxOthers     = 40
)

var fixedRules = sync.OnceValues(func() (text, broad []*Rule) { return textRules(), broadRules() })

// Explanation is a rule and the changes that turn the original into the changed buffer, in order.
type Explanation struct {
	Rule *Rule
	// Count is how often the rule changed something.
	Count   int64
	Changes []align.Change
	// ByRule says of each change whether the rule made it.
	ByRule []bool
	others int
}

// Find returns the rule that leaves the fewest other changes, or nil. Plain
// is the explanation without a rule. Past about limit changes, the rule's are joined.
func Find(a, b []byte, plain []align.Change, limit int) (best *Explanation) {
	if len(plain) == 0 || len(plain) == 1 && !mayBeRule(plain[0], len(a)) {
		return nil
	}
	if len(a) == 0 || len(b) == 0 {
		return nil
	}
	damage := extent(a, b)
	trials := 0
	for _, r := range candidates(a, b, plain) {
		if !r.fitsEnds(a, b, damage) {
			continue
		}
		found := r.explain(a, b, limit)
		if found != nil && (best == nil || found.others < best.others) {
			best = found
		}
		trials++
		if trials == fullTrials || best != nil && best.others == 0 {
			break
		}
	}
	return best
}

// mayBeRule says that a single change could be many small ones that lie close together, or one that text rules make.
func mayBeRule(c align.Change, size int) bool {
	switch c.Kind {
	case event.Overwritten, event.Unaligned, event.Bitflip:
		return size <= 8*window || 2*c.Length >= size
	case event.Inserted:
		return c.Length <= 2 && size <= 8*window
	}
	return false
}

// extent covers all of the damage, wherever in repetitive data it may lie.
func extent(a, b []byte) align.Edit {
	prefix := align.CommonPrefix(a, b)
	suffix := align.CommonSuffix(a, b)
	earliest := min(len(a), len(b)) - suffix
	if earliest < prefix {
		prefix, suffix = earliest, min(len(a), len(b))-prefix
	}
	return align.Edit{A0: prefix, A1: len(a) - suffix, B0: prefix, B1: len(b) - suffix}
}

// candidates adds to the fixed rules those that the first few changes suggest.
func candidates(a, b []byte, plain []align.Change) []*Rule {
	text, broad := fixedRules()
	rules := slices.Clone(text)
	first := align.CommonPrefix(a, b)
	places := [][2]int{{first, first}}
	for _, c := range plain[:min(len(plain), 4)] {
		places = append(places, [2]int{c.Edits[0].A0, c.Edits[0].B0})
	}
	var seen [][2]byte
	for _, place := range places {
		pair := [2]byte{a[min(place[0], len(a)-1)], b[min(place[1], len(b)-1)]}
		if slices.Contains(seen, pair) {
			continue
		}
		seen = append(seen, pair)
		for _, r := range valueRules(pair[0], pair[1]) {
			if !slices.ContainsFunc(rules, r.same) {
				rules = append(rules, r)
			}
		}
	}
	return append(rules, broad...)
}

func (r *Rule) same(other *Rule) bool {
	return r.Kind == other.Kind && r.From == other.From && r.To == other.To
}

// fitsEnds is a quick test: the rule would change nothing just outside the damage, and it explains
// most of one end of the damage.
func (r *Rule) fitsEnds(a, b []byte, damage align.Edit) bool {
	if r.hasSiteIn(a[max(0, damage.A0-window):damage.A0]) || r.hasSiteIn(a[damage.A1:min(len(a), damage.A1+window)]) {
		return false
	}
	lead, trail := min(damage.A0, margin), min(len(a)-damage.A1, margin)
	// Cutting a character in two would make it invalid.
	for lead < min(damage.A0, 2*margin) && !utf8.RuneStart(a[damage.A0-lead]) {
		lead++
	}
	for trail < min(len(a)-damage.A1, 2*margin) && !utf8.RuneStart(a[damage.A1+trail]) {
		trail++
	}
	if inside := a[damage.A0-lead : damage.A1+trail]; len(inside) <= 16*window && !r.hasSites(inside, sitesPerOther) {
		// With so few places, the rule must explain everything.
		return bytes.Equal(r.apply(inside), b[damage.B0-lead:damage.B1+trail])
	}
	x := r.apply(a[damage.A0-lead : min(len(a), damage.A0+window)])
	// An end of which the rule leaves nothing shows little. The changed half must be shorter, and the
	// original must have enough other bytes to make it from.
	fits := func(x, y []byte) bool {
		if len(x) > 0 {
			return mostlyEqual(x, y)
		}
		return len(b) < len(a) && 2*(len(a)-bytes.Count(a, a[damage.A0:min(len(a), damage.A0+1)])) >= len(b)
	}
	if y := b[damage.B0-lead:]; fits(x, y[:min(len(y), len(x))]) {
		return true
	}
	x = r.apply(a[max(0, damage.A1-window) : damage.A1+trail])
	y := b[:damage.B1+trail]
	return fits(x, y[max(0, len(y)-len(x)):])
}

// hasSiteIn looks for a place in intact bytes, away from their ends.
func (r *Rule) hasSiteIn(intact []byte) bool {
	for s := range r.sites(intact) {
		if s.at >= margin && s.at+margin < len(intact) {
			return true
		}
	}
	return false
}

func (r *Rule) hasSites(data []byte, least int) bool {
	for range r.sites(data) {
		least--
		if least == 0 {
			return true
		}
	}
	return false
}

func mostlyEqual(x, y []byte) bool {
	differing := 0
	for _, c := range align.Compare(x, y, 8) {
		differing += c.Length
	}
	return 2*differing <= len(x)
}
