package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
)

// maxReasons is enough to see what went wrong; the rest repeat it.
const maxReasons = 3

// state is how far the run has got, at both ends. Any goroutine may call it.
type state struct {
	// stopping ends when senders should finish their streams, and alive when the
	// control channel is gone and nothing is worth waiting for.
	stopping, alive                context.Context
	stop, die                      context.CancelFunc
	begun, peerFinished, peerFinal latch
	// peerLost opens when the peer reports a loss, and peerControlFault when it reports damage to the channel.
	peerLost, peerControlFault latch
	// changed asks for a status to be sent, and ticked for an interval to be reported.
	changed, ticked signal

	mu           sync.Mutex
	ours, theirs control.Status
	times        times
}

type times struct {
	began, stopped time.Time
	// lastGood is when the peer was last heard, with nothing lost.
	lastGood time.Time
}

func newState() *state {
	s := &state{changed: newSignal(), ticked: newSignal(), times: times{lastGood: time.Now()}}
	s.begun, s.peerFinished, s.peerFinal = newLatch(), newLatch(), newLatch()
	s.peerLost, s.peerControlFault = newLatch(), newLatch()
	s.alive, s.die = context.WithCancel(context.Background())
	s.stopping, s.stop = context.WithCancel(s.alive)
	return s
}

// snapshot is both ends' statuses at one moment.
type snapshot struct {
	ours, theirs control.Status
	times
}

func (s *state) snapshot() snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return snapshot{s.ours, s.theirs, s.times}
}

// reasons says what either end has lost.
func (s snapshot) reasons() []string { return slices.Concat(s.ours.Reasons, s.theirs.Reasons) }

// elapsed is the length of the run so far. The client's clock ends it.
func (s snapshot) elapsed() time.Duration {
	switch {
	case s.ours.Finished:
		return s.ours.Elapsed
	case s.theirs.Finished:
		return s.theirs.Elapsed
	case s.began.IsZero():
		return 0
	default:
		return time.Since(s.began)
	}
}

// update changes this end's status, and has the peer told. Snapshots share its
// lists, so change may only append to them or replace them.
func (s *state) update(change func(*control.Status)) {
	s.mu.Lock()
	change(&s.ours)
	s.mu.Unlock()
	s.changed.raise()
}

// begin starts the clock, and lets the streams go once announce has returned.
func (s *state) begin(announce func()) {
	s.update(func(*control.Status) { s.times.began = time.Now() })
	announce()
	s.begun.open()
}

// awaitStop returns when the run is to drain, as it is when ctx ends.
func (s *state) awaitStop(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-s.stopping.Done():
	}
	s.update(func(ours *control.Status) {
		ours.Stop, ours.Interrupted, s.times.stopped = true, s.stopping.Err() == nil, time.Now()
	})
	s.stop()
}

func (s *state) hear(theirs *control.Status) {
	s.mu.Lock()
	// The last statuses travel in the bulk queue, so an earlier one may arrive after them.
	outdated := s.theirs.Final != nil || s.theirs.Finished && !theirs.Finished
	if !outdated {
		s.theirs = *theirs
	}
	if len(s.ours.Reasons)+len(s.theirs.Reasons) == 0 {
		s.times.lastGood = time.Now()
	}
	s.mu.Unlock()
	if theirs.Stop {
		s.stop()
	}
	if len(theirs.Reasons) > 0 {
		s.peerLost.open()
	}
	if theirs.Tick {
		s.ticked.raise()
	}
	if theirs.Finished {
		s.peerFinished.open()
	}
	if theirs.Final != nil {
		s.peerFinal.open()
	}
}

// lose records why the run cannot be intact, and drains it.
func (s *state) lose(reason string) {
	s.update(func(ours *control.Status) {
		if len(ours.Reasons) < maxReasons && s.alive.Err() == nil && !slices.Contains(ours.Reasons, reason) {
			ours.Reasons = append(ours.Reasons, reason)
		}
	})
	s.stop()
}

// losePeer puts its reason first, as it explains the others.
func (s *state) losePeer(reason string) {
	s.update(func(ours *control.Status) { ours.Reasons = append([]string{reason}, ours.Reasons...) })
}

// note adds a sentence to both ends' summaries, once.
func (s *state) note(sentence string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.ours.Notes, sentence) {
		s.ours.Notes = append(s.ours.Notes, sentence)
	}
}

func (s *state) hasLost() bool { return len(s.snapshot().reasons()) > 0 }

// isOver says whether the peer has no more to say.
func (s *state) isOver() bool { return s.peerFinal.isOpen() || s.failure() != nil }

// failure is why the client could not set the run up.
func (s *state) failure() error {
	now := s.snapshot()
	if failure := cmp.Or(now.ours.Failure, now.theirs.Failure); failure != "" {
		return errors.New(failure)
	}
	return nil
}

// await waits for a latch, and says whether it opened before the run died.
func (s *state) await(l latch) bool {
	select {
	case <-l.opened:
	case <-s.alive.Done():
	}
	return l.isOpen()
}

// awaitFor is await with a time limit.
func (s *state) awaitFor(l latch, limit time.Duration) bool {
	select {
	case <-l.opened:
	case <-s.alive.Done():
	case <-time.After(limit):
	}
	return l.isOpen()
}

// Lost is the reason when a peer is gone.
func Lost(peer event.Node, cause error) string { return fmt.Sprintf("lost %v: %v", peer, cause) }
