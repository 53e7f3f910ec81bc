// Package followup finds out whether a run's path is the cause of a rise in TCP
// checksum errors. TCP throws most damage away, and leaves only a count that is
// the whole host's. So the dialler tries a capture, and then datagrams.
package followup

import (
	"context"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/settings"
	"wireproof/run/udp"
)

const poll = 50 * time.Millisecond

// Follower is the dialler's part. Its fields are all that it knows of the run.
type Follower struct {
	Test settings.Test
	// Ports is nil unless the user chose the source ports.
	Ports []int
	// Command is the same test with --capture, which settles what datagrams cannot.
	Command   string
	Datagrams *udp.Client
	Events    event.Sink
	// Alive ends with the control channel, and Streams when the streams have ended.
	Alive, Streams context.Context
	// Ask puts a question to the end that receives a direction, which may be this one.
	Ask      func(event.Direction, control.Question) *control.Answer
	Statuses func() (dialer, listener control.Status)
	Pairs    func() []event.Pair
	// Record takes the result for one direction.
	Record func(control.FollowUp)

	began time.Time
	// open has the directions that have had no follow-up.
	open []event.Direction
}

// Watch follows up the first rise in each direction. It looks once more when the streams have ended.
func (f *Follower) Watch(ctx context.Context) {
	f.began, f.open = time.Now(), f.Test.Directions()
	for ticks := time.Tick(control.Heartbeat); len(f.open) > 0 && f.Streams.Err() == nil; {
		select {
		case <-f.Streams.Done():
		case <-ticks:
			dialer, listener := f.Statuses()
			f.follow(ctx, listener.ChecksumErrors, dialer.ChecksumErrors)
		}
	}
	var forward int64
	count := control.Question{ChecksumErrors: true}
	if slices.Contains(f.open, event.Forward) && !f.damaged(event.Forward) {
		forward = f.Ask(event.Forward, count).ChecksumErrors
	}
	f.follow(ctx, forward, f.Ask(event.Reverse, count).ChecksumErrors)
}

// follow takes the checksum errors of the host that receives each direction.
func (f *Follower) follow(ctx context.Context, forward, reverse int64) {
	rises := map[event.Direction]int64{event.Forward: forward, event.Reverse: reverse}
	var due []event.Direction
	f.open = slices.DeleteFunc(f.open, func(direction event.Direction) bool {
		// Damage that has been seen needs no more proof.
		if rises[direction] > 0 && !f.damaged(direction) {
			due = append(due, direction)
		}
		return rises[direction] > 0
	})
	for _, try := range []func(context.Context, []event.Direction) []control.FollowUp{f.tryCapture, f.tryDatagrams} {
		if len(due) == 0 || f.aborted() {
			return
		}
		for _, result := range try(ctx, due) {
			f.Record(result)
			due = slices.DeleteFunc(due, func(d event.Direction) bool { return d == result.Direction })
		}
	}
}

func (f *Follower) aborted() bool {
	return f.Test.OnMismatch == settings.Abort && (f.damaged(event.Forward) || f.damaged(event.Reverse))
}

func (f *Follower) damaged(direction event.Direction) bool {
	corrupt := func(p event.Pair) bool { return p.Direction == direction && p.Mismatches > 0 }
	return slices.ContainsFunc(f.Pairs(), corrupt)
}

// Of is what a pair says of its receiver's checksum errors, or nil if they were not followed up.
func Of(pair event.Pair, dialer, listener control.Status) *event.FollowUp {
	at := slices.IndexFunc(dialer.FollowUps, func(f control.FollowUp) bool { return f.Direction == pair.Direction })
	if at < 0 {
		return nil
	}
	result := dialer.FollowUps[at].FollowUp
	_, receiver := event.Orient(pair.Direction, dialer, listener)
	if result.By == event.ByCapture && pair.Discarded == 0 && result.Outcome == event.Ours {
		return nil // the damage that was seen meanwhile got past TCP, and says nothing of its errors
	}
	if pair.Discarded > 0 && result.Outcome != event.Ours {
		// A capture goes on to the end of the run, and has found a rare fault since.
		result = event.FollowUp{By: event.ByCapture, Outcome: event.Ours}
	}
	result.ChecksumErrors = receiver.ChecksumErrors
	if receiver.Final != nil && receiver.Final.TCPChecksumErrors != nil {
		result.ChecksumErrors = *receiver.Final.TCPChecksumErrors
	}
	return &result
}
