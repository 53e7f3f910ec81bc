package diffrun

import (
	"errors"

	"wireproof/internal/event"
	"wireproof/internal/eventlog"
	"wireproof/report/diffview"
	"wireproof/report/ledger"
)

// verdict adds up the comparisons, and the runs whose events came with them.
type verdict struct {
	compared event.Verdict
	runs     *ledger.Ledger
	// anyEvent says that the input had events, and anyRun that some were of a run.
	anyEvent, anyRun bool
	// worst and latest are verdicts that summaries gave.
	worst, latest event.Verdict
	// torn is the first line whose event could not be read.
	torn      *event.Input
	lastError string
	seen      map[event.MismatchID]bool
}

func newVerdict() *verdict {
	return &verdict{runs: ledger.New(), seen: map[event.MismatchID]bool{}}
}

// firstSight records m, and says that it is new: both ends log each mismatch.
func (v *verdict) firstSight(m *event.Mismatch) bool {
	seen := v.seen[m.ID()]
	v.seen[m.ID()] = true
	return !seen
}

func (v *verdict) add(e event.Event) {
	switch e := e.(type) {
	case *event.Diff, *event.Groups, *event.Mismatch:
		return // each is a comparison
	case *event.Error:
		v.lastError = e.Message
		return
	case *event.Summary:
		v.worst, v.anyRun = v.worst.Worse(e.Verdict), true
		if e.Parent == "" {
			v.latest = e.Verdict
		}
	case *event.Start, *event.Interval, *event.Plan:
		v.anyRun = true
	}
	v.anyEvent = true
	v.runs.Emit(e)
}

// close returns the verdict. A command that could not run is an error, unless something worse happened.
func (v *verdict) close() (overall event.Verdict, err error) {
	overall = v.compared
	if v.anyRun || v.anyEvent && v.lastError == "" && overall == "" {
		overall = overall.Worse(v.runs.Close().Verdict)
	}
	if v.lastError != "" && overall.Worse(event.Intact) == event.Intact {
		err = errors.New("the input reports an error: " + v.lastError)
	}
	return overall, err
}

// reason explains a verdict that the report's last lines would not lead a reader to expect. Otherwise it is empty.
func (v *verdict) reason(overall event.Verdict) string {
	switch {
	case overall == event.Incomplete && v.torn != nil:
		return eventlog.EventTorn(v.torn.Line, v.torn.Name)
	case overall == event.Incomplete && v.worst != event.Incomplete && v.compared != event.Incomplete:
		return diffview.CutOffText
	case v.latest != "" && v.latest != overall:
		return diffview.WorstText
	}
	return ""
}
