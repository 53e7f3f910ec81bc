package run

import (
	"context"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/run/core"
	"wireproof/run/result"
)

// reconnection goes on with a run that lost something, as one client after another.
type reconnection struct {
	end End
	// first and latest are the clients that got going.
	first, latest *client
	began         time.Time
	totals        result.Totals
	gaps          core.Gaps
}

// reconnect returns the summary of the first client and all that follow it.
func reconnect(ctx context.Context, end End, first *client, summary *event.Summary) *event.Summary {
	r := &reconnection{end: end, first: first, latest: first, began: first.Snapshot().Began}
	r.totals.AddRun(summary)
	for r.latest.HasLost() && (first.Test.OnMismatch != settings.Abort || summary.Mismatches == 0) {
		now := r.latest.Snapshot()
		r.gaps.Begin(now.LastGood, now.Reasons()[0], first)
		if summary = r.redial(ctx); summary == nil {
			break
		}
		// The gaps have the later reasons.
		summary.Reasons = nil
		r.totals.AddRun(summary)
	}
	total := first.Label(r.totals.Summary())
	if total.Gaps = r.gaps.List(); total.Gaps != nil {
		total.Seconds = time.Since(r.began).Seconds()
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
func (r *reconnection) redial(ctx context.Context) *event.Summary {
	dialling, cancel := context.WithCancel(ctx)
	defer cancel()
	defer r.atLimit(cancel)()
	spec, end := r.latest.Spec, r.end
	end.Events = r.asOneRun()
	for _, more := r.remaining(); more; {
		select {
		case <-dialling.Done():
		case <-time.After(core.RedialPause):
		}
		if spec.Test, more = r.remaining(); !more || dialling.Err() != nil {
			break
		}
		spec.Reconnects++
		c, err := dial(dialling, end, r.first.job, spec)
		if err == nil {
			var summary *event.Summary
			if summary, err = r.test(ctx, c); err == nil {
				return summary
			}
		}
		r.gaps.Begin(time.Now(), err.Error(), r.first)
	}
	return nil
}

// atLimit has stop called when the whole test's time is up, unless the result is called first.
func (r *reconnection) atLimit(stop func()) (cancel func() bool) {
	if limit := r.first.Test.Limit(); limit > 0 {
		return time.AfterFunc(time.Until(r.began.Add(limit)), stop).Stop
	}
	return func() bool { return false }
}

func (r *reconnection) test(ctx context.Context, c *client) (*event.Summary, error) {
	c.NumberAfter(r.latest.Ledger)
	// The dial has used up some of the time.
	defer r.atLimit(c.Stop)()
	summary, err := c.test(ctx)
	if err == nil {
		r.latest = c
	}
	return summary, err
}

// asOneRun makes a later client's events part of the first one's run, and ends the gap when it starts.
func (r *reconnection) asOneRun() event.Sink {
	var resumed time.Duration
	return event.SinkFunc(func(e event.Event) {
		switch e := e.(type) {
		case *event.Start:
			resumed = time.Since(r.began)
			r.gaps.End()
			return
		case *event.Interval:
			e.Elapsed += resumed.Seconds()
		}
		r.end.Events.Emit(e)
	})
}
