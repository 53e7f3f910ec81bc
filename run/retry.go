package run

import (
	"errors"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/control"
	"wireproof/internal/settings"
	"wireproof/mirror/align"
	"wireproof/receiver"
	"wireproof/receiver/evidence"
)

// retryGrace is how long retries go on once a run is draining. A path that
// damages everything would otherwise hold the run for as long as it likes.
const retryGrace = 5 * time.Second

// signature is where a frame's damage begins, and what arrived there.
type signature struct {
	offset  int64
	arrived byte
}

// signatureOf is nil for halves that are equal.
func signatureOf(f *evidence.Fault) *signature {
	at := align.CommonPrefix(f.Original, f.Changed)
	s := &signature{offset: f.Mismatch.StreamOffset + int64(at)}
	if at < len(f.Changed) {
		s.arrived = f.Changed[at]
	} else if at == len(f.Original) {
		return nil
	}
	return s
}

// retryFrames has each damaged frame sent again, over a short connection of its
// own, while the stream that it came from waits.
func (c carrier) retryFrames(at wire.Mark, found *receiver.Evidence) {
	for left := found.PayloadBytes; left > 0; {
		length := min(left, int64(c.format.LengthAt(at.Frame, found.End)))
		outcome := c.run.retryFrame(control.Plan{
			ID:        control.StreamID{Connection: c.ID.Connection, Frame: at.Frame},
			Direction: c.Direction, Shape: settings.Saturate, First: at, Bytes: length,
		})
		c.run.streams.count(func(counts *control.Counts) { counts.Retries.Add(outcome) })
		at, left = c.format.After(at, int(length)), left-length
	}
}

func (r *run) retryFrame(plan control.Plan) (outcome event.Retries) {
	for plan.ID.Attempt = 1; plan.ID.Attempt <= r.Test.Retries; plan.ID.Attempt++ {
		again := r.tryAgain(plan)
		switch {
		case again == nil || again.mismatches == 0 && again.carried < plan.Bytes:
			outcome.Unfinished++
			return outcome
		case again.bytesVerified() == plan.Bytes:
			outcome.Recovered++
			return outcome
		case r.repeatsDamage(again):
			outcome.ContentDependent = 1
		}
	}
	outcome.Failed++
	return outcome
}

// tryAgain returns the retry's stream once it has ended, or nil if there was none.
func (r *run) tryAgain(plan control.Plan) *stream {
	now := r.state.snapshot()
	if now.ours.Stop && time.Since(now.stopped) > retryGrace || len(now.reasons()) > 0 {
		return nil
	}
	if err := r.resend(plan); err != nil {
		r.state.lose(notResent(err))
		return nil
	}
	if again := r.streams.find(plan.ID); again != nil && r.state.await(again.done) {
		return again
	}
	return nil
}

// askToResend is run.resend at the server, which asks because only the client can connect.
func (r *run) askToResend(plan control.Plan) error {
	if told := r.channel.Ask(control.Question{Resend: &plan}, 2*r.Test.StallTimeout.Std()); told.Error != "" {
		return errors.New(told.Error)
	}
	return nil
}

// repeatsDamage says whether a retry was damaged just as the attempt before it.
// That attempt's goroutine is done, or is waiting for this one.
func (r *run) repeatsDamage(s *stream) bool {
	before := control.StreamID{Connection: s.ID.Connection, Frame: s.ID.Frame, Attempt: s.ID.Attempt - 1}
	if before.Attempt == 0 {
		before.Frame = 0
	}
	earlier := r.streams.find(before)
	return earlier != nil && earlier.damage != nil && s.damage != nil && *earlier.damage == *s.damage
}

// notResent is the reason when a retry cannot be made.
func notResent(cause error) string { return "a frame could not be sent again: " + cause.Error() }
