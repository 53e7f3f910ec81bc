package triage

import (
	"fmt"
	"slices"
	"strings"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
)

func (t *triage) conclude() *event.Triage {
	b := t.base
	result := &event.Triage{
		Overlays: []event.Overlay{}, Steps: t.steps, Reproduce: t.shortestLine(),
		Baseline: &event.Baseline{
			Flags: flagsSince(b.test, settings.Default()), BytesVerified: b.total.BytesVerified, Seconds: b.total.Seconds,
			Mismatches: b.total.Mismatches, BytesToClear: int64(min(b.need().bytes, 1<<62)),
		},
	}
	for _, tr := range t.trials {
		if tr.idle {
			tr.row.BytesVerified, tr.row.Mismatches = b.total.BytesVerified, b.total.Mismatches
		}
		result.Overlays = append(result.Overlays, tr.row)
	}
	clauses := t.describeNeeds(result)
	result.Conclusion = strings.Join(append(clauses, t.describeRest(result.Needs)...), "; ")
	measure := fmt.Sprintf("The baseline (%s) had %s, at up to %s. To clear, an overlay needs %s without damage.",
		result.Baseline.Flags, b.frequency(), bitrate(b.rate), phrase.Size(int64(b.need().bytes)))
	if few := t.suspectPorts(); few != nil && !slices.Contains(result.Needs, string(Ports)) {
		t.note("The damage kept to %d of %d connections, such as those from source ports %s. No overlay proved that the ports are why.",
			len(few), b.test.Lanes(), listedPorts(b.ports))
	}
	result.Notes = slices.Concat([]string{measure}, t.notes, t.offloadNotes())
	return result
}

// describeNeeds fills in what the fault needs and what avoids it, and returns
// a clause for each.
func (t *triage) describeNeeds(result *event.Triage) (clauses []string) {
	need := func(factor Factor, clause, avoid string) {
		result.Needs, result.Avoid = appendNew(result.Needs, string(factor)), appendNew(result.Avoid, avoid)
		clauses = appendNew(clauses, clause)
	}
	if c := t.connections; t.needsConnections() {
		clause := fmt.Sprintf("needs %d or more connections", c.reproduces)
		if c.reproduces > c.clears+1 {
			clause = fmt.Sprintf("needs more than %s (%d are enough)", phrase.Counted(c.clears, "connection"), c.reproduces)
		}
		result.MinConnections = c.reproduces
		need(Connections, clause, fmt.Sprint("-P ", c.clears))
	}
	if r := t.rates; r.clears > 0 {
		result.MinBitrate = int64(r.reproduces)
		need(Rate, fmt.Sprintf("needs a rate above %s (%s is enough)", bitrate(r.clears), bitrate(r.reproduces)), "-b "+r.clears.String())
	}
	for _, tr := range t.trials {
		if !tr.shows(event.Clears) || tr.Factor == Rate || tr.Factor == Connections && t.needsConnections() {
			continue
		}
		test := tr.Test
		if tr.Factor != Ports && test.Parallel != t.base.test.Parallel {
			test.ClientPort = t.base.test.ClientPort
		}
		flags := flagsSince(test, t.base.test)
		if tr.Cleared == "" {
			tr.Cleared = "goes away with " + flags
		}
		need(tr.Factor, tr.Cleared, flags)
	}
	return clauses
}

func (t *triage) needsConnections() bool { return t.trialNamed(singleConnection).shows(event.Clears) }

// describeRest covers the factors that the fault was not shown to need.
func (t *triage) describeRest(needs []string) (clauses []string) {
	tried := t.namesOf(func(*trial) bool { return true })
	slow := t.namesOf(func(tr *trial) bool { return tr.slow })
	open := t.namesOf(func(tr *trial) bool { return tr.row.Outcome == event.Inconclusive })
	if len(slow) > 0 {
		clauses = append(clauses, "the lower rate may be all that cleared "+listed(slow, "and"))
	}
	if len(needs) == 0 && len(slow)+len(open) == 0 && len(tried) > 0 {
		clauses = append(clauses, "reproduces under every overlay tried")
	}
	if free := t.freeFactors(needs); len(free) > 0 {
		clauses = append(clauses, "does not depend on "+listed(free, "or"))
	}
	if len(open) > 1 && len(open) == len(tried) {
		clauses = append(clauses, "every overlay is inconclusive")
	} else if len(open) > 0 {
		clauses = append(clauses, "inconclusive for "+listed(open, "and"))
	}
	if t.base.gone {
		clauses = append(clauses, "the fault stopped showing during the triage")
	}
	if err := t.stopped(); err != nil {
		clauses = append(clauses, err.Error())
	}
	if len(needs)+len(clauses) == 0 {
		return []string{"the fault reproduces, and no overlay applied to it"}
	}
	return clauses
}

// namesOf lists the matching overlays, but for those that change nothing.
func (t *triage) namesOf(match func(*trial) bool) (names []string) {
	for _, tr := range t.trials {
		if !tr.idle && match(tr) {
			names = append(names, tr.Name)
		}
	}
	return names
}

func (t *triage) freeFactors(needs []string) (free []string) {
	for _, tr := range t.trials {
		if factor := string(tr.Factor); t.rulesOut(tr.Factor) && !slices.Contains(needs, factor) {
			if tr.Factor == Rate {
				factor += " (down to " + bitrate(t.rates.reproduces) + ")"
			}
			free = appendNew(free, factor)
		}
	}
	return free
}

// rulesOut says that the fault came back however a factor was changed.
func (t *triage) rulesOut(factor Factor) (out bool) {
	for _, tr := range t.trials {
		if tr.Factor != factor || tr.idle {
			continue
		}
		if !tr.shows(event.Reproduces) && !tr.Narrows {
			return false
		}
		out = out || !tr.Narrows
	}
	return out
}
