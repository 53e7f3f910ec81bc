// Package ledger adds up events, from one run or from many hosts, into one
// report. It counts what both ends logged once, and keeps only a bounded part
// of what it is given.
package ledger

import (
	"hash/maphash"
	"slices"

	"github.com/cespare/xxhash/v2"

	"wireproof/internal/event"
	"wireproof/run/result"
)

const (
	// maxHeldRuns finished runs are kept in full, in case the other end's log follows. Older ones are
	// retired: they are added to the total, and only their verdict is remembered.
	maxHeldRuns = 1024
	// maxHeldMismatches bounds the IDs that are kept to recognise a mismatch logged twice. Past it, counts
	// come from intervals and summaries.
	maxHeldMismatches = 1 << 20
	maxTriages        = 20
)

// Ledger is an event.Sink that takes one event at a time.
type Ledger struct {
	runs map[string]*run
	// answer is that of the coordinator with the most damage.
	answer answer
	// events counts the events of runs.
	events int
	// retireAt is the number of held runs at which the oldest are retired.
	retireAt int
	// retired is keyed by the hash of a run's ID.
	retired map[uint64]outcome
	total   subtotal
	// children holds the retired runs of each mesh or triage, which count
	// only if their coordinator's summary never comes.
	children map[string]*subtotal
	// other holds what belongs to no run: errors, comparisons and other programs' logs.
	other subtotal

	planned        map[event.Node]bool
	seed           maphash.Seed
	heldMismatches int
	evidence       evidence
	triages        []*event.Triage
	locates        []*event.Locate
	recheck        *event.Recheck
	plan           *event.Plan
	retests        []Retest
	chart          chart
}

// New returns an empty ledger.
func New() *Ledger {
	return &Ledger{
		runs:     map[string]*run{},
		retireAt: 2 * maxHeldRuns,
		retired:  map[uint64]outcome{},
		children: map[string]*subtotal{},
		planned:  map[event.Node]bool{},
		seed:     maphash.MakeSeed(),
	}
}

// Emit implements event.Sink.
func (l *Ledger) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.Plan:
		l.addPlan(e)
	case *event.Start:
		if r := l.run(&e.Header, ""); r != nil {
			r.end(e.Role).addStart(e)
		}
	case *event.Interval:
		l.addInterval(e)
	case *event.Mismatch:
		l.addMismatch(e)
	case *event.Summary:
		l.addSummary(e)
	case *event.Triage:
		same := func(t *event.Triage) bool { return t.Run == e.Run && t.Time.Equal(e.Time) }
		if !slices.ContainsFunc(l.triages, same) && len(l.triages) < maxTriages {
			l.triages = append(l.triages, e)
		}
	case *event.Locate:
		same := func(o *event.Locate) bool { return o.Run == e.Run && o.Direction == e.Direction }
		if !slices.ContainsFunc(l.locates, same) && len(l.locates) < maxTriages {
			l.locates = append(l.locates, e)
		}
	case *event.Recheck:
		if l.recheck == nil || e.Time.After(l.recheck.Time) {
			l.recheck = e
		}
	case *event.Watch:
		l.answer = answer{suspects: e.Suspects, accounts: e.Accounts, mismatches: e.Mismatches, watched: true}
	case *event.Diff:
		l.addDiff(e)
	case *event.Error:
		l.Missing("a command could not run: " + e.Message)
	}
}

// Missing records why part of the log is lost. The verdict is then at
// best incomplete.
func (l *Ledger) Missing(reason string) { l.other.add(missing(reason)) }

// AddForeign counts what another program's log showed, and keeps the commands
// that would test its pairs.
func (l *Ledger) AddForeign(s *event.Summary, retests []Retest) {
	l.other.add(s)
	l.retests = append(l.retests, retests...)
}

func (l *Ledger) addPlan(plan *event.Plan) {
	l.plan = plan
	if plan.DryRun {
		return
	}
	for _, node := range plan.Nodes {
		l.planned[node] = true
	}
	l.Emit(&event.Start{Header: plan.Header, Role: event.Coordinator, Command: plan.Command})
}

func (l *Ledger) addInterval(interval *event.Interval) {
	r := l.run(&interval.Header, "")
	if r == nil {
		return
	}
	end := r.end(interval.Role)
	isNew := end.addInterval(interval)
	if isNew && r.charts(end) {
		l.chart.addInterval(interval, end.timeOf(interval))
	}
}

func (l *Ledger) addMismatch(m *event.Mismatch) {
	r := l.run(&m.Header, event.Corrupt)
	if r == nil {
		return
	}
	hash := maphash.Comparable(l.seed, m.ID())
	if _, again := r.mismatches[hash]; again {
		return
	}
	pair := l.pairOf(m)
	l.evidence.keep(m, pair.Ends())
	if l.heldMismatches >= maxHeldMismatches && len(r.mismatches) > 0 {
		return
	}
	l.heldMismatches++
	r.addMismatch(m, hash, pair)
	l.chart.addMismatch(m)
}

func (l *Ledger) addSummary(s *event.Summary) {
	if s.Role == event.Coordinator && s.Mismatches > l.answer.mismatches {
		l.answer = answer{run: s.Run, suspects: s.Suspects, accounts: s.Accounts, mismatches: s.Mismatches}
	}
	r := l.run(&s.Header, verdictOf(s))
	if r == nil {
		return
	}
	r.end(s.Role).addSummary(s)
	switch {
	case s.Run == "": // nothing ties it to another end
		l.retire(r)
		delete(l.retired, xxhash.Sum64String(""))
	case len(s.Pairs) >= result.ManyPairs: // a large mesh, which has no other end to wait for
		l.retire(r)
	}
}

// addDiff keeps the verdict of a comparison, which is no run.
func (l *Ledger) addDiff(d *event.Diff) {
	switch {
	case d.Mismatch != nil:
		m := *d.Mismatch
		m.Diagnosis = d.Diagnosis
		l.addMismatch(&m)
	case d.Verdict() == event.Corrupt:
		note := "A comparison shows damage."
		if len(d.Findings) > 0 {
			note = "A comparison shows that " + d.Headline() + "."
		}
		l.other.add(&event.Summary{Verdict: event.Corrupt, Notes: []string{note}})
	case d.Undecided != "":
		note := "A comparison is undecided: " + d.Undecided + "."
		l.other.add(&event.Summary{Verdict: event.Incomplete, Notes: []string{note}})
	}
}
