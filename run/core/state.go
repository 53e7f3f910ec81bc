package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"wireproof/internal/event"
)

// Status is all of one end's state, as it tells the other.
type Status struct {
	Account     Account `json:",omitzero"`
	Connections int64   `json:",omitempty"`
	Elapsed     time.Duration
	// Shared says that the listener is one of several, and need not get both directions.
	Shared bool `json:",omitempty"`

	// Stop asks senders to finish. Interrupted says that a signal caused it.
	Stop, Interrupted bool `json:",omitempty"`
	// Failure says why the dialler could not set the run up.
	Failure string `json:",omitempty"`
	// Finished says that the dialler has carried its last frame. Elapsed is then the length of the run.
	Finished bool `json:",omitempty"`
	// Final says that this end is done, and holds its host's facts.
	Final *event.Host `json:",omitempty"`
	// Flows has what each connection that this end read came to, if the run is itemised.
	Flows []FlowResult `json:",omitempty"`
	// Blocked says why no datagrams could go beside the streams.
	Blocked *Blocked `json:",omitempty"`
	// Reasons say what this end lost, and Notes what else the summary should say.
	Reasons, Notes []string `json:",omitempty"`
}

// Blocked is a failure of datagrams. Port is set if opening that UDP port would mend it.
type Blocked struct {
	Reason string
	Port   int
}

// maxReasons is enough to see what went wrong; the rest repeat it.
const maxReasons = 3

// State is how far a run has got, at both ends. Any goroutine may call it.
type State struct {
	// Stopping ends when senders should finish their frames. Connected ends when
	// the peer is gone or has had its last word, and nothing is worth waiting for.
	Stopping, Connected context.Context
	Stop, Disconnect    context.CancelFunc
	begun               chan struct{}
	closeBegun          func()
	// outdated wakes the one goroutine that sends this end's statuses.
	outdated chan struct{}

	mu  sync.Mutex
	now Snapshot
	// changed is closed and replaced at each change of now.
	changed chan struct{}
}

// Snapshot is both ends' statuses at one moment.
type Snapshot struct {
	Ours, Theirs   Status
	Began, Stopped time.Time
	// LastGood is when the peer last spoke with nothing lost.
	LastGood time.Time
}

func newState() *State {
	s := &State{begun: make(chan struct{}), outdated: make(chan struct{}, 1), changed: make(chan struct{})}
	s.now.LastGood, s.closeBegun = time.Now(), sync.OnceFunc(func() { close(s.begun) })
	s.Connected, s.Disconnect = context.WithCancel(context.Background())
	s.Stopping, s.Stop = context.WithCancel(s.Connected)
	return s
}

// Snapshot shares its lists with the state, which only appends to them or replaces them.
func (s *State) Snapshot() Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.now
}

// Reasons says what either end has lost.
func (s Snapshot) Reasons() []string { return slices.Concat(s.Ours.Reasons, s.Theirs.Reasons) }

// Failure says why the dialler could not set the run up, or is empty.
func (s Snapshot) Failure() string { return cmp.Or(s.Ours.Failure, s.Theirs.Failure) }

// Elapsed is the length of the run so far. The dialler's clock ends it.
func (s Snapshot) Elapsed() time.Duration {
	switch {
	case s.Ours.Finished:
		return s.Ours.Elapsed
	case s.Theirs.Finished:
		return s.Theirs.Elapsed
	case s.Began.IsZero():
		return 0
	default:
		return time.Since(s.Began)
	}
}

func (s *State) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	close(s.changed)
	s.changed = make(chan struct{})
}

// update changes this end's status, and has the peer told.
func (s *State) update(apply func(*Status)) {
	s.change(func() { apply(&s.now.Ours) })
	s.Announce()
}

// Announce has this end's status sent now, and not at its next turn.
func (s *State) Announce() {
	select {
	case s.outdated <- struct{}{}:
	default:
	}
}

// Outdated is ready when the peer should get a new status.
func (s *State) Outdated() <-chan struct{} { return s.outdated }

// begin starts the clock, and lets the carriers go once started has returned.
func (s *State) begin(started func()) {
	s.update(func(*Status) { s.now.Began = time.Now() })
	started()
	s.closeBegun()
}

// Begun is closed once the clock has started, or the run could not be set up.
func (s *State) Begun() <-chan struct{} { return s.begun }

// AwaitBegin returns false if the run ends without having begun.
func (s *State) AwaitBegin() bool {
	select {
	case <-s.begun:
	case <-s.Connected.Done():
	}
	return !s.Snapshot().Began.IsZero()
}

// Await says whether a condition came to hold before ctx ended.
func (s *State) Await(ctx context.Context, holds func(Snapshot) bool) bool {
	for {
		s.mu.Lock()
		now, changed := s.now, s.changed
		s.mu.Unlock()
		if holds(now) {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return holds(s.Snapshot())
		}
	}
}

// Within is a context that ends after a time limit, or with Connected.
func (s *State) Within(limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.Connected, limit)
}

// awaitStop returns when the run is to drain, as it is when ctx ends.
func (s *State) awaitStop(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-s.Stopping.Done():
	}
	s.update(func(ours *Status) {
		ours.Stop, ours.Interrupted, s.now.Stopped = true, s.Stopping.Err() == nil, time.Now()
	})
	s.Stop()
}

// Finish stops the clock at the given length of the run.
func (s *State) Finish(elapsed time.Duration) {
	s.update(func(ours *Status) { ours.Elapsed, ours.Finished = elapsed, true })
	s.Stop()
}

// receive calls count for a status that is the latest, since one may overtake another.
func (s *State) receive(theirs Status, count func()) {
	s.change(func() {
		known := &s.now.Theirs
		later := theirs.Final != nil || theirs.Finished || !known.Finished && theirs.Elapsed >= known.Elapsed
		if later && known.Final == nil {
			*known = theirs
			count()
		}
		if len(s.now.Reasons()) == 0 {
			s.now.LastGood = time.Now()
		}
	})
	if theirs.Failure != "" {
		s.closeBegun()
	}
	if theirs.Stop {
		s.Stop()
	}
}

// Doubt records why the run cannot be intact.
func (s *State) Doubt(reason string) {
	s.update(func(ours *Status) {
		if len(ours.Reasons) < maxReasons && s.Connected.Err() == nil && !slices.Contains(ours.Reasons, reason) {
			ours.Reasons = append(ours.Reasons, reason)
		}
	})
}

// Lose is Doubt, and drains the run.
func (s *State) Lose(reason string) {
	s.Doubt(reason)
	s.Stop()
}

// LosePeer puts its reason first, as it explains the others.
func (s *State) LosePeer(peer event.Node, cause error) {
	s.update(func(ours *Status) { ours.Reasons = append([]string{Lost(peer, cause)}, ours.Reasons...) })
}

// Lost is the reason when a peer is gone.
func Lost(peer event.Node, cause error) string { return fmt.Sprintf("lost %v: %v", peer, cause) }

// SetBlocked records why no datagrams could go beside the streams.
func (s *State) SetBlocked(why Blocked) { s.update(func(ours *Status) { ours.Blocked = &why }) }

// HasLost says whether either end has a reason why the run cannot be intact.
func (s *State) HasLost() bool { return len(s.Snapshot().Reasons()) > 0 }

// Note adds a sentence to both ends' summaries, once.
func (s *State) Note(sentence string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ours := &s.now.Ours; !slices.Contains(ours.Notes, sentence) {
		ours.Notes = append(ours.Notes, sentence)
	}
}
