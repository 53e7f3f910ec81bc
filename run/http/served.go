package http

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
)

// served is one run at a receiver, which may see only some of its requests.
type served struct {
	bodies
	server *Server
	peer   *core.Peer
	// moving counts the requests that may yet find a fault.
	moving sync.WaitGroup
	// lastSign is when the dialler last showed that it is there, as a time since the run began.
	lastSign atomic.Int64
	finish   func(*event.Summary, error)
	ending   sync.Once
	final    final

	mu      sync.Mutex
	numbers numbers
	// verified stands in for the dialler's count until that is final, though a proxy may have sent a body twice.
	verified core.Counts
	// adopted counts the faults that the dialler has told of, and ticked is when the last interval ended.
	adopted int
	ticked  time.Duration
	// found holds faults, by request, until they go out in its reply.
	found       map[uint64][]*evidence.Packed
	noteDamaged bool
	// tally and untested are as the dialler last told them.
	tally    tally
	untested []event.Untested
}

func newServed(server *Server, spec core.Spec, conn *accepted, finish func(*event.Summary, error)) *served {
	end := server.receiver.End
	r := core.New(end, spec, core.NewLocal(end, conn.Conn, event.Listener), nil, event.Socket{})
	s := &served{bodies: bodies{r, end.Token}, server: server, peer: r.AddPeer(spec.Dialer), finish: finish}
	s.found, r.Forward = map[uint64][]*evidence.Packed{}, s.keepForReply
	s.peer.Include(func(account *core.Account) {
		if r.Snapshot().Theirs.Final == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			account.Forward.Add(s.verified)
		}
	})
	r.Start(server.receiver.Stopping)
	r.Begin()
	go s.watch()
	return s
}

// enter serves a request, unless the run has ended.
func (s *served) enter(x *exchange) bool {
	share := float32(1)
	if asked := s.askedPart(x); asked != nil && x.Frames.Seekable {
		share = float32(asked.size()) / float32(x.Frames.size(s.Test.Format()))
	}
	s.mu.Lock()
	if s.Connected.Err() != nil {
		s.mu.Unlock()
		return false
	}
	first, spent := s.numbers.use(x.Number, share)
	if x.Frames != nil {
		s.moving.Add(1)
		defer s.moving.Done()
		defer func() { s.AddSocket(x.conn.takeView()) }()
	}
	s.mu.Unlock()
	if spent {
		x.decline(answer{Spent: true})
		return true
	}
	// Only a request's first coming shows that the dialler is there.
	began := s.Snapshot().Began
	progress := func() {
		x.allow(s.Test.StallTimeout.Std())
		if first {
			s.lastSign.Store(int64(time.Since(began)))
		}
	}
	progress()
	x.conn.proved()
	x.node = s.Local.Node()
	s.serve(x, progress)
	return true
}

// watch ends the run if the dialler falls silent.
func (s *served) watch() {
	timeout, began := max(s.Test.StallTimeout.Std(), 10*time.Millisecond), s.Snapshot().Began
	for {
		left := timeout - (time.Since(began) - time.Duration(s.lastSign.Load()))
		if left <= 0 {
			s.end(fmt.Errorf("no request came in %v", timeout))
			return
		}
		select {
		case <-s.Connected.Done():
			return
		case <-time.After(left):
		}
	}
}

// take acts on a note, which is nil if it was damaged beyond repair.
func (s *served) take(x *exchange, told *note, fault *evidence.Fault) *reply {
	answer := &reply{Damaged: told == nil, Faults: s.reportNote(x, fault)}
	if told == nil {
		return answer
	}
	answer.Delivered = told.Download > 0 && s.delivered(told.Download)
	if told.Open != nil {
		answer.Listener = &s.Local.Greeting
	}
	if told.Faults != nil && told.Faults.Instance == s.server.instance {
		s.adopt(told.Faults)
	}
	if told.Status != nil {
		s.receive(told.Status)
	}
	if told.Status != nil && told.Status.Final != nil {
		s.end(nil)
		answer.Final = &s.final
	}
	return answer
}

// reportNote reports the run's first damaged note.
func (s *served) reportNote(x *exchange, fault *evidence.Fault) []*evidence.Packed {
	s.mu.Lock()
	first := fault != nil && !s.noteDamaged && s.Connected.Err() == nil
	if first {
		s.noteDamaged = true
		s.moving.Add(1)
		defer s.moving.Done()
	}
	s.mu.Unlock()
	if !first {
		return nil
	}
	s.reportIn(x.request, x.r.Header, s.peer, event.Socket{}, fault)
	return s.faultsOf(x.Number)
}

// adopt takes each fault once, though a note may come twice.
func (s *served) adopt(told *faults) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, packed := range told.List {
		if told.Before+i >= s.adopted && packed != nil && s.Connected.Err() == nil {
			s.adopted = told.Before + i + 1
			s.Adopt(s.peer, packed)
		}
	}
}

// receive takes this receiver's share of a status, which may end an interval.
func (s *served) receive(told *status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Connected.Err() != nil {
		return
	}
	theirs, ours := told.Status, told.Shares[s.server.instance]
	theirs.Account, theirs.Connections = ours.Account, ours.Connections
	s.Receive(s.peer, theirs)
	s.tally, s.untested = ours.Tally, told.Untested
	if length := s.Test.Interval.Std(); told.Final == nil && told.Elapsed-s.ticked >= length-length/10 {
		s.ticked = told.Elapsed
		s.Tick(told.Elapsed)
	}
}

// end ends the run, once. The cause is nil if the dialler ended it.
func (s *served) end(cause error) {
	s.ending.Do(func() {
		s.mu.Lock()
		s.Disconnect()
		s.mu.Unlock()
		s.server.forget(s.ID)
		s.moving.Wait()
		if cause != nil {
			s.LosePeer(s.peer.Node(), cause)
			s.Finish(max(s.Snapshot().Theirs.Elapsed, time.Duration(s.lastSign.Load())))
		}
		s.Finalise()
		s.final = final{Host: *s.Snapshot().Ours.Final, Account: s.peer.Own()}
		s.finish(s.conclude(s.tally, s.untested), nil)
	})
}
