package followup

import (
	"context"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
)

const (
	// captureTime is how long a follow-up waits for a capture to tell, before it tries datagrams.
	captureTime = time.Second
	// enoughErrors is how many errors a capture that misses packets must have had the chance to see.
	enoughErrors = 5
)

// tryCapture returns a result for each direction that a capture settles.
func (f *Follower) tryCapture(ctx context.Context, directions []event.Direction) (results []control.FollowUp) {
	// before is each capturing end's checksum errors from the time without a capture.
	before, capture := map[event.Direction]int64{}, control.Question{Capture: true}
	for _, direction := range directions {
		if f.Test.Capture {
			before[direction] = 0
		} else if f.Streams.Err() == nil {
			if started := f.Ask(direction, capture); started.Error == "" {
				before[direction] = started.ChecksumErrors
			}
		}
	}
	deadline := time.Now().Add(captureTime)
	for len(before) > 0 && time.Now().Before(deadline) && ctx.Err() == nil && !f.aborted() && f.Streams.Err() == nil {
		time.Sleep(poll)
	}
	for direction, earlier := range before {
		seen, result := f.Ask(direction, capture), event.FollowUp{By: event.ByCapture, Outcome: event.NotOurs}
		if f.damaged(direction) {
			result.Outcome = event.Ours
		} else if !clears(seen, seen.ChecksumErrors-earlier) {
			continue
		}
		results = append(results, control.FollowUp{Direction: direction, FollowUp: result})
	}
	return results
}

// clears says whether a capture without damage shows the errors in its time to be other traffic's.
// It must have seen enough of the run's packets to have caught some of them. Nor may they have been
// resent about as often, as they are when TCP discards what looked intact to the capture.
func clears(seen *control.Answer, errors int64) bool {
	if seen.Captured == 0 || errors <= 2*seen.Resent {
		return false
	}
	return seen.Missed == 0 || float64(errors)*float64(seen.Captured)/float64(seen.Captured+seen.Missed) >= enoughErrors
}
