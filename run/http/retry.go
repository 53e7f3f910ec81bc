package http

import (
	"errors"

	"wireproof/internal/event"
	"wireproof/internal/settings"
)

// retry sends each damaged frame again, in a request of its own. The proxy may
// give that to another receiver; the outcome counts for the one that had the damage.
func (wk *worker) retry(b *backend, extents []extent) {
	format := wk.client.Test.Format()
	for _, damaged := range extents {
		for damaged.Bytes > 0 {
			frame := damaged
			frame.Bytes = min(damaged.Bytes, int64(format.Length))
			outcome := wk.retryFrame(frame)
			wk.client.backends.with(func() { b.Of(wk.direction).Retries.Add(outcome) })
			damaged.First, damaged.Bytes = format.After(frame.First, int(frame.Bytes)), damaged.Bytes-frame.Bytes
		}
	}
}

func (wk *worker) retryFrame(frame extent) (outcome event.Retries) {
	c := wk.client
	for attempt := 1; attempt <= c.Test.Retries; attempt++ {
		f := &frames{
			Direction: wk.direction, Connection: wk.number, Attempt: attempt,
			First: frame.First, Bytes: frame.Bytes, Shape: settings.Saturate,
		}
		if c.stopping.Err() != nil || !wk.awaitTurn(f) {
			outcome.Unfinished++
			return outcome
		}
		_, v, err := wk.carry(f)
		switch {
		case errors.Is(err, errDamaged):
		case err != nil:
			c.lose(err)
			outcome.Unfinished++
			return outcome
		case v.Damaged.Total() == 0:
			outcome.Recovered++
			return outcome
		case len(v.Extents) > 0 && frame.Signature != 0 && v.Extents[0].Signature == frame.Signature:
			outcome.ContentDependent = 1
		}
	}
	outcome.Failed++
	return outcome
}
