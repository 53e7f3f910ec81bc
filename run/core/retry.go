package core

import (
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/frame/wire"
	"wireproof/internal/settings"
	"wireproof/mirror/align"
	"wireproof/receiver/evidence"
)

// retryGrace is how long retries go on once a run is draining. A path that
// damages everything would otherwise hold the run for as long as it likes.
const retryGrace = 5 * time.Second

// Signature is where a frame's damage begins, and what arrived there.
type Signature struct {
	// Known is false for halves that are equal.
	Known   bool
	Offset  int64
	Arrived byte
}

// SignatureOf is equal for two faults whose damage begins alike.
func SignatureOf(f *evidence.Fault) Signature {
	at := align.CommonPrefix(f.Original, f.Changed)
	s := Signature{Known: at < max(len(f.Original), len(f.Changed)), Offset: f.Mismatch.StreamOffset + int64(at)}
	if at < len(f.Changed) {
		s.Arrived = f.Changed[at]
	}
	return s
}

// Extent is some damaged frames in a row.
type Extent struct {
	// First is the place of the first, and End of the frame that follows them.
	First, End wire.Mark
	Bytes      int64
	Signature  Signature
}

// ExtentOf lists the frames of a fault, which was found where a frame was due.
func ExtentOf(due wire.Mark, e *frame.Evidence) Extent {
	return Extent{First: due, End: e.End, Bytes: e.PayloadBytes, Signature: SignatureOf(evidence.FaultOf(e))}
}

// Attempt is what became of a frame that was sent again. It is neither intact nor damaged if it was lost.
type Attempt struct {
	Intact, Damaged bool
	Signature       Signature
}

// WantsRetry says whether a stream's damaged frames are to be sent again.
func (r *Run) WantsRetry(plan Plan) bool {
	return r.Test.OnMismatch == settings.Retry && plan.ID.Attempt == 0
}

// Retry has resend carry each damaged frame of a stream again, in a stream of its own, and counts the outcomes.
func (r *Run) Retry(peer *Peer, of Plan, format wire.Format, damaged Extent, resend func(Plan) Attempt) {
	for at, left := damaged.First, damaged.Bytes; left > 0; {
		length := min(left, int64(format.LengthAt(at.Frame, damaged.End)))
		outcome := r.retryFrame(Plan{
			ID: frame.StreamID{Connection: of.ID.Connection, Frame: at.Frame}, Direction: of.Direction,
			Shape: settings.Saturate, First: at, Bytes: length, Earlier: damaged.Signature,
		}, resend)
		peer.Count(of.Direction, func(c *Counts) { c.Retries.Add(outcome) })
		at, left = format.After(at, int(length)), left-length
	}
}

func (r *Run) retryFrame(plan Plan, resend func(Plan) Attempt) (outcome event.Retries) {
	for plan.ID.Attempt = 1; plan.ID.Attempt <= r.Test.Retries; plan.ID.Attempt++ {
		var again Attempt
		if r.hasTimeToRetry() {
			again = resend(plan)
		}
		switch {
		case again.Intact:
			outcome.Recovered++
			return outcome
		case !again.Damaged:
			outcome.Unfinished++
			return outcome
		case again.Signature.Known && again.Signature == plan.Earlier:
			outcome.ContentDependent = 1
		}
		plan.Earlier = again.Signature
	}
	outcome.Failed++
	return outcome
}

func (r *Run) hasTimeToRetry() bool {
	now := r.Snapshot()
	return !now.Ours.Stop || len(now.Reasons()) == 0 && time.Since(now.Stopped) <= retryGrace
}
