package run

import (
	"context"
	"time"

	"wireproof/internal/control"
	"wireproof/internal/event"
)

const (
	// captureTime is how long a follow-up waits for a capture to tell, before it tries datagrams.
	captureTime = time.Second
	// enoughErrors is how many errors a capture that misses packets must have had the chance to see.
	enoughErrors = 5
)

// captureForFollowUp starts this end's capture if need be, and says what it has seen.
func (r *run) captureForFollowUp() *control.Answer {
	if err := r.startCapture(); err != nil {
		return &control.Answer{Error: err.Error()}
	}
	a := &control.Answer{ChecksumErrors: r.checksumErrors()}
	if stats := r.capture.stats(); stats.SawFrames {
		a.Captured, a.Missed = stats.Packets, stats.Missed
	}
	return a
}

// askCapture asks the end that receives a direction.
func (f *follower) askCapture(direction event.Direction) *control.Answer {
	if direction == event.Reverse {
		return f.captureForFollowUp()
	}
	return f.channel.Ask(control.Question{Capture: true}, inspectTimeout)
}

// tryCapture returns a result for each direction that a capture settles.
func (f *follower) tryCapture(ctx context.Context, directions []event.Direction) (results []control.FollowUp) {
	// before is each capturing end's checksum errors from the time without a capture.
	before := map[event.Direction]int64{}
	for _, direction := range directions {
		if f.Test.Capture {
			before[direction] = 0
		} else if !f.streamsEnded.isOpen() {
			f.startCapturing(direction, before)
		}
	}
	deadline := time.Now().Add(captureTime)
	for len(before) > 0 && time.Now().Before(deadline) && ctx.Err() == nil && !f.aborted() && !f.streamsEnded.isOpen() {
		time.Sleep(followUpPoll)
	}
	for direction, earlier := range before {
		seen, result := f.askCapture(direction), event.FollowUp{By: event.ByCapture, Outcome: event.NotOurs}
		if f.damaged(direction) {
			result.Outcome = event.Ours
		} else if !clears(seen, seen.ChecksumErrors-earlier) {
			continue
		}
		results = append(results, control.FollowUp{Direction: direction, FollowUp: result})
	}
	return results
}

func (f *follower) startCapturing(direction event.Direction, before map[event.Direction]int64) {
	if started := f.askCapture(direction); started.Error == "" {
		before[direction] = started.ChecksumErrors
	}
}

// clears says whether a capture that found no damage would have, had the errors in its time been the run's.
func clears(seen *control.Answer, errors int64) bool {
	if seen.Captured == 0 || errors <= 0 {
		return false
	}
	return seen.Missed == 0 || float64(errors)*float64(seen.Captured)/float64(seen.Captured+seen.Missed) >= enoughErrors
}
