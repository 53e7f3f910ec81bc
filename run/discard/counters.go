package discard

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/host"
	"wireproof/internal/link/transport"
	"wireproof/internal/phrase"
	"wireproof/receiver/capture"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
	"wireproof/run/stream"
)

const (
	// The sockets are read every leastPause, and the host's counters when those have
	// dropped something, or else after longestWindow.
	leastPause, longestWindow = 5 * time.Millisecond, 50 * time.Millisecond
	// Reading takes about one part in busyShare of the time, at most.
	busyShare = 20
	// At first, and after the first eagerReads drops, the pause is shorter, so that a brief run has enough windows.
	eagerPause, eagerReads = 500 * time.Microsecond, 64
	// bytesGrace is how long a capture or datagrams get to show the bytes of damage that counters have shown.
	bytesGrace = time.Second
	// longestReport is the most time between two reports of the same flow. It doubles from bytesGrace.
	longestReport = time.Minute
)

// counters finds the segments that the run's own sockets dropped for their checksum.
type counters struct {
	run       *core.Run
	peer      *core.Peer
	recording *capture.Recording

	mu      sync.Mutex
	sockets map[*socket]bool

	// Only poll and close use the rest. last is the host's reading from just before the
	// sockets', and settled from just after.
	last, settled host.Drops
	known         bool
	lastRead      time.Time
	eagerReads    int
	evidence      evidenceOfDrops
	// hit has the sockets with drops that are yet to be reported.
	hit map[*socket]bool
	// due is when they are, once chance is ruled out, and between how long the next report waits.
	due     time.Time
	between time.Duration
}

// socket is one connection that this end reads.
type socket struct {
	stream.Connection
	// seen is its counts at the last reading, and final those at its close.
	seen  transport.Segments
	final *transport.Segments
	// counted is its drops that checksum errors explain, and reported those that a mismatch has told of.
	counted, reported int64
}

func newCounters(r *core.Run, peer *core.Peer, recording *capture.Recording) *counters {
	c := &counters{run: r, peer: peer, recording: recording, sockets: map[*socket]bool{}, hit: map[*socket]bool{}}
	c.last, c.known = host.ReadDrops()
	c.settled, c.lastRead, c.between = c.last, time.Now(), bytesGrace
	return c
}

func (c *counters) add(connection stream.Connection) (closing func()) {
	s := &socket{Connection: connection}
	s.seen, _ = transport.SegmentsOf(s.Conn)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sockets[s] = true
	return func() {
		final, _ := transport.SegmentsOf(s.Conn)
		c.mu.Lock()
		defer c.mu.Unlock()
		s.final = &final
	}
}

func (c *counters) poll() (pause time.Duration) {
	began := time.Now()
	if !c.known {
		return time.Hour
	}
	dropped := c.anyDropped()
	pause = max(min(c.run.Snapshot().Elapsed()/32, leastPause), eagerPause, busyShare*time.Since(began))
	if dropped || began.Sub(c.lastRead) >= longestWindow {
		c.read()
	}
	switch {
	case !dropped:
	case c.eagerReads < eagerReads:
		c.eagerReads++
		pause = eagerPause
	case c.evidence.errors == 0:
		// These were only duplicates, which some paths have all the time.
		pause = max(pause, longestWindow)
	default:
		pause = max(pause, min(busyShare*time.Since(began), longestWindow))
	}
	if !c.due.IsZero() && began.After(c.due) {
		c.report()
		c.due, c.between = began.Add(c.between), min(2*c.between, longestReport)
	}
	return pause
}

func (c *counters) anyDropped() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for s := range c.sockets {
		if s.final == nil && transport.Dropped(s.Conn) > s.seen.Dropped {
			return true
		}
	}
	return false
}

// takeDrops returns how many segments with data each socket has dropped since the last call.
func (c *counters) takeDrops() (bySocket map[*socket]int64, sum int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	bySocket = map[*socket]int64{}
	for s := range c.sockets {
		now := s.seen
		if s.final != nil {
			now = *s.final
			delete(c.sockets, s)
		} else if transport.Dropped(s.Conn) > s.seen.Dropped {
			now, _ = transport.SegmentsOf(s.Conn)
		}
		if drops := now.Dropped - s.seen.Dropped - (now.Empty - s.seen.Empty); drops > 0 {
			bySocket[s], sum = drops, sum+drops
		}
		s.seen = now
	}
	return bySocket, sum
}

// read takes one window. The host's counters are read on both sides of the sockets',
// so that whatever caused a drop in the window has been counted within it.
func (c *counters) read() {
	before, ok := host.ReadDrops()
	if !ok {
		return
	}
	bySocket, drops := c.takeDrops()
	after := before
	if drops > 0 {
		after, _ = host.ReadDrops()
	}
	outer, newSocket := after.Since(c.last), false
	for s := range bySocket {
		newSocket = newSocket || s.counted == 0
	}
	explained := c.evidence.add(window{
		length: time.Since(c.lastRead), drops: drops, sockets: len(bySocket), newSocket: newSocket,
		leastErrors: before.TCPChecksum - c.settled.TCPChecksum, mostErrors: outer.TCPChecksum,
		newErrors: after.TCPChecksum - c.settled.TCPChecksum, otherCauses: outer.TCPOther > 0,
	})
	c.last, c.settled, c.lastRead = before, after, time.Now()
	c.peer.Count(c.run.Inward(), func(counts *core.Counts) {
		counts.Segments.ChecksumErrors, counts.Segments.MaybeOurs = c.evidence.errors, c.evidence.maybeOurs
	})
	if !explained {
		return
	}
	for s, drops := range bySocket {
		s.counted, c.hit[s] = s.counted+drops, true
	}
	_ = c.recording.Start() // without the privilege, the counts stand alone
	if c.due.IsZero() && c.evidence.ruledOut {
		c.due = time.Now().Add(bytesGrace)
	}
}

// report makes a mismatch of each socket's new drops, unless other damage has been seen, which says more.
func (c *counters) report() {
	own := c.peer.Own()
	if inward := own.Of(c.run.Inward()); inward.Damaged.Total() > 0 {
		clear(c.hit)
		return
	}
	inOrder := func(a, b *socket) int { return cmp.Compare(a.Plan.ID.Connection, b.Plan.ID.Connection) }
	for _, s := range slices.SortedFunc(maps.Keys(c.hit), inOrder) {
		m := event.Mismatch{
			Direction:  s.Plan.Direction,
			Connection: s.Plan.ID.Connection,
			Attempt:    s.Plan.ID.Attempt,
			Shape:      string(s.Plan.Shape),
			Segment:    s.counted,
			Frames:     s.counted - s.reported,
			Discarded:  true,
			Counted:    true,
		}
		s.reported = s.counted
		finding := "TCP discarded " + phrase.Counted(m.Frames, "segment") + " with a wrong checksum"
		c.run.Report(c.peer, evidence.Unseen(m, finding), s.Sockets)
	}
	clear(c.hit)
}

func (c *counters) close() {
	if c.known {
		c.read()
	}
	if !c.due.IsZero() {
		c.report()
	}
	if stats := c.recording.Stats(); stats.SawFrames {
		c.peer.Count(c.run.Inward(), func(counts *core.Counts) { counts.Segments.Captured = stats.Packets })
	}
}
