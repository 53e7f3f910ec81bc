package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/facts"
	"wireproof/internal/phrase"
	"wireproof/report/doc"
)

// detail says how much a view shows.
type detail struct {
	// The longest lists: of patterns, of hosts, of mismatches, and of any other items.
	patterns, hosts, mismatches, items int
	// routine shows what is usual too.
	routine bool
}

// A running test's result fits a screen, and a page stays small enough to attach. JSON has the rest.
var (
	screenDetail = detail{patterns: 3, items: 5}
	textDetail   = detail{patterns: 10, hosts: 2, mismatches: 3, items: 10, routine: true}
	pageDetail   = detail{patterns: 10, hosts: 20, mismatches: 30, items: 50, routine: true}
)

// result is a summary, as it is about to be shown.
type result struct {
	*event.Summary
	detail
	nodes map[event.Node]*nodeResults
	names names
	// partlyInjected says that it adds up runs with injected damage and runs with other damage.
	partlyInjected bool
}

func newResult(s *event.Summary, d detail) result {
	nodes := resultsByNode(s.Pairs)
	return result{Summary: s, detail: d, nodes: nodes, names: namesOf(maps.Keys(nodes))}
}

func toneOf(verdict event.Verdict) doc.Tone {
	switch verdict {
	case event.Intact:
		return doc.Good
	case event.Corrupt:
		return doc.Bad
	}
	return doc.Doubtful
}

func (v result) title() doc.Title {
	text := string(v.Verdict) + ": " + v.headline()
	if v.isBrief() && v.Loopback {
		text += ", on loopback only"
	}
	return doc.Title{Text: text, Tone: toneOf(v.Verdict)}
}

// isBrief is true of a clean result on a screen, which has five lines unless something is unusual.
func (v result) isBrief() bool { return v.Verdict == event.Intact && !v.routine }

// headline follows the verdict on the first line.
func (v result) headline() string {
	errs := v.checksumErrors()
	switch {
	case v.Verdict == event.Corrupt:
		return v.damageHeadline(errs)
	case v.Verdict == event.Intact && errs.Open != nil:
		return "every byte sent was verified, but TCP checksum errors rose"
	case v.Verdict == event.Intact && v.UDP && v.Datagrams != nil && v.Datagrams.Lost > 0:
		return "every datagram that arrived was verified; " + share(v.Datagrams.Lost, v.Datagrams.Sent) + " were lost"
	case v.Verdict == event.Intact:
		return "every byte sent was verified"
	case v.BytesVerified == 0:
		return "nothing was verified"
	}
	return "no damage was seen, but the test fell short"
}

func (v result) damageHeadline(errs checksumErrors) string {
	where := ""
	if v.isMesh() {
		corrupt := countVerdicts(v.Pairs)[event.Corrupt]
		where = fmt.Sprintf(" on %s of %s", phrase.Grouped(corrupt), phrase.Counted(len(v.Pairs), "pair"))
	}
	datagrams := cmp.Or(v.Datagrams, &event.Datagrams{})
	delivered := max(0, v.Mismatches-errs.Counted-errs.Captured-datagrams.Damaged)
	switch {
	case errs.discarded && delivered == 0:
		return "TCP discarded damaged packets" + where + "; none reached the application"
	case errs.discarded && errs.Counted+errs.Captured > 0:
		return "TCP discarded damaged packets" + where + ", and " + phrase.Grouped(delivered) +
			" more reached the application"
	case datagrams.Damaged > 0 && delivered == 0 && v.Injected == "":
		return phrase.Counted(datagrams.Damaged, "datagram") + " arrived changed" + where + "; " +
			checksumWould(datagrams)
	}
	text := "data arrived changed" + where
	if v.Mismatches > 0 {
		text += " (" + phrase.Counted(v.Mismatches, "mismatch") + ")"
	}
	if v.Injected != "" && !v.partlyInjected {
		text += ", injected on purpose"
	}
	return text
}

func checksumWould(d *event.Datagrams) string {
	switch d.Discarded {
	case d.Damaged:
		return "a checksum would have discarded the damage"
	case 0:
		return "a checksum would have let the damage through"
	}
	return "a checksum would have let " + phrase.Grouped(d.Damaged-d.Discarded) + " through"
}

// body is what stands between the title and the conclusion.
func (v result) body() []doc.Block {
	blocks := []doc.Block{v.figures()}
	for _, remark := range v.remarks() {
		blocks = append(blocks, doc.Gap{}, doc.Paragraph{Text: remark}, doc.Gap{})
	}
	if v.isMesh() && (v.routine || v.Verdict != event.Intact) {
		blocks = append(blocks, doc.Gap{}, v.matrixFigure(), doc.Gap{})
	}
	return blocks
}

// figures says what was tested, and lists what went wrong.
func (v result) figures() doc.Fields {
	fields := doc.Fields{
		{Label: "verified", Value: v.verified()},
		{Label: "requests", Value: v.requestKinds()},
		{Label: "untested", Value: v.untested()},
		{Label: "via", Value: v.Via},
	}
	if v.UDP || v.routine {
		fields = append(fields, doc.Field{Label: "datagrams", Value: datagramCounts(v.Datagrams)})
	}
	// A screen leaves the corrupt pairs to the matrix, if that has every node.
	inMatrix := !v.routine && v.isMesh() && len(v.nodes) <= maxTextNodes
	if len(v.Pairs) > 1 && !inMatrix || v.Verdict == event.Corrupt && !v.hadTraffic() {
		fields = append(fields, labelled("corrupt", lines(corruptPairs(v.Summary), v.items, v.pairLine))...)
	}
	if v.isMesh() {
		fields = append(fields, labelled("incomplete", v.incompleteLines())...)
	}
	fields = slices.Concat(fields,
		labelled("problem", abridged(v.unsaidReasons(), v.items)),
		labelled("gap", lines(v.Gaps, v.items, gapText)),
		labelled("route", v.routeLines()),
		doc.Fields{{Label: "patterns", Value: v.damagedPatterns()}, {Label: "retries", Value: retriesText(v.Retries)}})
	if !v.routine && v.checksumErrors().Counted > 0 { // no dump names these
		fields = append(fields, labelled("flow", lines(v.Flows, v.items, socketsText))...)
	}
	if v.routine && v.hadTraffic() {
		fields = append(fields, v.routineFigures()...)
	}
	return fields
}

// hadTraffic is false of another program's log, and of a run that did not start.
func (v result) hadTraffic() bool { return v.BytesVerified > 0 || v.WireBytes > 0 || v.Seconds > 0 }

// verified says how much was verified, how fast, and between which nodes.
func (v result) verified() string {
	amount := size(v.BytesVerified)
	var path, rate, connections string
	switch {
	case !v.hadTraffic():
		return ""
	case len(v.Pairs) == 1:
		path = v.names.pair(v.Pairs[0].Sender, v.Pairs[0].Receiver)
	case len(v.Pairs) == 2 && len(v.nodes) == 2:
		path = v.names.pair(v.Pairs[0].Sender, v.Pairs[0].Receiver) + " and back"
	case len(v.Pairs) > 1:
		path = counted(len(v.Pairs), "pair") + " of " + counted(len(v.nodes), "node")
	}
	if v.Seconds > 0 {
		amount += " in " + duration(v.Seconds)
		rate = doc.Unbroken(phrase.Bitrate(8 * float64(v.BytesVerified) / v.Seconds))
	}
	switch {
	case v.Connections == 0 || v.Role == event.Coordinator:
	case v.UDP:
		connections = counted(v.Connections, "flow")
	default:
		connections = counted(v.Connections, "connection")
	}
	return phrase.Joined(amount, rate, path, connections)
}

func (v result) routineFigures() doc.Fields {
	bytes := phrase.Grouped(v.BytesVerified) + " verified"
	if v.BytesSent > v.BytesVerified {
		bytes += ", " + phrase.Grouped(v.BytesSent) + " sent"
	}
	if v.WireBytes > 0 {
		bytes += ", " + phrase.Grouped(v.WireBytes) + " on the wire"
	}
	fields := doc.Fields{{Label: "bytes", Value: bytes}, {Label: "dumps", Value: phrase.Known("%d kept", v.Dumps)}}
	if len(v.Pairs) > 1 {
		least := leastTested(v.Pairs)
		text := size(least.BytesVerified) + ", " + v.names.pair(least.Sender, least.Receiver)
		fields = append(fields, doc.Field{Label: "least tested", Value: text})
	}
	return fields
}

// untested lists what the verdict does not cover. A brief result has loopback in its title, and a
// direction in its next step.
func (v result) untested() string {
	var clauses []string
	if v.Loopback && !v.isBrief() {
		clauses = append(clauses, "the network (loopback only)")
	}
	for _, untested := range v.Untested {
		isNext := func(s step) bool { return s.command == untested.Command }
		if !v.isBrief() || !untested.Kind.IsDirection() || !slices.ContainsFunc(some(runnable(v.steps()), 1), isNext) {
			clauses = append(clauses, untested.Text)
		}
	}
	return strings.Join(clauses, "; ")
}

// reasons says what was lost or stalled.
func (v result) reasons() []string {
	if len(v.Reasons) > 0 || v.isMesh() {
		return v.Reasons
	}
	var reasons []string
	for _, pair := range v.Pairs {
		if pair.Reason != "" {
			reasons = append(reasons, pair.Reason)
		}
	}
	return slices.Compact(reasons)
}

// unsaidReasons leaves out what a mesh's list of incomplete pairs says already.
func (v result) unsaidReasons() []string {
	if !v.isMesh() {
		return v.reasons()
	}
	return slices.DeleteFunc(slices.Clone(v.Reasons), func(reason string) bool {
		return slices.ContainsFunc(v.Pairs, func(p event.Pair) bool {
			return p.Reason != "" && strings.HasSuffix(reason, p.Reason)
		})
	})
}

func gapText(gap event.Gap) string {
	return fmt.Sprintf("nothing was tested for %s from %s: %s",
		duration(gap.To.Sub(gap.From).Seconds()), facts.Time(gap.From), gap.Reason)
}

// damagedPatterns counts the mismatches of each pattern that had any.
func (v result) damagedPatterns() string {
	var words []string
	mostFirst := func(a, b event.PatternCount) int { return cmp.Compare(b.Mismatches, a.Mismatches) }
	for _, p := range slices.SortedStableFunc(slices.Values(v.Patterns), mostFirst) {
		if p.Mismatches > 0 {
			words = append(words, doc.Unbroken(phrase.Grouped(p.Mismatches)+" in "+p.Pattern))
		}
	}
	return listed(words, v.patterns)
}

func retriesText(r *event.Retries) string {
	if r == nil || *r == (event.Retries{}) {
		return ""
	}
	return phrase.Joined(phrase.Counted(r.Recovered, "frame")+" recovered",
		phrase.Grouped(r.Failed)+" failed every time", phrase.Known("%d cut short by the end of the run", r.Unfinished))
}

func datagramCounts(d *event.Datagrams) string {
	if d == nil || d.Sent == 0 {
		return ""
	}
	count := func(n int64, what string) string { return doc.Unbroken(phrase.Grouped(n) + " " + what) }
	ifAny := func(n int64, what string) string {
		if n == 0 {
			return ""
		}
		return count(n, what)
	}
	return phrase.Joined(count(d.Sent, "sent"), count(d.Received, "received"), count(d.Damaged, "damaged"),
		ifAny(d.Lost, "lost ("+share(d.Lost, d.Sent)+")"),
		ifAny(d.Reordered, "reordered"), ifAny(d.Duplicates, "duplicated"))
}

// remarks are paragraphs on what is unusual in a result.
func (v result) remarks() []string {
	remarks := []string{v.checksumErrors().remark()}
	if r := v.Retries; r != nil && r.ContentDependent > 0 {
		remarks = append(remarks, "In "+phrase.Counted(r.ContentDependent, "frame")+
			" the damage came back at the same place on a retry, so it depends on content.")
	}
	if v.PayloadRepeats {
		remarks = append(remarks, "The payload repeats, so stale bytes that equal the right ones would pass unseen.")
	}
	return slices.DeleteFunc(append(remarks, v.Notes...), func(remark string) bool { return remark == "" })
}
