package stream

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"wireproof/internal/frame"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/internal/phrase"
	"wireproof/internal/settings"
	"wireproof/sender"
)

// This file decides what it means when a stream ends before its trailer. That is
// damage only if the sender wrote everything and saw a normal close, no proxy can
// have timed out, and it happens again: a time-out, or a session that someone shuts
// down, looks just the same to both ends.

var (
	// askingTimeout tells the sender of a cut, and asks whether a time-out could explain it.
	askingTimeout = control.Method[cut, bool]{Name: "cut"}
	// askingEnding asks, after that and the receiver's close, how the stream ended for its sender.
	askingEnding = control.Method[frame.StreamID, *frame.Ending]{Name: "ending"}
)

// cut is a stream that ended after Bytes.
type cut struct {
	ID    frame.StreamID
	Bytes int64
}

var errTimedOut = errors.New("a proxy may have timed out")

const timedOut = "was closed early, after it had waited or been idle; the likely cause is a proxy's time-out"

func (c *Carrier) serveCuts() {
	askingTimeout.Handle(c.Channel, func(told cut) (bool, error) { return c.mayHaveTimedOut(told), nil })
	askingEnding.Handle(c.Channel, func(id frame.StreamID) (*frame.Ending, error) { return c.endingOf(id), nil })
}

// askAboutCut returns the sender's account, and an error unless only the path can have lost the tail.
func (c *Carrier) askAboutCut(s *stream) (*frame.Ending, error) {
	if s.Shape == settings.HalfClose && s.arrived.Load() == 0 {
		return nil, io.EOF
	}
	ctx, cancel := c.Run.Within(2 * c.Run.Test.StallTimeout.Std())
	defer cancel()
	mayHaveTimedOut, err := askingTimeout.Call(ctx, c.Channel, cut{s.ID, s.arrived.Load()})
	// The sender can call its close normal only once it has seen this one.
	s.end(transport.Conn.Close)
	ending, _ := askingEnding.Call(ctx, c.Channel, s.ID)
	if ending != nil {
		// After a loss the sender stops, perhaps after this stream was cut too.
		ending.Normal = ending.Normal && err == nil && !mayHaveTimedOut && !c.isDrainingAfterLoss()
	}
	switch {
	case ending != nil && ending.Normal:
		return ending, nil
	case mayHaveTimedOut:
		return ending, errTimedOut
	default:
		return ending, io.EOF
	}
}

func (c *Carrier) isDrainingAfterLoss() bool { return c.Run.Stopping.Err() != nil && c.Run.HasLost() }

// mayHaveTimedOut is the sender's answer to a cut, while the receiver holds its side open.
func (c *Carrier) mayHaveTimedOut(told cut) bool {
	s := c.streams.find(told.ID)
	if s == nil || !s.sending {
		return false
	}
	ended := time.Now()
	if s.isDone() {
		ended = s.endedAt
	}
	busy := ended.Sub(s.opened) < sender.ShortestTimeout || s.sent.BusyAt(told.Bytes, ended)
	if s.Shape == settings.StoppedReader {
		// The stream stood still from the start. A time-out as short as this would end the control connection too.
		busy = s.isDone() && ended.Sub(s.opened) < control.Heartbeat
	}
	if !s.sent.Closed.Load() && s.Wait > 0 {
		s.reset()
		return true
	} else if !s.sent.Closed.Load() {
		ending := transport.Ending(io.EOF)
		if !busy {
			ending = timedOut
		}
		c.abandon(s, ending)
	}
	if busy {
		return false
	}
	// A proxy that gives up closes both sides. One that believes it has delivered
	// everything passes the half-close on, and waits for the receiver's.
	select {
	case <-s.done:
		return true
	case <-time.After(min(sender.ShortestTimeout, c.Run.Test.StallTimeout.Std()/2)):
		return s.sent.PausedAfter(told.Bytes)
	}
}

// endingOf is nil unless this end wrote the whole stream.
func (c *Carrier) endingOf(id frame.StreamID) *frame.Ending {
	s := c.streams.find(id)
	if s == nil || !s.sending {
		return nil
	}
	select {
	case <-s.done:
		return s.ending
	case <-time.After(c.Run.Test.StallTimeout.Std() / 2):
		return nil
	}
}

// A stream that was cut is sent again up to maxRepeats times, each for up to repeatTime.
const maxRepeats, repeatTime = 2, 3 * time.Second

// cuts says whether a stream has been cut, and whether that has happened again.
type cuts struct{ seen, recurred atomic.Bool }

// isTruncation says whether a cut that nothing else explains recurs. If not, it records the loss, or returns
// errTimedOut for a stream with a wait. The first connections do not confirm each other, as one shutdown may end
// several. Nor do replies: only one that is held back for longer than this one lasted rules a time-out out.
func (c *Carrier) isTruncation(s *stream, ending frame.Ending, lost int64) (bool, error) {
	repeat, cuts := Plan{Plan: s.Plan.Plan, Wait: s.Wait, Repeat: true}, &c.cuts
	if s.Shape == settings.HalfClose {
		repeat.Wait, cuts = time.Since(s.opened)+s.Wait, &c.replyCuts
	} else if cuts.seen.Swap(true) && s.opened.After(c.Run.Snapshot().Began) {
		cuts.recurred.Store(true)
	}
	if !s.isFirst() {
		cuts.recurred.Store(true)
	}
	if s.Repeat {
		return false, nil
	}
	// No retry has this frame's number, so the repeats have ids of their own.
	repeat.ID.Frame, repeat.Bytes = ending.Trailer.Frame, max(1, s.carried+lost+s.verified())
	repeat.Duration = repeat.Wait + repeatTime
	for repeat.ID.Attempt < maxRepeats && !cuts.recurred.Load() && !c.isDrainingAfterLoss() {
		repeat.ID.Attempt++
		c.sendAgain(repeat)
		if again := c.streams.find(repeat.ID); again != nil && again.isDone() && again.cutShort {
			return false, errTimedOut
		}
	}
	if cuts.recurred.Load() {
		return true, nil
	}
	missing := ending.Trailer.Offset + wire.HeaderSize - s.arrived.Load()
	c.Run.Doubt(c.reason(s, fmt.Sprintf("was closed without its last %s. That did not recur when it was sent again, "+
		"so a proxy may have ended the session", phrase.Counted(missing, "byte"))))
	// Otherwise the run goes on, as a rare truncation may yet recur.
	if c.Run.Test.Reconnect {
		c.Run.Stop()
	}
	return false, nil
}
