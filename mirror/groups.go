package mirror

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"wireproof/internal/event"
)

// Grouper sorts comparisons by their rule and the classes of finding that they
// have, whatever the findings' number, size and place.
type Grouper struct {
	total  int
	groups []*group
}

type group struct {
	count      int
	example    event.Input
	rule       event.RuleKind
	classes    []classRange
	recurrence recurrence
}

// class is what findings must share to count as the same damage.
type class struct {
	kind event.Kind
	// For a displaced piece: whether it is a single byte, and all zeros.
	single, zero bool
}

// classRange is how far the findings of one class vary.
type classRange struct {
	class
	damageRange
}

// Add counts a comparison, and says whether it is the first of its group.
func (g *Grouper) Add(d *event.Diff) bool {
	g.total++
	this := &group{classes: classesOf(d.Findings)}
	if d.Rule != nil {
		this.rule = d.Rule.Kind
	}
	if len(d.Inputs) > 0 {
		this.example = d.Inputs[0]
	}
	at := slices.IndexFunc(g.groups, func(known *group) bool {
		return known.rule == this.rule &&
			slices.EqualFunc(known.classes, this.classes, func(x, y classRange) bool { return x.class == y.class })
	})
	if at < 0 {
		at, g.groups = len(g.groups), append(g.groups, this)
	}
	known := g.groups[at]
	known.count++
	known.recurrence.add(d)
	for i := range this.classes {
		known.classes[i].widen(this.classes[i])
	}
	return known == this
}

// Total counts the comparisons so far.
func (g *Grouper) Total() int { return g.total }

// Groups returns the groups, largest first.
func (g *Grouper) Groups() *event.Groups {
	all := &event.Groups{Total: g.total}
	for _, known := range g.groups {
		group := event.Group{Count: known.count, Kinds: []event.Kind{}, Rule: known.rule, Example: known.example}
		var phrases []string
		if known.rule != "" {
			phrases = append(phrases, ruleName(known.rule))
		}
		for _, c := range known.classes {
			group.Kinds, phrases = append(group.Kinds, c.kind), append(phrases, c.String())
		}
		group.Kinds = slices.Compact(group.Kinds)
		group.Text = cmp.Or(strings.Join(phrases, "; "), "the halves are equal")
		if known.count > 1 {
			group.Recurring = known.recurrence.list()
		}
		all.Groups = append(all.Groups, group)
	}
	slices.SortStableFunc(all.Groups, func(x, y event.Group) int { return y.Count - x.Count })
	return all
}

func classesOf(findings []event.Finding) (classes []classRange) {
	for i := range findings {
		if findings[i].ByRule {
			continue
		}
		r := rangeOf(&findings[i])
		if at := slices.IndexFunc(classes, func(known classRange) bool { return known.class == r.class }); at >= 0 {
			classes[at].widen(r)
		} else {
			classes = append(classes, r)
		}
	}
	slices.SortFunc(classes, func(x, y classRange) int {
		return strings.Compare(fmt.Sprint(x.class), fmt.Sprint(y.class))
	})
	return classes
}

func rangeOf(f *event.Finding) classRange {
	r := classRange{class{kind: f.Kind}, damageRange{
		Kind: f.Kind, Size: [2]int64{f.Length, f.Length}, Later: f.Distance > 0, Earlier: f.Distance < 0,
		Distance: [2]int64{max(f.Distance, -f.Distance), max(f.DistanceMax, -f.DistanceMax)},
	}}
	switch f.Kind {
	case event.Displaced:
		r.single, r.zero, r.Zero = f.Length == 1, onlyZeros(f), onlyZeros(f)
	case event.Bitflip:
		r.Size = [2]int64{int64(len(f.Bits)), int64(len(f.Bits))}
	}
	return r
}

func (r *classRange) widen(other classRange) {
	r.Size = [2]int64{min(r.Size[0], other.Size[0]), max(r.Size[1], other.Size[1])}
	r.Distance = [2]int64{min(r.Distance[0], other.Distance[0]), max(r.Distance[1], other.Distance[1])}
	r.Later, r.Earlier = r.Later || other.Later, r.Earlier || other.Earlier
}

// onlyZeros says that the bytes which moved, came or went are known to be all zero.
func onlyZeros(f *event.Finding) bool {
	travelled := f.Kind == event.Displaced || f.Kind == event.Dropped || f.Kind == event.Inserted
	return travelled && int64(len(f.Bytes)) == f.Length && len(bytes.Trim(f.Bytes, "\x00")) == 0
}

// damageRange is how far the findings of one sort vary in a group.
type damageRange struct {
	Kind event.Kind
	// Size and Distance are the least and the most. A bitflip's size counts bits.
	Size, Distance       [2]int64
	Zero, Later, Earlier bool
}

func (r damageRange) String() string {
	what, how := byteCount(r.Size[0], r.Size[1], r.Zero), byteCount(r.Distance[0], r.Distance[1], false)
	switch {
	case r.Kind == event.Bitflip:
		return countRange(r.Size[0], r.Size[1], "bit") + " flipped"
	case r.Kind == event.Swapped:
		return fmt.Sprintf("%s changed places, %s apart", twoBlocks(r.Size[0], r.Size[1]), how)
	case r.Kind != event.Displaced:
		return what + " " + string(r.Kind)
	case !r.Earlier:
		how += " later"
	case !r.Later:
		how += " earlier"
	}
	return what + " moved " + how
}

// ruleName says what all rules of a kind do.
func ruleName(kind event.RuleKind) string {
	return cmp.Or(map[event.RuleKind]string{
		event.RuleCRAdded:       "a CR was put before every LF",
		event.RuleCRRemoved:     "the CR was removed from every CR LF",
		event.RuleUTF8Replaced:  "the bytes were decoded as UTF-8",
		event.RuleUTF8Dropped:   "every byte that is not valid UTF-8 was dropped",
		event.RuleASCIIReplaced: "the bytes were decoded as ASCII",
		event.RuleLatin1:        "the bytes were decoded as Latin-1 and re-encoded as UTF-8",
		event.RuleValueDropped:  "every byte of one value was dropped",
		event.RuleValueReplaced: "every byte of one value was replaced",
		event.RuleValueDoubled:  "every byte of one value was doubled",
		event.RuleStuckBit:      "one bit is stuck throughout",
		event.RulePeriodic:      "the same damage recurs at a fixed distance",
		event.RuleGzipAdded:     "the changed half is the original, gzipped",
		event.RuleGzipRemoved:   "the changed half is the original, gunzipped",
		event.RuleChunksAdded:   "the changed half is the original with HTTP's chunk framing left in",
		event.RuleChunksRemoved: "the changed half is the original with its HTTP chunk framing taken out",
	}[kind], string(kind))
}
