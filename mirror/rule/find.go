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
	// Damage that spans more than longDamage is costly to try a rule on.
	longDamage = 16 * window
	// Of the changes, the first sampledChanges suggest a period, and show which rules are worth trying.
	sampledChanges = 64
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
func Find(a, b align.Buffer, plain []align.Change, limit int) (best *Explanation) {
	if len(plain) == 0 || len(plain) == 1 && !mayBeRule(plain[0], a.Len()) {
		return nil
	}
	if a.Len() == 0 || b.Len() == 0 {
		return nil
	}
	damage := extent(a, b)
	trials := 0
	for _, r := range candidates(a, b, plain) {
		if damage.A1-damage.A0 > longDamage && !r.meetsChanges(a, plain) || !r.fitsEnds(a, b, damage) {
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
func extent(a, b align.Buffer) align.Edit {
	prefix := a.CommonPrefix(b)
	suffix := a.CommonSuffix(b)
	earliest := min(a.Len(), b.Len()) - suffix
	if earliest < prefix {
		prefix, suffix = earliest, min(a.Len(), b.Len())-prefix
	}
	return align.Edit{A0: prefix, A1: a.Len() - suffix, B0: prefix, B1: b.Len() - suffix}
}

// candidates adds to the fixed rules those that the first few changes suggest.
func candidates(a, b align.Buffer, plain []align.Change) []*Rule {
	text, broad := fixedRules()
	rules := slices.Clone(text)
	first := a.CommonPrefix(b)
	places := [][2]int{{first, first}}
	for _, c := range plain[:min(len(plain), 4)] {
		places = append(places, [2]int{c.Edits[0].A0, c.Edits[0].B0})
	}
	var seen [][2]byte
	for _, place := range places {
		pair := [2]byte{a.At(min(place[0], a.Len()-1)), b.At(min(place[1], b.Len()-1))}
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
	return slices.Concat(rules, broad, periodRules(a, b, plain))
}

func (r *Rule) same(other *Rule) bool {
	return r.Kind == other.Kind && r.From == other.From && r.To == other.To
}

// meetsChanges is a quick test: the rule has sites at most of the first changes.
func (r *Rule) meetsChanges(a align.Buffer, plain []align.Change) bool {
	const near = 64
	sites, missed := 0, 0
	for _, c := range plain[:min(len(plain), sampledChanges)] {
		e := c.Edits[0]
		from := max(0, min(e.A0, max(c.OffsetMin, e.A0-window))-near)
		here := r.countSites(a.Slice(from, min(a.Len(), e.A1+near, e.A0+window)), sitesPerOther*maxOthers)
		sites += here
		if here == 0 {
			missed++
		}
	}
	return 2*missed <= sites
}

// fitsEnds is a quick test: the rule would change nothing just outside the damage, and it explains
// most of one end of the damage.
func (r *Rule) fitsEnds(a, b align.Buffer, damage align.Edit) bool {
	if r.hasSiteIn(a.Slice(max(0, damage.A0-window), damage.A0)) || r.hasSiteIn(a.From(damage.A1).First(window)) {
		return false
	}
	lead, trail := min(damage.A0, margin), min(a.Len()-damage.A1, margin)
	// Cutting a character in two would make it invalid.
	for lead < min(damage.A0, 2*margin) && !utf8.RuneStart(a.At(damage.A0-lead)) {
		lead++
	}
	for trail < min(a.Len()-damage.A1, 2*margin) && !utf8.RuneStart(a.At(damage.A1+trail)) {
		trail++
	}
	inside := a.Slice(damage.A0-lead, damage.A1+trail)
	if inside.Len() <= longDamage && r.countSites(inside, sitesPerOther) < sitesPerOther {
		// With so few places, the rule must explain everything.
		return r.apply(inside).Equal(b.Slice(damage.B0-lead, damage.B1+trail))
	}
	// An end of which the rule leaves nothing shows little. The changed half must be shorter, and the
	// original must have enough other bytes to make it from.
	fits := func(x, y align.Buffer) bool {
		if x.Len() > 0 {
			return mostlyEqual(x, y)
		}
		return b.Len() < a.Len() && 2*(a.Len()-count(a, a.From(damage.A0).First(1).Bytes())) >= b.Len()
	}
	x := r.apply(a.From(damage.A0 - lead).First(lead + window))
	if fits(x, b.From(damage.B0-lead).First(x.Len())) {
		return true
	}
	x = r.apply(a.Slice(max(0, damage.A1-window), damage.A1+trail))
	end := damage.B1 + trail
	return fits(x, b.Slice(max(0, end-x.Len()), end))
}

func count(b align.Buffer, value []byte) (n int) {
	for _, piece := range b.Pieces(align.Piece) {
		n += bytes.Count(piece, value)
	}
	return n
}

// hasSiteIn looks for a place in intact bytes, away from their ends.
func (r *Rule) hasSiteIn(intact align.Buffer) bool {
	for s := range r.sites(intact) {
		if s.at >= margin && s.at+margin < intact.Len() {
			return true
		}
	}
	return false
}

// countSites stops counting at most.
func (r *Rule) countSites(b align.Buffer, most int) (n int) {
	for range r.sites(b) {
		n++
		if n == most {
			break
		}
	}
	return n
}

func mostlyEqual(x, y align.Buffer) bool {
	differing := 0
	for _, c := range align.Compare(x, y, 8) {
		differing += c.Length
	}
	return 2*differing <= x.Len()
}
