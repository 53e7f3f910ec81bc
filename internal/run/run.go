// Package run is one test, for either end: it joins session, sender, receiver
// and mirror.
//
// A run is one control connection and many data streams, all opened by the
// dialling side. Each stream carries data one way and has one goroutine at each
// end. The ends differ only in who dials (dial.go, serve.go); the rest is shared.
package run

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/host"
	"wireproof/internal/session"
	"wireproof/mirror"
)

// End is what one process brings to its runs.
type End struct {
	Name   string
	Labels event.Labels
	Token  session.Token
	// Events is called from many goroutines.
	Events event.Sink
	Dumps  Keeper
}

// Keeper stores dumps. It must not hold on to one after Keep returns.
type Keeper interface {
	// Keep says whether it kept the dump, and in which file if in one.
	Keep(*mirror.Dump) (path string, kept bool)
}

// maxReasons is enough to see what went wrong; the rest repeat it.
const maxReasons = 3

// run is one end's state.
type run struct {
	End
	opening
	role    event.Role
	control *link[message]
	// self and peer are as the handshake told them.
	self, peer greeting
	watcher    *host.Watcher
	opened     time.Time
	supply     *supply
	questions  questions
	// resend has a retry stream opened and run to its end.
	resend func(plan) error

	// stopping ends when senders should finish their streams, and alive when
	// the control connection is gone and nothing is worth waiting for.
	stopping, alive context.Context
	stop, die       context.CancelFunc
	begun           latch
	peerFinished    latch
	peerFinal       latch
	// nudge asks for a heartbeat now.
	nudge       chan struct{}
	background  sync.WaitGroup
	statusOrder sync.Mutex

	mu sync.Mutex
	// idle is signalled when busy, the count of streams and reports, falls to 0.
	idle      sync.Cond
	busy      int
	began     time.Time
	stoppedAt time.Time
	// lastGood is when the peer was last heard, with nothing lost.
	lastGood           time.Time
	streams            map[streamID]*stream
	ours, theirs       status
	evidence           ledger
	lastInterval       sample
	mss                int
	retransmissions    *int64
	connectionsStarted int64
}

func newRun(end End, role event.Role, conn *session.Conn, open opening) *run {
	r := &run{
		End: end, opening: open, role: role, opened: time.Now().UTC(),
		control:      newLink[message](conn, open.Secret, role, open.Test.StallTimeout.Std()),
		begun:        newLatch(),
		peerFinished: newLatch(),
		peerFinal:    newLatch(),
		nudge:        make(chan struct{}, 1),
		streams:      map[streamID]*stream{},
	}
	r.idle.L, r.lastGood = &r.mu, r.opened
	r.alive, r.die = context.WithCancel(context.Background())
	r.stopping, r.stop = context.WithCancel(r.alive)
	return r
}

// greet describes this end of a control connection.
func (e End) greet(socket event.Socket, address string, watcher *host.Watcher) greeting {
	g := greeting{Host: watcher.Description(), Socket: socket}
	g.Host.Node, g.Host.Labels = event.Node{Name: e.Name, Address: address}, e.Labels
	g.Machine, _ = os.Hostname()
	return g
}

// start sets the control connection going. The end of ctx drains the run.
func (r *run) start(ctx context.Context) {
	r.control.written.Add(r.control.conn.Written)
	r.background.Go(r.listen)
	r.background.Go(r.beat)
	r.background.Go(r.watch)
	r.background.Go(func() {
		select {
		case <-ctx.Done():
			r.update(func(s *status) { s.Interrupted = r.stopping.Err() == nil })
			r.stop()
		case <-r.stopping.Done():
		}
		r.update(func(s *status) { s.Stop, r.stoppedAt = true, time.Now() })
		<-r.alive.Done()
		r.abandonStreams()
	})
}

// begin starts the clock, once every connection is open.
func (r *run) begin() {
	r.update(func(s *status) { s.Begun, r.began = true, time.Now() })
	r.emit(r.startEvent())
	r.begun.open()
}

// update changes this end's status and tells the peer.
func (r *run) update(change func(*status)) {
	r.mu.Lock()
	change(&r.ours)
	r.mu.Unlock()
	select {
	case r.nudge <- struct{}{}:
	default:
	}
}

// lose records why the run cannot be intact, and winds it down.
func (r *run) lose(reason string) {
	r.update(func(s *status) {
		if len(s.Reasons) < maxReasons && r.alive.Err() == nil && !slices.Contains(s.Reasons, reason) {
			s.Reasons = append(s.Reasons, reason)
		}
	})
	r.stop()
}

// hasLost says whether either end has lost anything.
func (r *run) hasLost() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.ours.Reasons)+len(r.theirs.Reasons) > 0
}

// await waits for a latch, and says whether it opened before the run died.
func (r *run) await(l latch) bool {
	select {
	case <-l.opened:
	case <-r.alive.Done():
	}
	return l.isOpen()
}

func (r *run) awaitIdle() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.busy > 0 {
		r.idle.Wait()
	}
}

// rest ends one piece of the work that busy counts. The caller holds mu.
func (r *run) rest() {
	if r.busy--; r.busy == 0 {
		r.idle.Broadcast()
	}
}

// release frees everything, once the control connection has ended.
func (r *run) release() {
	<-r.alive.Done()
	r.awaitIdle()
	r.control.end()
	_ = r.control.conn.Close()
	r.background.Wait()
	r.supply.release()
}

func (r *run) emit(e event.Event) {
	e.Head().Run, e.Head().Parent = r.Run, r.Parent
	r.Events.Emit(event.Stamp(e))
}

func describe(node event.Node) string { return fmt.Sprintf("%s (%s)", node.Name, node.Address) }
