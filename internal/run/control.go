package run

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"wireproof/internal/event"
)

const heartbeat = 250 * time.Millisecond

// listen handles the peer's messages. It never writes, so that two ends with
// full buffers cannot wait for each other.
func (r *run) listen() {
	defer r.die()
	err := r.control.listen(r.deliver, r.reportControl)
	r.mu.Lock()
	defer r.mu.Unlock()
	// Some proxies answer a half-close by closing both ways, and lose the
	// trailer. After the peer's last word, that is no loss.
	loss, _ := errors.AsType[linkLoss](err)
	if (err == nil || loss.betweenMessages) && (r.peerFinal.isOpen() || r.ours.Failure+r.theirs.Failure != "") {
		return
	}
	if err == nil {
		err = errors.New("it left before the run was over")
	}
	r.ours.Reasons = slices.Insert(r.ours.Reasons, 0, fmt.Sprintf("lost %s: %v", describe(r.peer.Host.Node), err))
	if r.theirs.Final == nil {
		// Whoever is blocked on a dead peer must not wait for it.
		_ = r.control.conn.Close()
	}
}

func (r *run) deliver(m *message) {
	switch {
	case m.Status != nil:
		r.hear(m.Status)
	case m.Mismatch != nil:
		r.adopt(m.Mismatch)
	case m.Question != nil:
		r.background.Go(func() { r.control.send(&message{Answer: r.answer(m.Question)}) })
	case m.Answer != nil:
		r.questions.resolve(m.Answer)
	case m.File != nil && !r.begun.isOpen():
		r.supply.receiveFile(m.File)
	}
}

func (r *run) hear(s *status) {
	r.mu.Lock()
	if r.theirs = *s; len(r.ours.Reasons)+len(s.Reasons) == 0 {
		r.lastGood = time.Now()
	}
	r.mu.Unlock()
	if s.Stop {
		r.stop()
	}
	if s.Begun && r.role == event.Listener && !r.begun.isOpen() {
		r.begin()
	}
	if s.Tick && r.begun.isOpen() {
		r.emitInterval()
	}
	if s.Finished {
		r.peerFinished.open()
	}
	if s.Final != nil {
		r.peerFinal.open()
	}
	if s.Failure != "" {
		r.control.end()
	}
}

// beat sends this end's status: regularly, on each change, and at the end of
// each interval. The peer's ticks time the intervals, as its counts come with them.
func (r *run) beat() {
	pulse := time.NewTicker(min(heartbeat, r.Test.StallTimeout.Std()/4))
	defer pulse.Stop()
	var ticks <-chan time.Time
	for begun := r.begun.opened; ; {
		tick := false
		select {
		case <-r.alive.Done():
			return
		case <-begun:
			begun, ticks = nil, time.Tick(r.Test.Interval.Std())
			continue
		case now := <-ticks:
			// The last interval takes in the drain, which alone would be a sliver.
			tick = (now.Sub(r.began)-r.Test.Limit()).Abs() > r.Test.Interval.Std()/2 || r.Test.Limit() == 0
		case <-pulse.C:
		case <-r.nudge:
		}
		r.sendStatus(tick)
	}
}

func (r *run) sendStatus(tick bool) {
	// Statuses must leave in the order in which they were taken.
	r.statusOrder.Lock()
	defer r.statusOrder.Unlock()
	r.mu.Lock()
	s := r.ours
	s.Tally, s.Elapsed, s.Tick = r.tally(), r.elapsed(), tick && s.Final == nil
	r.mu.Unlock()
	r.control.send(&message{Status: &s})
}

// finalise closes this end's books and tells the peer.
func (r *run) finalise() {
	r.awaitIdle()
	facts := r.facts()
	r.mu.Lock()
	r.ours.Tally.Wire += r.control.written.Load()
	r.ours.Final = &facts
	r.mu.Unlock()
	r.sendStatus(false)
}

// facts describes this host, and the sockets of the streams that have ended.
func (r *run) facts() event.Host {
	facts := r.watcher.Facts()
	facts.Node, facts.Labels = r.self.Host.Node, r.Labels
	r.mu.Lock()
	defer r.mu.Unlock()
	facts.MSS, facts.Retransmissions = r.mss, r.retransmissions
	return facts
}
