package run

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/control"
	"wireproof/internal/link/session"
	"wireproof/internal/link/transport"
	"wireproof/receiver/recording"
	"wireproof/sender"
)

// keepEnded is how long the peer may ask about a stream that has ended.
const keepEnded = 30 * time.Second

var errOver = errors.New("the run takes no more connections")

// streams holds one end's streams, and what they have counted. Any goroutine may call it.
type streams struct {
	open      control.Open
	secret    uint64
	outward   event.Direction
	roundTrip time.Duration
	recording *recording.Recording

	mu sync.Mutex
	// idle is signalled when no stream is running.
	idle           sync.Cond
	closed         bool
	offered        map[control.StreamID]offer
	running, ended map[control.StreamID]*stream
	// delivered measures all that this end sends, and usualWindow is a stream's share of that.
	delivered   sender.Meter
	usualWindow int64
	past        past
}

// offer is a connection that the client has yet to confirm.
type offer struct {
	*socket
	try int
}

// past is what is kept of the streams that have ended.
type past struct {
	counts          control.Counts
	connections     int64
	mss             int
	retransmissions *int64
	results         []control.StreamResult
}

func newStreams(open control.Open, secret uint64, outward event.Direction, roundTrip time.Duration) *streams {
	all := &streams{
		open: open, secret: secret, outward: outward, roundTrip: roundTrip, delivered: sender.NewMeter(roundTrip),
		offered: map[control.StreamID]offer{},
		running: map[control.StreamID]*stream{}, ended: map[control.StreamID]*stream{},
	}
	all.idle.L = &all.mu
	return all
}

// offer replies to a join, and holds its connection until confirm, in place of any earlier try.
func (all *streams) offer(join *control.Join, socket *socket, reply *control.Reply) error {
	reply.Socket = transport.Describe(socket.conn.Conn)
	// The reply goes under the lock, as the client may confirm as soon as it has that.
	all.mu.Lock()
	defer all.mu.Unlock()
	earlier, again := all.offered[join.ID]
	if all.closed || again && earlier.try >= join.Try || len(all.offered) > all.open.Test.Descriptors() {
		return errOver
	}
	if again {
		earlier.reset()
		all.recording.Remove(join.ID, earlier.tap)
	}
	all.recording.Add(join.ID, socket.tap)
	_ = session.Reply(socket.conn, reply)
	all.offered[join.ID] = offer{socket, join.Try}
	return nil
}

// confirm makes a stream of an offer. If there is a stream, the caller must carry it.
func (all *streams) confirm(plan control.Plan) (*stream, error) {
	all.mu.Lock()
	offered, ok := all.offered[plan.ID]
	delete(all.offered, plan.ID)
	all.mu.Unlock()
	if !ok {
		return nil, fmt.Errorf("connection %d never reached the receiver", plan.ID.Connection)
	}
	if plan.Pinned {
		_ = transport.Tune(offered.conn.Conn, transport.Tuning{Pinned: true})
	}
	return all.add(plan, offered.socket)
}

func (all *streams) formatOf(id control.StreamID) wire.Format {
	format := all.open.Test.Format()
	format.Key = wire.NewKey(all.secret, uint64(id.Connection), id.Frame, uint64(id.Attempt))
	if all.open.Windowed && id.Attempt == 0 && all.open.Test.Length == 0 && format.Length > sender.ShortFrame {
		format.Short = sender.ShortFrame
	}
	return format
}

// add resets the connection if the run takes no more.
func (all *streams) add(plan control.Plan, socket *socket) (*stream, error) {
	s := &stream{Plan: plan, socket: socket, sending: plan.Direction == all.outward, done: newLatch()}
	s.format = all.formatOf(plan.ID)
	windowed := all.open.Windowed && plan.ID.Attempt == 0
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed || all.running[plan.ID] != nil {
		s.reset()
		return nil, errOver
	}
	if windowed && s.sending {
		s.window = sender.NewWindow(all.roundTrip, all.usualWindow)
	}
	all.running[plan.ID] = s
	if plan.ID.Attempt == 0 {
		all.past.connections++
	}
	return s, nil
}

// retire moves the counts of a stream that has ended into the run's.
func (all *streams) retire(s *stream) {
	view := s.view()
	all.recording.Remove(s.ID, s.tap)
	all.mu.Lock()
	defer all.mu.Unlock()
	s.addTo(&all.past.counts)
	all.past.mss = max(all.past.mss, view.MSS)
	all.past.retransmissions = event.SumKnown(all.past.retransmissions, view.Retransmissions)
	if all.open.Itemised && !s.sending && s.ID.Attempt == 0 {
		all.past.results = append(all.past.results, control.StreamResult{
			Connection: s.ID.Connection, Direction: s.Direction, MSS: s.peerView.MSS,
			SourcePort:    event.SourcePort(s.Direction, s.peerView, view),
			BytesVerified: s.bytesVerified(), Mismatches: s.mismatches + s.discarded.Load(),
		})
	}
	s.endedAt = time.Now()
	s.done.open()
	delete(all.running, s.ID)
	all.ended[s.ID] = s
	if len(all.running) == 0 {
		all.idle.Broadcast()
	}
}

// find returns a stream that is running, or that ended a short while ago.
func (all *streams) find(id control.StreamID) *stream {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.running[id]; s != nil {
		return s
	}
	return all.ended[id]
}

func (all *streams) tapOf(id control.StreamID) *recording.Tap {
	if s := all.find(id); s != nil {
		return s.tap
	}
	return nil
}

// list returns the running streams, and forgets those that ended long ago.
func (all *streams) list() []*stream {
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.ended, func(_ control.StreamID, s *stream) bool { return time.Since(s.endedAt) > keepEnded })
	return slices.Collect(maps.Values(all.running))
}

// close waits until no stream is running, and takes no more.
func (all *streams) close() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for len(all.running) > 0 {
		all.idle.Wait()
	}
	all.closed = true
}

func (all *streams) resetAll() {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.closed = true
	// All at once, as a TLS connection first looks for its peer's alert.
	var resets sync.WaitGroup
	for _, s := range all.running {
		resets.Go(s.reset)
	}
	for _, offered := range all.offered {
		resets.Go(offered.reset)
	}
	resets.Wait()
}

// count changes the run's own counts, such as those of damage and retries.
func (all *streams) count(change func(*control.Counts)) {
	all.mu.Lock()
	defer all.mu.Unlock()
	change(&all.past.counts)
}

func (all *streams) counts() control.Counts {
	all.mu.Lock()
	defer all.mu.Unlock()
	counts := all.past.counts
	for _, s := range all.running {
		s.addTo(&counts)
	}
	return counts
}

func (all *streams) history() past {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.past
}
