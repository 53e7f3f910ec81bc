package run

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/host"
	"wireproof/internal/payload"
	"wireproof/internal/session"
	"wireproof/internal/wire"
	"wireproof/receiver"
	"wireproof/sender"
)

// stream is this end of one data connection.
type stream struct {
	plan
	conn    *session.Conn
	format  wire.Format
	sending bool
	opened  time.Time
	// peerView is the other end's socket, as of the handshake.
	peerView event.Socket

	sent     sender.Progress
	arrived  atomic.Int64
	reading  atomic.Bool
	verified [payload.NotGenerated + 1]atomic.Int64
	// abandoned says that this end gave the stream up, and has said why.
	abandoned atomic.Bool

	mu       sync.Mutex
	lastView *event.Socket

	// The fields below belong to the stream's goroutine until done opens.
	done    latch
	endedAt time.Time
	ending  *receiver.Ending
	// carried counts the payload that the stream stood for, damaged or not.
	carried int64
	// damage is where the stream's latest damage lay, if it had any.
	damage *signature
}

// addStream returns nil if the run takes no more streams.
func (r *run) addStream(p plan, conn *session.Conn, peerView event.Socket) *stream {
	s := &stream{plan: p, conn: conn, peerView: peerView, opened: time.Now().UTC(), done: newLatch()}
	s.sending = p.Direction == r.outward()
	s.format = r.Test.Format()
	s.format.Key = wire.NewKey(r.Secret, uint64(p.ID.Connection), p.ID.First, uint64(p.ID.Attempt))
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.alive.Err() != nil || r.ours.Final != nil || r.streams[p.ID] != nil {
		return nil
	}
	r.streams[p.ID] = s
	r.busy++
	if p.ID.Attempt == 0 {
		r.connectionsStarted++
	}
	return s
}

// stream finds one that is open, or that ended a short while ago.
func (r *run) stream(id streamID) *stream {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.streams[id]
}

// outward is the direction of what this end sends.
func (r *run) outward() event.Direction {
	if r.role == event.Dialer {
		return event.Forward
	}
	return event.Reverse
}

// carry runs a stream to its end.
func (r *run) carry(s *stream) {
	defer r.retire(s)
	if !r.await(r.begun) {
		return
	}
	ctx, cancel := context.WithCancel(r.stopping)
	defer cancel()
	if s.ID.Attempt > 0 {
		ctx = r.alive
	} else if s.Duration > 0 {
		defer time.AfterFunc(s.Duration, cancel).Stop()
	}
	work := r.receive
	if s.sending {
		work = r.send
	}
	if err := work(ctx, s); err != nil {
		r.abandon(s, fate(err))
	}
}

// abandon gives a stream up, and the run's chance to be intact with it.
func (r *run) abandon(s *stream, fate string) {
	if !s.abandoned.Load() {
		r.lose(fmt.Sprintf("connection %d at %s %s", s.ID.Connection, r.Name, fate))
	}
	s.reset()
}

func (r *run) abandonStreams() {
	r.mu.Lock()
	streams := r.openStreams()
	r.mu.Unlock()
	for _, s := range streams {
		s.reset()
	}
}

// openStreams needs the caller to hold mu.
func (r *run) openStreams() []*stream {
	var open []*stream
	for _, s := range r.streams {
		if !s.done.isOpen() {
			open = append(open, s)
		}
	}
	return open
}

// retire moves a stream's counts into the run's.
func (r *run) retire(s *stream) {
	s.close()
	view := s.socket()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ours.Tally.count(s)
	r.ours.Tally.Wire += s.conn.Written
	r.mss = max(r.mss, view.MSS)
	r.retransmissions = event.SumKnown(r.retransmissions, view.Retransmissions)
	s.endedAt = time.Now()
	s.done.open()
	r.rest()
}

// socket describes this end of the connection, as it is or as it was last.
func (s *stream) socket() event.Socket {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastView != nil {
		return *s.lastView
	}
	return host.Socket(s.conn.TCPConn)
}

func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastView == nil {
		s.lastView = new(host.Socket(s.conn.TCPConn))
		_ = s.conn.Close()
	}
}

// reset closes so that the peer cannot take it for a normal close.
func (s *stream) reset() {
	s.abandoned.Store(true)
	_ = s.conn.SetLinger(0)
	s.close()
}
