package udp

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/run/core"
)

// Session is one end of a run's flows. It receives from when it is made until Close.
type Session struct {
	config SessionConfig
	key    key
	id     sessionID
	opened time.Time
	flows  []*flow
	// format has no key, and is nil until the ends have settled the length of a frame.
	format atomic.Pointer[wire.Format]
	// changed wakes the one goroutine that waits for a message.
	changed chan struct{}

	// damaged has the datagrams that wait to be examined. held counts their bytes, and those of the unknown ones.
	damaged   chan damaged
	held      atomic.Int64
	examining sync.WaitGroup
	// release takes the session off its sockets.
	release func()

	// mu guards what follows, and the flows' fields that say so.
	mu             sync.Mutex
	closed         bool
	sent, received core.Counts
	// due counts the frames that the peer is known to have sent, and unknown the datagrams that the flows hold.
	due, unknown int64
	// reported is this end's last report, and theirs the peer's.
	reported, theirs progress
	peerBuffer       int
	rtt              time.Duration
}

// progress is the counts of a report, and its time at this end.
type progress struct {
	due, arrived, verified int64
	at                     time.Time
}

type flow struct {
	index      uint32
	connection uint32
	key        wire.Key
	direction  event.Direction
	outward    bool
	// route is nil at the listener until the dialler has proved its address.
	route atomic.Pointer[route]
	// rechecksummed says that its datagrams arrive with a checksum, which something on the path has written.
	rechecksummed atomic.Bool
	// sent belongs to the goroutine that sends.
	sent uint64

	// Session.mu guards the rest.
	seen     *seen
	unknown  []unknown
	verified int64
	// serial and greeted are of the latest hello; peer is the peer's latest hello or welcome.
	serial  uint64
	greeted time.Time
	peer    message
	// probed is the largest probe that was answered.
	probed int
}

func newSession(config SessionConfig, outward event.Direction) *Session {
	s := &Session{
		config: config, key: newKey(&config), opened: time.Now(),
		changed: make(chan struct{}, 1), damaged: make(chan damaged, maxQueue),
	}
	s.id = s.key.session()
	for i := range uint32(config.flows()) {
		f := &flow{index: i, connection: config.First + i, direction: config.Directions[int(i)/config.Parallel]}
		f.outward, f.key = f.direction == outward, wire.NewKey(config.Secret, uint64(f.connection))
		if !f.outward {
			f.seen = new(seen)
		}
		s.flows = append(s.flows, f)
	}
	s.examining.Go(func() {
		for d := range s.damaged {
			config.Damaged(s.examine(d))
		}
	})
	return s
}

// Close stops receiving. When it returns, SessionConfig.Damaged has had every damaged datagram.
func (s *Session) Close() {
	s.mu.Lock()
	first := !s.closed
	for _, f := range s.flows {
		s.placeUnknown(f, true)
	}
	s.closed = true
	s.mu.Unlock()
	if first {
		s.release()
		close(s.damaged)
	}
	s.examining.Wait()
}

// Counts is what this end has counted so far.
func (s *Session) Counts() (sent, received core.Counts) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent, s.received
}

// results has one for each flow that has joined, and that this end receives.
func (s *Session) results() (results []core.FlowResult) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.flowsWhere(func(f *flow) bool { return !f.outward && f.route.Load() != nil }) {
		theirs, ours := f.views()
		results = append(results, core.FlowResult{
			Connection: f.connection, Direction: f.direction, SourcePort: event.SourcePort(f.direction, theirs, ours),
			BytesVerified: f.verified, Datagram: true,
		})
	}
	return results
}

// views needs Session.mu.
func (f *flow) views() (theirs, ours event.Socket) {
	way := f.route.Load()
	return view(f.peer.Local, f.peer.Remote), view(pack(way.local), pack(way.remote))
}

func (s *Session) settle(length int) {
	format := s.config.Frames.Format
	format.Length = length
	s.format.CompareAndSwap(nil, &format)
}

// tell sends a message on a flow, padded to size.
func (s *Session) tell(f *flow, way *route, m message, size int) error {
	m.Session, m.Flow, m.Buffer = s.id, f.index, uint32(way.socket.buffer)
	m.Local, m.Remote = pack(way.local), pack(way.remote)
	return way.writeOne(s.key.seal(m, size))
}

func (s *Session) signal() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// await says whether done, which runs under mu, came to hold within timeout.
func (s *Session) await(ctx context.Context, timeout time.Duration, done func() bool) bool {
	var timer <-chan time.Time
	for expired := false; ; {
		s.mu.Lock()
		holds := done()
		s.mu.Unlock()
		if holds || expired {
			return holds
		}
		if timer == nil {
			timer = time.After(timeout)
		}
		select {
		case <-s.changed:
		case <-timer:
			expired = true
		case <-ctx.Done():
			expired = true
		}
	}
}

// flowsWhere lists the flows that match.
func (s *Session) flowsWhere(match func(*flow) bool) []*flow {
	return slices.DeleteFunc(slices.Clone(s.flows), func(f *flow) bool { return !match(f) })
}
