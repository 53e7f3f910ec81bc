package discard

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/run/core"
	"wireproof/run/udp"
)

const (
	// Datagrams may carry one part in firstShare of the streams' payload, up to firstBytes, which
	// shows a frequent fault soon. Beyond that they get one part in laterShare.
	firstShare, firstBytes, laterShare = 8, 1 << 20, 32
	// afterRetransmission is how long they go on after the latest.
	afterRetransmission = 2 * time.Second
	// A share has enough flows to take most routes, whatever -P is.
	leastFlows, mostFlows = 16, 256
)

// share decides how much the end that sends a direction may send as datagrams.
type share struct {
	run  *core.Run
	peer *core.Peer
	// allowance is their payload in all. It rises while the streams retransmit.
	allowance atomic.Int64

	mu sync.Mutex
	// sockets has what each one had counted at the last reading.
	sockets map[transport.Conn]transport.Segments
	// latest is when a retransmission was last seen.
	latest time.Time

	// Only poll uses these: the streams' payload at the last one, and how much of it was sent while they retransmitted.
	sent, sentMeanwhile int64
}

func newShare(r *core.Run, peer *core.Peer) *share {
	return &share{run: r, peer: peer, sockets: map[transport.Conn]transport.Segments{}}
}

func (s *share) add(conn transport.Conn) (closing func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sockets[conn] = transport.Segments{}
	return func() {
		s.read(conn)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sockets, conn)
	}
}

// read counts what a socket has sent since its last reading.
func (s *share) read(conn transport.Conn) {
	now, known := transport.SegmentsOf(conn)
	s.mu.Lock()
	defer s.mu.Unlock()
	before, watched := s.sockets[conn]
	if !known || !watched {
		return
	}
	s.sockets[conn] = now
	// The kernel's counts have 32 bits. A reading that another has overtaken gains less than
	// nothing, and the next makes up for it.
	sent, again := int64(int32(now.Sent-before.Sent)), int64(int32(now.Retransmitted-before.Retransmitted))
	s.peer.Count(s.run.Outward(), func(c *core.Counts) {
		c.Segments.Sent, c.Segments.Retransmitted = c.Segments.Sent+sent, c.Segments.Retransmitted+again
	})
	if again > 0 {
		if s.latest.IsZero() {
			s.run.Announce()
		}
		s.latest = time.Now()
	}
}

func (s *share) poll() (pause time.Duration) {
	s.mu.Lock()
	conns := slices.Collect(maps.Keys(s.sockets))
	s.mu.Unlock()
	for _, conn := range conns {
		s.read(conn)
	}
	s.mu.Lock()
	active := time.Since(s.latest) < afterRetransmission
	s.mu.Unlock()
	own := s.peer.Own()
	sent := own.Of(s.run.Outward()).Sent
	if active {
		s.sentMeanwhile += sent - s.sent
		s.allowance.Store(min(sent/firstShare, firstBytes+s.sentMeanwhile/laterShare, s.room(sent)))
	}
	s.sent = sent
	// The pause is short at first, so that a short run has time for its share.
	const eachSocket = 200 * time.Microsecond
	return max(min(max(leastPause, s.run.Snapshot().Elapsed()/8), longestWindow), time.Duration(len(conns))*eachSocket)
}

// room is how much of -n the streams have left for datagrams. They take no part of a payload file.
func (s *share) room(sent int64) int64 {
	switch test := &s.run.Test; {
	case test.Bytes == 0:
		return math.MaxInt64
	case test.PayloadFile != "":
		return 0
	default:
		return int64(test.Bytes)/int64(len(test.Directions())) - sent
	}
}

// Beside returns the dialler's carrier of streams, with datagrams beside them once they retransmit.
func (w *Watch) Beside(streams core.Carrier, datagrams *udp.Dialer) core.Carrier {
	return beside{streams, w, datagrams}
}

type beside struct {
	core.Carrier
	watch     *Watch
	datagrams *udp.Dialer
}

func (b beside) Carry() {
	ctx, streamsEnded := context.WithCancel(b.watch.run.Stopping)
	var sharing sync.WaitGroup
	sharing.Go(func() {
		if b.watch.awaitRetransmission(ctx) {
			b.datagrams.Share(ctx, min(max(b.watch.run.Test.Parallel, leastFlows), mostFlows))
		}
	})
	b.Carrier.Carry()
	streamsEnded()
	sharing.Wait()
}

// awaitRetransmission returns false if ctx ends first, or if damage has been seen, which needs no more proof.
func (w *Watch) awaitRetransmission(ctx context.Context) (due bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	poll(ctx, func() time.Duration {
		total := w.run.Total(w.peer)
		if total.Forward.Segments.Retransmitted+total.Reverse.Segments.Retransmitted > 0 {
			due = total.Forward.Damaged.Total()+total.Reverse.Damaged.Total() == 0
			cancel()
		}
		return min(max(leastPause, w.run.Snapshot().Elapsed()/8), control.Heartbeat)
	})
	return due
}
