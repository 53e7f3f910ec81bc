package http

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/receiver/evidence"
	"wireproof/run"
)

// served is one run at a receiver, which may see only some of its requests.
type served struct {
	end
	server *Server
	began  time.Time
	// alive ends with the run, and fails the bodies that are still moving.
	alive  context.Context
	die    context.CancelFunc
	bodies sync.WaitGroup
	// heard is when the dialler last showed that it is there, as a time since began.
	heard  atomic.Int64
	finish func(*event.Summary)
	ending sync.Once
	final  final

	mu      sync.Mutex
	numbers numbers
	// told is the dialler's latest status. own has what this end found, and what it was told of.
	told    status
	own     account
	adopted int
	// found holds faults, by request, until they go out in its reply.
	found       map[uint64][]*evidence.Packed
	noteDamaged bool
}

func newServed(server *Server, open control.Open, conn *accepted, finish func(*event.Summary)) *served {
	node := server.receiver.End
	s := &served{server: server, began: time.Now(), finish: finish, found: map[uint64][]*evidence.Packed{}}
	s.end = end{
		Open: open, node: node, role: event.Listener,
		local: run.NewLocal(node, conn, event.Listener), frames: run.NewFrames(open, nil),
	}
	s.faults = evidence.NewPipeline(node.Dumps, &s.end, open.Test.MaxDumps, s.keepForReply)
	s.alive, s.die = context.WithCancel(context.Background())
	s.Emit(s.Start(s.role, s.local.Greeting().Host.Node))
	go s.watch()
	return s
}

// enter serves a request, unless the run has ended.
func (s *served) enter(x *exchange) bool {
	s.mu.Lock()
	if s.alive.Err() != nil {
		s.mu.Unlock()
		return false
	}
	uses := s.numbers.use(x.Number)
	if x.Frames != nil {
		s.bodies.Add(1)
		defer s.bodies.Done()
	}
	s.mu.Unlock()
	if uses > maxUses {
		x.decline(answer{Spent: true})
		return true
	}
	// Only a request's first coming shows that the dialler is there.
	progress := func() {
		x.allow(s.Test.StallTimeout.Std())
		if uses == 1 {
			s.heard.Store(int64(time.Since(s.began)))
		}
	}
	progress()
	x.conn.proved()
	x.node = s.local.Greeting().Host.Node
	s.serve(x, progress)
	return true
}

// watch ends the run if the dialler falls silent.
func (s *served) watch() {
	timeout := max(s.Test.StallTimeout.Std(), 10*time.Millisecond)
	for {
		left := timeout - (time.Since(s.began) - time.Duration(s.heard.Load()))
		if left <= 0 {
			s.conclude(fmt.Errorf("no request came in %v", timeout))
			return
		}
		select {
		case <-s.alive.Done():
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
		answer.Accept = &control.Accept{Listener: s.local.Greeting()}
	}
	if told.Faults != nil && told.Faults.Instance == s.server.instance {
		s.adopt(told.Faults)
	}
	if told.Status != nil && s.hear(told.Status) {
		s.conclude(nil)
		answer.Final = &s.final
	}
	return answer
}

// reportNote reports the run's first damaged note.
func (s *served) reportNote(x *exchange, fault *evidence.Fault) []*evidence.Packed {
	s.mu.Lock()
	first := fault != nil && !s.noteDamaged && s.alive.Err() == nil
	if first {
		s.noteDamaged = true
		s.own.Forward.Other++
		s.bodies.Add(1)
		defer s.bodies.Done()
	}
	s.mu.Unlock()
	if !first {
		return nil
	}
	m := &fault.Mismatch
	m.Direction, m.Frame, m.Request = forward, x.Number, x.Number
	s.submit(fault, x.request, s.local.Greeting())
	return s.faultsOf(x.Number)
}

func (s *served) adopt(told *faults) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, packed := range told.List {
		if told.Before+i < s.adopted || packed == nil || s.alive.Err() != nil {
			continue
		}
		s.adopted = told.Before + i + 1
		fault := s.frames.Unpack(packed)
		fault.Mismatch.Run = s.Run
		s.own.Of(fault.Mismatch.Direction).Other += fault.Mismatch.Frames
		if fault.Mismatch.TLSError != "" {
			s.faults.Report(fault)
		} else {
			s.faults.Adopt(fault)
		}
	}
}

// hear takes a status, and says whether it is the last.
func (s *served) hear(told *status) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.told.Final == nil && s.alive.Err() == nil && (told.Elapsed >= s.told.Elapsed || told.Final != nil) {
		s.told, s.shared = *told, len(told.Accounts) > 1
		if told.Final == nil {
			s.reportInterval(s.parties(), told.Elapsed, false)
		}
	}
	return told.Final != nil
}

// parties is this receiver alone. The dialler's counts stand, as they leave out
// what a proxy sent twice; but no damage that was seen here is left out.
func (s *served) parties() []party {
	p := party{Greeting: s.local.Greeting(), account: s.told.Accounts[s.server.instance]}
	if s.told.Final == nil && s.own.Forward.Verified.Total() > p.Forward.Verified.Total() {
		p.Forward.Verified = s.own.Forward.Verified
	}
	p.Forward.atLeast(s.own.Forward.mismatches())
	p.Reverse.atLeast(s.own.Reverse.mismatches())
	return []party{p}
}

// conclude ends the run, once. The cause is nil if the dialler ended it.
func (s *served) conclude(cause error) {
	s.ending.Do(func() {
		s.mu.Lock()
		s.die()
		s.mu.Unlock()
		s.server.forget(s.Run)
		s.bodies.Wait()
		s.faults.Wait()
		s.mu.Lock()
		defer s.mu.Unlock()
		last, parties := s.told, s.parties()
		if last.Final == nil {
			last.Final, last.Elapsed = &s.Dialer.Host, max(last.Elapsed, time.Duration(s.heard.Load()))
			last.Reasons = append([]string{run.Lost(last.Final.Node, cause)}, last.Reasons...)
		}
		s.final = final{Host: s.local.Facts(), Found: s.own.Forward.Damaged.Total()}
		if s.noteDamaged {
			s.final.Found++
		}
		parties[0].Host = s.final.Host
		s.reportInterval(parties, last.Elapsed, true)
		s.finish(s.summary(parties, &last))
	})
}
