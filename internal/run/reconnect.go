package run

import (
	"context"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
)

const (
	redialPause = 500 * time.Millisecond
	// maxGaps bounds a summary. Later gaps lengthen the last one listed.
	maxGaps = 10_000
)

// reconnect goes on, leg after leg, with a run whose first leg lost something.
// It adds what the later legs find to total.
func (d *dialler) reconnect(ctx context.Context, open opening, total *event.Summary) {
	began := time.Now().Add(-time.Duration(total.Seconds * float64(time.Second)))
	whole, events := open.Test, d.end.Events
	if limit := whole.Limit(); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, began.Add(limit))
		defer cancel()
	}
	for last := total; len(last.Reasons) > 0 && (whole.OnMismatch != settings.Abort || total.Mismatches == 0); {
		gap := event.Gap{From: d.lastHeard.UTC(), Reason: last.Reasons[0]}
		if whole.Bytes > 0 {
			open.Test.Bytes = whole.Bytes - settings.Size(total.BytesSent)
		}
		open.Test.MaxDumps = max(0, whole.MaxDumps-int(total.Dumps))
		d.end.Events = laterLeg(events, began, &gap)
		last = nil
		if ctx.Err() == nil && (whole.Bytes == 0 || open.Test.Bytes > 0) {
			d.sayRedialling(&open, gap.Reason)
			last = d.redial(ctx, &open, began.Add(whole.Limit()))
		}
		addGap(total, gap)
		if last == nil {
			break
		}
		total.Add(last)
	}
	total.Seconds, total.Suspects = time.Since(began).Seconds(), blame.Suspects(total.Pairs)
}

// redial returns the next leg that gets going, or nil if ctx ends first.
func (d *dialler) redial(ctx context.Context, open *opening, deadline time.Time) *event.Summary {
	for told := ""; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(redialPause):
		}
		if open.Leg++; open.Test.Limit() > 0 {
			open.Test.Time = settings.Duration(max(time.Millisecond, time.Until(deadline)))
		}
		summary, err := d.runLeg(ctx, *open)
		if err == nil {
			return summary
		}
		if cause := phrase.Cause(err); cause != told && ctx.Err() == nil {
			told = cause
			d.sayRedialling(open, cause)
		}
	}
}

func (d *dialler) sayRedialling(open *opening, cause string) {
	d.end.Events.Emit(event.Stamp(&event.Notice{Header: event.Header{Run: open.Run, Parent: open.Parent}, Message: cause + "; dialling again"}))
}

// laterLeg makes a leg's events part of the first leg's run, and ends the gap
// when the leg starts.
func laterLeg(events event.Sink, began time.Time, gap *event.Gap) event.Sink {
	return event.SinkFunc(func(e event.Event) {
		switch e := e.(type) {
		case *event.Start:
			gap.To = e.Time
			return
		case *event.Interval:
			e.Elapsed += gap.To.Sub(began).Seconds()
		}
		events.Emit(e)
	})
}

func addGap(total *event.Summary, gap event.Gap) {
	if gap.To.IsZero() {
		gap.To = time.Now().UTC()
	}
	if len(total.Gaps) < maxGaps {
		total.Gaps = append(total.Gaps, gap)
	} else {
		total.Gaps[maxGaps-1].To = gap.To
	}
}
