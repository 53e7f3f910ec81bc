package run

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/link/transport"
	"wireproof/run/followup"
)

// followsUp is false on loopback, where Linux checks no checksum, so no error can be the run's.
// It is false behind a TLS terminator too, which neither a datagram nor a segment crosses,
// and for a dialler that has no IP socket, but a command or a Unix one.
func (r *run) followsUp() bool {
	dialer, _ := inOrder(r.role, r.hosts.self, r.hosts.peer)
	_, notIP := netip.ParseAddrPort(dialer.Socket.Local)
	return notIP == nil && !strings.HasPrefix(r.Address, transport.TLSScheme) && !r.Test.IgnoreDiscarded &&
		!r.Test.UDP && !r.hosts.onLoopback()
}

// watchChecksums puts the first rise of this host's checksum errors into its status.
func (r *run) watchChecksums() {
	if !r.followsUp() || !r.receives() || !r.state.await(r.state.begun) {
		return
	}
	for ticks := time.Tick(control.Heartbeat); r.checksumErrors() == 0; {
		select {
		case <-r.state.stopping.Done():
			return
		case <-ticks:
		}
	}
}

// checksumErrors reads what this host's count has gained in the run.
func (r *run) checksumErrors() int64 {
	gained := r.hosts.watcher.ChecksumErrors()
	if gained > 0 {
		r.state.update(func(s *control.Status) { s.ChecksumErrors = gained })
	}
	return gained
}

// captureForFollowUp starts this end's capture if need be, and says what it has seen.
func (r *run) captureForFollowUp() *control.Answer {
	if err := r.recording.Start(); err != nil {
		return &control.Answer{Error: err.Error()}
	}
	a := &control.Answer{ChecksumErrors: r.checksumErrors()}
	if stats := r.recording.Stats(); stats.SawFrames {
		a.Captured, a.Missed, a.Resent = stats.Packets, stats.Missed, stats.Resent
	}
	return a
}

// followUp has any rise in either end's checksum errors followed up, until streams ends.
func (c *client) followUp(ctx, streams context.Context) {
	if !c.followsUp() {
		return
	}
	capturing := c.job
	capturing.Test.Capture = true
	follower := followup.Follower{
		Test: c.Test, Ports: c.job.ports(), Command: capturing.Command(), Datagrams: c.flows, Events: c.events,
		Alive: c.state.alive, Streams: streams,
		Ask: func(direction event.Direction, q control.Question) *control.Answer {
			if direction == event.Reverse {
				return c.answer(&q)
			}
			return c.channel.Ask(q, inspectTimeout)
		},
		Statuses: func() (_, _ control.Status) {
			now := c.state.snapshot()
			return now.ours, now.theirs
		},
		Pairs: func() []event.Pair { return c.pairs(c.state.snapshot()) },
		Record: func(result control.FollowUp) {
			c.state.update(func(s *control.Status) { s.FollowUps = append(s.FollowUps, result) })
		},
	}
	follower.Watch(ctx)
}
