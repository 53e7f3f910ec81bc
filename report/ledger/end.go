package ledger

import (
	"slices"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
)

// cutOff is the reason for a pair whose run has no summary.
const cutOff = "the log ends before the run's summary"

// end is what one end of a run logged. When a run reconnects, its listener logs
// a start and a summary for each time that it was connected.
type end struct {
	// closed adds up the summaries, and open the events that no summary covers.
	closed, open subtotal
	summaryTimes []time.Time
	openSince    time.Time
	// intervals is the time whose intervals are counted.
	intervals period
	// origin is when the intervals' Elapsed was zero.
	origin time.Time
}

func (e *end) running() bool   { return e.open.Sum().Verdict != "" }
func (e *end) finished() bool  { return len(e.summaryTimes) > 0 && !e.running() }
func (e *end) verified() int64 { return e.closed.Sum().BytesVerified + e.open.Sum().BytesVerified }

// addProgress counts an event that comes before a summary, unless a summary already covers its time.
func (e *end) addProgress(progress *event.Summary) {
	if len(e.summaryTimes) > 0 && (e.closed.role != event.Listener || !progress.Time.After(e.closed.last)) {
		return
	}
	if !e.running() {
		e.openSince = progress.Time
	} else if progress.Role == event.Listener && progress.Time.Before(e.openSince) {
		return // from before a reconnect, in a file given later
	}
	e.open.add(progress)
}

func (e *end) addStart(start *event.Start) {
	begin := event.Summary{Header: start.Header, Role: start.Role, Verdict: event.Incomplete, Command: start.Command}
	for _, direction := range start.Directions {
		pair := event.Pair{Direction: direction, Verdict: event.Incomplete, Reason: cutOff}
		pair.Sender, pair.Receiver = event.Orient(direction, start.Dialer, start.Listener)
		begin.Pairs = append(begin.Pairs, pair)
	}
	e.addProgress(&begin)
}

// addInterval says whether the interval was new.
func (e *end) addInterval(interval *event.Interval) bool {
	if e.intervals.holds(interval.Time) {
		return false
	}
	e.intervals.cover(interval.Time, interval.Time)
	progress := event.Summary{
		Header: interval.Header, Role: interval.Role, Verdict: unfinishedVerdict(interval.Mismatches),
		BytesVerified: interval.BytesVerified, Seconds: interval.Seconds, Mismatches: interval.Mismatches,
		Pairs: slices.Clone(interval.Pairs),
	}
	for i := range progress.Pairs {
		pair := &progress.Pairs[i]
		pair.Verdict, pair.Reason = unfinishedVerdict(pair.Mismatches), cutOff
		progress.Discarded += pair.Discarded
	}
	e.addProgress(&progress)
	return true
}

// timeOf is when an interval ended, worked out from its Elapsed. Its own timestamp is a little late,
// which would leave gaps in the chart.
func (e *end) timeOf(interval *event.Interval) time.Time {
	if interval.Elapsed <= 0 || interval.Elapsed > maxInterval.Seconds() {
		return interval.Time
	}
	elapsed := time.Duration(interval.Elapsed * float64(time.Second))
	if interval.Time.Sub(e.origin.Add(elapsed)).Abs() > time.Second {
		e.origin = interval.Time.Add(-elapsed)
	}
	return e.origin.Add(elapsed)
}

func unfinishedVerdict(mismatches int64) event.Verdict {
	if mismatches > 0 {
		return event.Corrupt
	}
	return event.Incomplete
}

func (e *end) addSummary(s *event.Summary) {
	checked := *s
	checked.Verdict = verdictOf(s)
	if checked.Verdict != s.Verdict && len(s.Pairs) == 1 {
		checked.Pairs = slices.Clone(s.Pairs)
		checked.Pairs[0].Verdict = checked.Verdict
	}
	if s.Role != event.Coordinator && blame.HasFlows(s) {
		checked.Pairs = slices.Clone(checked.Pairs)
		for i := range checked.Pairs {
			checked.Pairs[i].From, checked.Pairs[i].To = s.Time.UnixMilli()-int64(1000*s.Seconds), s.Time.UnixMilli()
		}
	}
	if len(e.summaryTimes) > 0 && (s.Role != event.Listener || slices.ContainsFunc(e.summaryTimes, s.Time.Equal)) {
		var again subtotal
		again.add(&checked)
		e.closed.reconcile(&again)
		return
	}
	e.summaryTimes = append(e.summaryTimes, s.Time)
	e.closed.add(&checked)
	if s.Role != event.Listener || !e.openSince.After(s.Time) {
		e.open = subtotal{}
	}
}

// verdictOf believes a summary's verdict only where its counts agree.
func verdictOf(s *event.Summary) event.Verdict {
	switch {
	case s.Verdict == event.Corrupt || s.Mismatches > 0:
		return event.Corrupt
	case s.Verdict == event.Intact && s.BytesVerified > 0:
		return event.Intact
	default:
		return event.Incomplete
	}
}
