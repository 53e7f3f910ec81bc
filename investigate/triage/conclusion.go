package triage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/printable"
	"wireproof/internal/settings"
)

// findings holds what the search has shown, and draws the conclusion from it.
// It runs no test.
type findings struct {
	base *baseline
	// trials are the overlays, and steps the runs that bisect.
	trials, steps []*trial
	rates         bracket[settings.Rate]
	connections   bracket[int]
	bodies        bracket[settings.Size]
	notes         []string
}

// conclude makes the triage event. stopped says why the search ended early, if it did.
func (f *findings) conclude(c Config, line string, stopped error) *event.Triage {
	b, total := f.base, f.base.total.Summary()
	e := &event.Triage{
		Overlays: f.rows(f.trials), Steps: f.rows(f.steps), Reproduce: line,
		Baseline: &event.Baseline{
			Flags: b.test.FlagsSince(b.test.Usual()), BytesVerified: total.BytesVerified, Seconds: total.Seconds,
			Mismatches: total.Mismatches, BytesToClear: int64(min(b.need().bytes, 1<<62)),
		},
	}
	needs := f.addNeeds(e)
	e.Conclusion = conclusion{
		Needs: needs, RuledOut: f.ruledOut(e.Needs), LowestRate: float64(roundedRate(float64(f.rates.reproduces))),
		Tried:        f.names(func(*trial) bool { return true }),
		Slow:         f.names(func(t *trial) bool { return t.slow }),
		Inconclusive: f.names(func(t *trial) bool { return t.outcome == event.Inconclusive }),
		FaultStopped: b.paused, Stopped: stopped,
	}.String()
	e.Notes = append([]string{baselineNote(e.Baseline, float64(roundedRate(float64(b.rate))))}, f.notes...)
	if f.suspectsPorts() && !slices.Contains(e.Needs, string(FactorPorts)) {
		e.Notes = append(e.Notes, portsUnproved(b.ports, b.test.Connections()))
	}
	if why := f.whyOffloads(); why != "" {
		e.Notes = append(e.Notes, c.offloadNotes(why, total.Hosts)...)
	}
	return e
}

func (f *findings) rows(trials []*trial) []event.Overlay {
	rows := []event.Overlay{}
	for _, t := range trials {
		total := t.total.Summary()
		if t.unchanged {
			total = f.base.total.Summary()
		}
		if t.outcome != event.Reproduces {
			total.Mismatches = 0 // any were on the control connection
		}
		rows = append(rows, event.Overlay{
			Name: t.name, Plugin: t.group, Flags: t.flags, Outcome: t.outcome, Reason: t.reason,
			BytesVerified: total.BytesVerified, Mismatches: total.Mismatches,
		})
	}
	return rows
}

// addNeeds fills in what the fault needs and what avoids it, and returns a
// clause for each.
func (f *findings) addNeeds(e *event.Triage) (clauses []string) {
	need := func(factor factor, clause, avoid string) {
		e.Needs, e.Avoid = appendNew(e.Needs, string(factor)), appendNew(e.Avoid, avoid)
		clauses = appendNew(clauses, clause)
	}
	switch route := f.base.route; f.routeSpread() {
	case someConnections:
		need(FactorRoute, onlySomeConnections(route.damaged, route.connections), "")
	case somePorts:
		need(FactorPorts, onlySomePorts(f.base), "")
	}
	if c := f.connections; f.needsConnections() {
		e.MinConnections = c.reproduces
		need(factorConnections, connectionsClause(c.clears, c.reproduces), fmt.Sprint("-P ", c.clears))
	}
	if r := f.rates; r.clears > 0 {
		e.MinBitrate = int64(r.reproduces)
		enough := roundedRate(float64(r.reproduces))
		need(factorRate, rateClause(float64(r.clears), float64(enough)), "-b "+r.clears.String())
	}
	if b := f.bodies; b.clears > 0 {
		need(factorBodySize, bodiesClause(int64(b.clears), int64(b.reproduces)), "--max-body "+b.clears.String())
	}
	for _, t := range f.trials {
		bisected := t.factor == factorRate || t.factor == factorConnections && f.needsConnections() ||
			t.factor == factorBodySize && f.bodies.clears > 0
		if !t.shows(event.Clears) || bisected {
			continue
		}
		test := t.test
		if t.anyPorts || t.factor != FactorPorts && test.Parallel != f.base.test.Parallel {
			test.ClientPort = f.base.test.ClientPort
		}
		flags := test.FlagsSince(f.base.test)
		clause := "goes away with " + flags
		if t.cleared != nil {
			clause = t.cleared(f.base)
		}
		if test.With(f.base.test, "reverse", "bidir") == f.base.test {
			flags = "" // no application can turn its data round
		}
		need(t.factor, clause, flags)
	}
	return clauses
}

// ruledOut lists the factors for which every overlay reproduced the fault.
func (f *findings) ruledOut(needs []string) (factors []factor) {
	for _, t := range f.trials {
		open := slices.ContainsFunc(f.trials, func(other *trial) bool {
			return other.factor == t.factor && !other.unchanged && !other.partial && !other.shows(event.Reproduces)
		})
		// If some share of all ports is bad, other ports reproduce the fault too, and that rules nothing out.
		open = open || t.factor == FactorPorts && f.base.route.spread != everyConnection
		if !t.unchanged && !t.partial && !open && !slices.Contains(needs, string(t.factor)) {
			factors = appendNew(factors, t.factor)
		}
	}
	return factors
}

// whyOffloads says why the hosts' offloads are suspect, if they are. Damage that
// keeps to one route is that route's doing, whatever its size or checksum.
func (f *findings) whyOffloads() string {
	if f.base.route.found() || f.suspectsPorts() || f.clearedBy(FactorPorts) {
		return ""
	}
	for _, t := range f.trials {
		if t.shows(event.Clears) && (t.factor == factorWriteSize || t.factor == factorSegmentSize) {
			return t.name + " clears the fault"
		}
	}
	switch {
	case f.base.route.spread != everyConnection:
		return ""
	case f.base.mostly(event.ClueSegment):
		return "the damage fits the size of a segment"
	case strings.Contains(f.base.total.Summary().Via, "://"):
		return "" // an HTTP proxy or a TLS terminator writes new checksums
	case f.base.mostly(event.ClueChecksumChanged):
		return "TCP's checksum should have caught this damage"
	default:
		return ""
	}
}

// trialNamed returns nil for an overlay that did not run.
func (f *findings) trialNamed(name string) *trial {
	if i := slices.IndexFunc(f.trials, func(t *trial) bool { return t.name == name && !t.unchanged }); i >= 0 {
		return f.trials[i]
	}
	return nil
}

// names lists the matching overlays, except those that change nothing.
func (f *findings) names(match func(*trial) bool) (names []string) {
	for _, t := range f.trials {
		if !t.unchanged && match(t) {
			names = append(names, t.name)
		}
	}
	return names
}

func (f *findings) clearedBy(factor factor) bool {
	return slices.ContainsFunc(f.trials, func(t *trial) bool { return t.factor == factor && t.shows(event.Clears) })
}

func (f *findings) needsConnections() bool { return f.trialNamed(singleConnection).shows(event.Clears) }

func (f *findings) suspectsPorts() bool {
	return f.base.suspectsPorts() && f.routeSpread() != someConnections &&
		!f.trialNamed(sparedPort).shows(event.Reproduces)
}

// appendNew leaves out an item that is empty, or in the list already.
func appendNew[T ~string](list []T, item T) []T {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// baselineNote says what the overlays were compared with.
func baselineNote(b *event.Baseline, rate float64) string {
	return fmt.Sprintf("The baseline (%s) had %s, at up to %s. To clear, an overlay needs %s without damage.",
		b.Flags, damageFrequency(b.Mismatches, b.BytesVerified), phrase.Bitrate(rate), phrase.Size(b.BytesToClear))
}

// portsUnproved names source ports that look guilty, but were not proved so. Hits counts damaged runs by port.
func portsUnproved(hits map[int]int, connections int) string {
	return fmt.Sprintf("The damage kept to %d of %d connections, such as those from source ports %s. "+
		"No overlay proved that the ports are why.", len(hits), connections, worstPorts(hits))
}

// offloadNotes gives each host's ethtool line, after a line break.
func (c Config) offloadNotes(why string, hosts []event.Host) (notes []string) {
	for _, host := range hosts {
		var commands []string
		for _, link := range append([]event.Interface{{Name: host.Interface, Offloads: host.Offloads}}, host.Lower...) {
			var off []string
			for _, offload := range link.Offloads {
				if offload.On {
					off = append(off, offload.Name, "off")
				}
			}
			if len(off) > 0 && link.Name != "" {
				commands = append(commands, printable.Command(append([]string{"ethtool", "-K", link.Name}, off...)...))
			}
		}
		how, line := "try this as root on", strings.Join(commands, "; ")
		if c.AsRoot != nil {
			if fromHere := c.AsRoot(host.Node.Name, commands); fromHere != "" {
				how, line = "run this here to turn them off on", fromHere
			}
		}
		note := fmt.Sprintf("Offloads are suspect, as %s. Triage changes no host setting: %s %s, and test again.\n%s",
			why, how, cmp.Or(host.Node.Name, host.Node.Address), line)
		if len(commands) > 0 && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

// conclusion is what a triage showed about a fault that it reproduced.
type conclusion struct {
	// Needs has a clause for each thing that the fault depends on.
	Needs    []string
	RuledOut []factor
	// LowestRate is the least that reproduced, in bits per second.
	LowestRate float64
	// Tried, Slow and Inconclusive name overlays.
	Tried, Slow, Inconclusive []string
	FaultStopped              bool
	// Stopped says why the triage ended early, if it did.
	Stopped error
}

func (c conclusion) String() string {
	clauses := slices.Clone(c.Needs)
	if len(c.Slow) > 0 {
		clauses = append(clauses, "the lower rate may be all that cleared "+english.WordSeries(c.Slow, "and"))
	}
	if len(clauses)+len(c.Inconclusive) == 0 && len(c.Tried) > 0 {
		clauses = append(clauses, "reproduces under every overlay tried")
	}
	var ruledOut []string
	for _, f := range c.RuledOut {
		words := string(f)
		if f == factorRate {
			words += " (down to " + phrase.Bitrate(c.LowestRate) + ")"
		}
		ruledOut = append(ruledOut, words)
	}
	if len(ruledOut) > 0 {
		clauses = append(clauses, "does not depend on "+english.WordSeries(ruledOut, "or"))
	}
	if len(c.Inconclusive) > 1 && len(c.Inconclusive) == len(c.Tried) {
		clauses = append(clauses, "every overlay is inconclusive")
	} else if len(c.Inconclusive) > 0 {
		clauses = append(clauses, "inconclusive for "+english.WordSeries(c.Inconclusive, "and"))
	}
	if c.FaultStopped {
		clauses = append(clauses, "the fault stopped showing during the triage")
	}
	if c.Stopped != nil {
		clauses = append(clauses, c.Stopped.Error())
	}
	if len(clauses) == 0 {
		return "the fault reproduces, and no overlay applied to it"
	}
	return strings.Join(clauses, "; ")
}

// connectionsClause takes the most connections that cleared and the least that reproduced.
func connectionsClause(clears, reproduces int) string {
	if reproduces > clears+1 {
		return fmt.Sprintf("needs more than %s (%d are enough)", phrase.Counted(clears, "connection"), reproduces)
	}
	return fmt.Sprintf("needs %d or more connections", reproduces)
}

// rateClause takes the highest rate that cleared and the lowest that reproduced.
func rateClause(clears, reproduces float64) string {
	return fmt.Sprintf("needs a rate above %s (%s is enough)", phrase.Bitrate(clears), phrase.Bitrate(reproduces))
}

// bodiesClause takes the largest --max-body that cleared and the least that reproduced.
func bodiesClause(clears, reproduces int64) string {
	return fmt.Sprintf("needs bodies over %s (%s is enough)", phrase.Size(clears), phrase.Size(reproduces))
}

// onlySomeConnections is for a bad route that source ports were not shown to choose.
func onlySomeConnections(damaged, connections int64) string {
	return fmt.Sprintf("happens only on some connections (%d of %d), which points to one bad route among several; "+
		"--cport was not shown to pin that route", damaged, connections)
}

func worstPorts(hits map[int]int) string {
	const most = 4
	ports := slices.Sorted(maps.Keys(hits))
	slices.SortStableFunc(ports, func(a, b int) int { return hits[b] - hits[a] })
	var words []string
	for _, port := range slices.Sorted(slices.Values(ports[:min(most, len(ports))])) {
		words = append(words, strconv.Itoa(port))
	}
	return english.WordSeries(words, "and")
}
