package triage

import (
	"fmt"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/report/say"
)

// findings holds what the search has shown, and draws the conclusion from it.
// It runs no test.
type findings struct {
	base *baseline
	// trials are the overlays, and steps the runs that bisect.
	trials, steps []*trial
	rates         bracket[settings.Rate]
	connections   bracket[int]
	notes         []string
}

// conclude makes the triage event. stopped says why the search ended early, if it did.
func (f *findings) conclude(line string, stopped error) *event.Triage {
	b, total := f.base, f.base.total.Summary()
	e := &event.Triage{
		Overlays: f.rows(f.trials), Steps: f.rows(f.steps), Reproduce: line,
		Baseline: &event.Baseline{
			Flags: b.test.FlagsSince(settings.Default()), BytesVerified: total.BytesVerified, Seconds: total.Seconds,
			Mismatches: total.Mismatches, BytesToClear: int64(min(b.need().bytes, 1<<62)),
		},
	}
	needs := f.addNeeds(e)
	e.Conclusion = say.Conclusion{
		Needs: needs, RuledOut: f.ruledOut(e.Needs), LowestRate: float64(roundedRate(float64(f.rates.reproduces))),
		Tried:        f.names(func(*trial) bool { return true }),
		Slow:         f.names(func(t *trial) bool { return t.slow }),
		Inconclusive: f.names(func(t *trial) bool { return t.outcome == event.Inconclusive }),
		FaultStopped: b.paused, Stopped: stopped,
	}.String()
	e.Notes = append([]string{say.BaselineNote(e.Baseline, float64(roundedRate(float64(b.rate))))}, f.notes...)
	if f.suspectsPorts() && !slices.Contains(e.Needs, string(say.FactorPorts)) {
		e.Notes = append(e.Notes, say.PortsUnproved(b.ports, b.test.Connections()))
	}
	if why := f.whyOffloads(); why != "" {
		e.Notes = append(e.Notes, say.OffloadNotes(why, total.Hosts)...)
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
	need := func(factor say.Factor, clause, avoid string) {
		e.Needs, e.Avoid = appendNew(e.Needs, string(factor)), appendNew(e.Avoid, avoid)
		clauses = appendNew(clauses, clause)
	}
	switch route := f.base.route; f.routeSpread() {
	case someConnections:
		need(say.FactorRoute, say.OnlySomeConnections(route.damaged, route.connections), "")
	case somePorts:
		need(say.FactorPorts, onlySomePorts(f.base), "")
	}
	if c := f.connections; f.needsConnections() {
		e.MinConnections = c.reproduces
		need(say.FactorConnections, say.NeedsConnections(c.clears, c.reproduces), fmt.Sprint("-P ", c.clears))
	}
	if r := f.rates; r.clears > 0 {
		e.MinBitrate = int64(r.reproduces)
		enough := roundedRate(float64(r.reproduces))
		need(say.FactorRate, say.NeedsRate(float64(r.clears), float64(enough)), "-b "+r.clears.String())
	}
	for _, t := range f.trials {
		bisected := t.factor == say.FactorRate || t.factor == say.FactorConnections && f.needsConnections()
		if !t.shows(event.Clears) || bisected {
			continue
		}
		test := t.test
		if t.anyPorts || t.factor != say.FactorPorts && test.Parallel != f.base.test.Parallel {
			test.ClientPort = f.base.test.ClientPort
		}
		flags := test.FlagsSince(f.base.test)
		if t.cleared != nil {
			need(t.factor, t.cleared(f.base), flags)
		} else {
			need(t.factor, say.GoesAwayWith(flags), flags)
		}
	}
	return clauses
}

// ruledOut lists the factors for which every overlay reproduced the fault.
func (f *findings) ruledOut(needs []string) (factors []say.Factor) {
	for _, t := range f.trials {
		open := slices.ContainsFunc(f.trials, func(other *trial) bool {
			return other.factor == t.factor && !other.unchanged && !other.partial && !other.shows(event.Reproduces)
		})
		// If some share of all ports is bad, other ports reproduce the fault too, and that rules nothing out.
		open = open || t.factor == say.FactorPorts && f.base.route.spread != everyConnection
		if !t.unchanged && !t.partial && !open && !slices.Contains(needs, string(t.factor)) {
			factors = appendNew(factors, t.factor)
		}
	}
	return factors
}

// whyOffloads says why the hosts' offloads are suspect, if they are. Damage that
// keeps to one route is that route's doing, whatever its size or checksum.
func (f *findings) whyOffloads() string {
	if f.base.route.found() || f.suspectsPorts() || f.clearedBy(say.FactorPorts) {
		return ""
	}
	for _, t := range f.trials {
		if t.shows(event.Clears) && (t.factor == say.FactorWriteSize || t.factor == say.FactorSegmentSize) {
			return say.ClearsFault(t.name)
		}
	}
	switch {
	case f.base.route.spread != everyConnection:
		return ""
	case f.base.mostly(event.ClueSegment):
		return say.DamageFitsSegment
	case strings.Contains(f.base.total.Summary().Via, "://"):
		return "" // an HTTP proxy or a TLS terminator writes new checksums
	case f.base.mostly(event.ClueChecksumChanged):
		return say.ChecksumMissedDamage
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

func (f *findings) clearedBy(factor say.Factor) bool {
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
