package say

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
)

// Factor is what a triage's overlay changes, in words that follow "depends on".
type Factor string

// The factors of the built-in overlays.
const (
	FactorConnections Factor = "the number of connections"
	FactorRate        Factor = "rate"
	FactorDirection   Factor = "direction"
	FactorPayload     Factor = "payload"
	FactorPorts       Factor = "source ports"
	FactorRoute       Factor = "route"
	FactorShape       Factor = "traffic shape"
	FactorWriteSize   Factor = "write size"
	FactorWriteMode   Factor = "write mode"
	FactorNagle       Factor = "Nagle's algorithm"
	FactorSegmentSize Factor = "segment size"
)

// Why a triage ended early.
const (
	BudgetSpent       = "--budget ran out"
	ReceiverLost      = "the receiver was lost"
	TriageInterrupted = "the triage was interrupted"
)

// Conclusion is what a triage showed about a fault that it reproduced.
type Conclusion struct {
	// Needs has a clause for each thing that the fault depends on.
	Needs    []string
	RuledOut []Factor
	// LowestRate is the least that reproduced, in bits per second.
	LowestRate float64
	// Tried, Slow and Inconclusive name overlays.
	Tried, Slow, Inconclusive []string
	FaultStopped              bool
	// Stopped says why the triage ended early, if it did.
	Stopped error
}

func (c Conclusion) String() string {
	clauses := slices.Clone(c.Needs)
	if len(c.Slow) > 0 {
		clauses = append(clauses, "the lower rate may be all that cleared "+english.WordSeries(c.Slow, "and"))
	}
	if len(clauses)+len(c.Inconclusive) == 0 && len(c.Tried) > 0 {
		clauses = append(clauses, "reproduces under every overlay tried")
	}
	var ruledOut []string
	for _, factor := range c.RuledOut {
		if factor == FactorRate {
			factor += Factor(" (down to " + phrase.Bitrate(c.LowestRate) + ")")
		}
		ruledOut = append(ruledOut, string(factor))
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

// NothingReproduced is the conclusion of a triage that saw no damage to its data.
func NothingReproduced(total *event.Summary, variations int, stopped error) string {
	text := "nothing reproduced in " + phrase.Size(total.BytesVerified) + " verified, with the given flags and " +
		phrase.Counted(variations, "provoking variation")
	if total.Mismatches > 0 {
		text = "only the control connection had damage, and no overlay changes it; on the data, " + text
	}
	if stopped != nil {
		text += "; " + stopped.Error()
	}
	return text
}

// The clauses for what a fault needs.
const (
	NeedsLargeWrites     = "needs large writes"
	NeedsLargeSegments   = "needs large segments"
	NeedsLongConnections = "needs long connections"
)

// NeedsConnections takes the most connections that cleared and the least that reproduced.
func NeedsConnections(clears, reproduces int) string {
	if reproduces > clears+1 {
		return fmt.Sprintf("needs more than %s (%d are enough)", phrase.Counted(clears, "connection"), reproduces)
	}
	return fmt.Sprintf("needs %d or more connections", reproduces)
}

// NeedsRate takes the highest rate that cleared and the lowest that reproduced.
func NeedsRate(clears, reproduces float64) string {
	return fmt.Sprintf("needs a rate above %s (%s is enough)", phrase.Bitrate(clears), phrase.Bitrate(reproduces))
}

// NeedsProvocation takes the flags without which the fault did not show.
func NeedsProvocation(flags string) string {
	return "the test as given does not show it, but " + flags + " does"
}

// GoesAwayWith is the clause for an overlay that has none of its own.
func GoesAwayWith(flags string) string { return "goes away with " + flags }

// OnlyInDirection takes the baseline's directions, where a run with another cleared.
func OnlyInDirection(directions []event.Direction) string {
	switch {
	case len(directions) > 1:
		return "goes away with -R in place of --bidir"
	case directions[0] == event.Reverse:
		return "happens only in the reverse direction, to the dialling side"
	default:
		return "happens only in the forward direction, from the dialling side"
	}
}

// SparesRandomData says too whether nearly all damage hit zero-heavy patterns.
func SparesRandomData(zeroHeavy bool) string {
	if zeroHeavy {
		return "depends on payload: it hits zero-heavy data and spares random data"
	}
	return "depends on payload: random data is spared"
}

// OnlySomeConnections is for a bad route that source ports were not shown to choose.
func OnlySomeConnections(damaged, connections int64) string {
	return fmt.Sprintf("happens only on some connections (%d of %d), which points to one bad route among several; "+
		"--cport was not shown to pin that route", damaged, connections)
}

// OnlySomePorts takes the damaged runs of each source port.
func OnlySomePorts(hits map[int]int) string {
	return "happens only on some source ports, such as " + worstPorts(hits)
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
