package run

import (
	"context"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/settings"
	"wireproof/run/result"
)

const (
	redialPause = 500 * time.Millisecond
	// maxGaps bounds a summary. Later gaps lengthen the last one listed.
	maxGaps = 10_000
)

// reconnection goes on with a run that lost something, as one client after another.
type reconnection struct {
	end End
	// first and latest are the clients that got going.
	first, latest *client
	began         time.Time
	totals        result.Totals
	gaps          []event.Gap
}

// reconnect returns the summary of the first client and all that follow it.
func reconnect(ctx context.Context, end End, first *client, summary *event.Summary) *event.Summary {
	r := &reconnection{end: end, first: first, latest: first, began: first.state.snapshot().began}
	r.totals.AddRun(summary)
	for r.latest.state.hasLost() && (first.Test.OnMismatch != settings.Abort || summary.Mismatches == 0) {
		now := r.latest.state.snapshot()
		gap := event.Gap{From: now.lastGood.UTC(), Reason: now.reasons()[0]}
		summary = r.redial(ctx, &gap)
		r.addGap(gap)
		if summary == nil {
			break
		}
		// The gaps have the later reasons.
		summary.Reasons = nil
		r.totals.AddRun(summary)
	}
	total := first.label(r.totals.Summary())
	if r.gaps != nil {
		total.Gaps, total.Seconds = r.gaps, time.Since(r.began).Seconds()
	}
	return total
}

// remaining is the rest of the test, if there is any.
func (r *reconnection) remaining() (rest settings.Test, more bool) {
	rest, sofar := r.first.Test, r.totals.Summary()
	rest.MaxDumps, more = max(0, rest.MaxDumps-int(sofar.Dumps)), true
	if rest.Bytes > 0 {
		rest.Bytes -= settings.Size(sofar.BytesSent)
		more = rest.Bytes > 0
	}
	if rest.Limit() > 0 {
		rest.Time -= settings.Duration(time.Since(r.began))
		more = more && rest.Time > 0
	}
	return rest, more
}

// redial returns the summary of the next client that gets going, or nil if the test ends first.
func (r *reconnection) redial(ctx context.Context, gap *event.Gap) *event.Summary {
	dialling, cancel := context.WithCancel(ctx)
	defer cancel()
	if limit := r.first.Test.Limit(); limit > 0 {
		defer time.AfterFunc(time.Until(r.began.Add(limit)), cancel).Stop()
	}
	open, end := r.latest.Open, r.end
	end.Events = r.asOneRun(gap)
	for cause, told := gap.Reason, ""; ; {
		if _, more := r.remaining(); !more || dialling.Err() != nil {
			return nil
		}
		if cause != told {
			r.first.events.Emit(&event.Notice{Message: Redialling(cause)})
		}
		select {
		case <-dialling.Done():
		case <-time.After(redialPause):
		}
		var more bool
		open.Test, more = r.remaining()
		if !more {
			return nil
		}
		open.Reconnects++
		summary, err := r.try(ctx, dialling, end, open)
		if err == nil {
			return summary
		}
		cause, told = err.Error(), cause
	}
}

func (r *reconnection) try(ctx, dialling context.Context, end End, open control.Open) (*event.Summary, error) {
	c, err := dial(dialling, end, r.first.job, open, r.latest.connector.numbered.Load())
	if err != nil {
		return nil, err
	}
	if limit := r.first.Test.Limit(); limit > 0 {
		// The dial has used up some of the time.
		defer time.AfterFunc(time.Until(r.began.Add(limit)), c.state.stop).Stop()
	}
	summary, err := c.test(ctx)
	if err == nil {
		r.latest = c
	}
	return summary, err
}

// asOneRun makes a later client's events part of the first one's run, and ends the gap when it starts.
func (r *reconnection) asOneRun(gap *event.Gap) event.Sink {
	return event.SinkFunc(func(e event.Event) {
		switch e := e.(type) {
		case *event.Start:
			gap.To = e.Time
			return
		case *event.Interval:
			e.Elapsed += gap.To.Sub(r.began).Seconds()
		}
		r.end.Events.Emit(e)
	})
}

func (r *reconnection) addGap(gap event.Gap) {
	if gap.To.IsZero() {
		gap.To = time.Now().UTC()
	}
	if len(r.gaps) < maxGaps {
		r.gaps = append(r.gaps, gap)
	} else {
		r.gaps[maxGaps-1].To = gap.To
	}
}

// Redialling is the notice of --reconnect.
func Redialling(cause string) string { return cause + "; dialling again" }
