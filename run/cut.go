package run

import (
	"errors"
	"io"
	"time"

	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/receiver"
	"wireproof/sender"
)

// This file decides what it means when a stream ends before its trailer. That
// is damage only if the sender wrote everything and saw a normal close, and no
// proxy can have timed out: a time-out looks just the same to both ends.

// askAboutCut returns the sender's account, and an error unless the tail was truncated.
func (c carrier) askAboutCut() (*receiver.Ending, error) {
	timeout := c.run.Test.StallTimeout.Std()
	cut := &control.Cut{ID: c.ID, Bytes: c.read.arrived.Load()}
	told := c.run.channel.Ask(control.Question{Cut: cut}, timeout)
	// The sender can call its close normal only once it has seen this one.
	c.end(transport.Conn.Close)
	ending := c.run.channel.Ask(control.Question{Ending: &c.ID}, timeout).Ending
	if ending != nil {
		// After a loss the sender stops, perhaps after this stream was cut too.
		ending.Normal = ending.Normal && told.Error == "" && !told.TimedOut && !c.run.state.hasLost()
	}
	switch {
	case ending != nil && ending.Normal:
		return ending, nil
	case told.TimedOut:
		return ending, errTimedOut
	default:
		return ending, io.EOF
	}
}

var errTimedOut = errors.New("a proxy may have timed out")

// mayHaveTimedOut is the sender's answer to a Cut, while the receiver holds its side open.
func (r *run) mayHaveTimedOut(cut *control.Cut) bool {
	s := r.streams.find(cut.ID)
	if s == nil || !s.sending {
		return false
	}
	ended := time.Now()
	if s.done.isOpen() {
		ended = s.endedAt
	}
	busy := ended.Sub(s.opened) < sender.ShortestTimeout || s.sent.BusyAt(cut.Bytes, ended)
	if !s.sent.Closed.Load() {
		ending := transport.Ending(io.EOF)
		if !busy {
			ending = TimedOut
		}
		r.abandon(s, ending)
	}
	if busy {
		return false
	}
	// A proxy that gives up closes both sides. One that believes it has delivered
	// everything passes the half-close on, and waits for the receiver's.
	select {
	case <-s.done.opened:
		return true
	case <-time.After(min(sender.ShortestTimeout, r.Test.StallTimeout.Std()/2)):
		return s.sent.PausedAfter(cut.Bytes)
	}
}

// endingOf is nil unless this end wrote the whole stream.
func (r *run) endingOf(id control.StreamID) *receiver.Ending {
	s := r.streams.find(id)
	if s == nil || !s.sending {
		return nil
	}
	select {
	case <-s.done.opened:
		return s.ending
	case <-time.After(r.Test.StallTimeout.Std() / 2):
		return nil
	}
}
