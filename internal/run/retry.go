package run

import (
	"errors"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
)

// retryGrace is how long retries go on once a run is draining. A path that
// damages everything would otherwise hold the run for as long as it likes.
const retryGrace = 5 * time.Second

// signature is the place and kind of a frame's damage.
type signature struct {
	kind           event.Kind
	offset, length int64
}

func signatureOf(m *event.Mismatch) *signature {
	if len(m.Findings) == 0 {
		return &signature{}
	}
	first := m.Findings[0]
	return &signature{kind: first.Kind, offset: m.StreamOffset + first.Offset, length: first.Length}
}

// retryFrames has each damaged frame sent again, over a short connection of its
// own, while the stream that it came from waits.
func (r *run) retryFrames(s *stream, frame uint64, bytes int64) {
	for ; bytes > 0; frame++ {
		length := min(bytes, int64(s.format.Length))
		outcome := r.retryFrame(plan{
			ID: streamID{Connection: s.ID.Connection, First: frame}, Direction: s.Direction, Shape: settings.Saturate, Bytes: length,
		})
		r.mu.Lock()
		r.ours.Tally.Retries.Add(outcome)
		r.mu.Unlock()
		bytes -= length
	}
}

func (r *run) retryFrame(p plan) (outcome event.Retries) {
	for p.ID.Attempt = 1; p.ID.Attempt <= r.Test.Retries; p.ID.Attempt++ {
		again := r.tryAgain(p)
		switch {
		case again == nil || again.damage == nil && again.carried < p.Bytes:
			outcome.Unfinished++
			return outcome
		case again.verifiedBytes() == p.Bytes:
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
func (r *run) tryAgain(p plan) *stream {
	r.mu.Lock()
	tooLate := r.ours.Stop && time.Since(r.stoppedAt) > retryGrace
	r.mu.Unlock()
	if tooLate || r.hasLost() {
		return nil
	}
	if err := r.resend(p); err != nil {
		r.lose("a frame could not be sent again: " + phrase.Cause(err))
		return nil
	}
	if again := r.stream(p.ID); again != nil && r.await(again.done) {
		return again
	}
	return nil
}

// askToResend is the listener's resend, as only the dialling side can connect.
func (r *run) askToResend(p plan) error {
	if told := r.ask(question{Resend: &p}, 2*r.Test.StallTimeout.Std()); told.Error != "" {
		return errors.New(told.Error)
	}
	return nil
}

// repeatsDamage says whether a retry was damaged just as the attempt before it.
// That attempt's goroutine is done, or is waiting for this one.
func (r *run) repeatsDamage(s *stream) bool {
	before := s.ID
	if before.Attempt--; before.Attempt == 0 {
		before.First = 0
	}
	earlier := r.stream(before)
	return earlier != nil && earlier.damage != nil && s.damage.kind != "" && *earlier.damage == *s.damage
}
