package run

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"wireproof/internal/control"
	"wireproof/internal/datagram"
	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/internal/transport"
	"wireproof/report/say"
)

// TCP throws most damage away, and leaves only a count of checksum errors that
// is the whole host's. When a receiving end's count rises, the client finds out
// whether this run's path is the cause.

const (
	// followUpTime is how long datagrams look for damage, and followUpConnect how long their flows may take to open.
	followUpTime    = 3 * time.Second
	followUpConnect = 1500 * time.Millisecond
	// A follow-up has enough flows to take most routes, whatever -P is.
	leastFlows, mostFlows = 16, 256
	followUpPoll          = 50 * time.Millisecond
)

// followsUp is false on loopback, where Linux checks no checksum, so no error can be the run's.
// It is false behind a TLS terminator too, which neither a datagram nor a segment crosses,
// and for a dialler that has no IP socket, but a command or a Unix one.
func (r *run) followsUp() bool {
	dialer, _ := r.hosts.inOrder(r.role)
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

// follower is the client's part.
type follower struct {
	*client
	// open has the directions that have had no follow-up.
	open         []event.Direction
	streamsEnded latch
}

// followUp watches until the streams have ended, and then looks once more.
func (c *client) followUp(ctx context.Context, streamsEnded latch) {
	if !c.followsUp() {
		return
	}
	f := &follower{client: c, open: c.Test.Directions(), streamsEnded: streamsEnded}
	for ticks := time.Tick(followUpPoll); len(f.open) > 0 && !streamsEnded.isOpen(); {
		select {
		case <-streamsEnded.opened:
		case <-ticks:
			now := c.state.snapshot()
			f.follow(ctx, now.theirs.ChecksumErrors, now.ours.ChecksumErrors)
		}
	}
	var theirs int64
	if slices.Contains(f.open, event.Forward) && !f.damaged(event.Forward) {
		theirs = c.channel.Ask(control.Question{ChecksumErrors: true}, inspectTimeout).ChecksumErrors
	}
	f.follow(ctx, theirs, c.checksumErrors())
}

// follow takes the checksum errors of the host that receives each direction.
func (f *follower) follow(ctx context.Context, forward, reverse int64) {
	rises := map[event.Direction]int64{event.Forward: forward, event.Reverse: reverse}
	var due []event.Direction
	f.open = slices.DeleteFunc(f.open, func(direction event.Direction) bool {
		// Damage that has been seen needs no more proof.
		if rises[direction] > 0 && !f.damaged(direction) {
			due = append(due, direction)
		}
		return rises[direction] > 0
	})
	for _, try := range []func(context.Context, []event.Direction) []control.FollowUp{f.tryCapture, f.tryDatagrams} {
		if len(due) == 0 || f.aborted() {
			return
		}
		for _, result := range try(ctx, due) {
			f.state.update(func(s *control.Status) { s.FollowUps = append(s.FollowUps, result) })
			due = slices.DeleteFunc(due, func(d event.Direction) bool { return d == result.Direction })
		}
	}
}

func (f *follower) aborted() bool {
	return f.Test.OnMismatch == settings.Abort && (f.damaged(event.Forward) || f.damaged(event.Reverse))
}

func (f *follower) damaged(direction event.Direction) bool {
	return slices.ContainsFunc(f.pairs(f.state.snapshot()), func(pair event.Pair) bool {
		return pair.Direction == direction && pair.Mismatches > 0
	})
}

func (f *follower) tryDatagrams(ctx context.Context, directions []event.Direction) (results []control.FollowUp) {
	dialer, listener, err := f.exchange(ctx, directions)
	for _, direction := range directions {
		arrived, result := listener, event.FollowUp{By: event.ByDatagrams, Outcome: event.Unsettled}
		if direction == event.Reverse {
			arrived = dialer
		}
		result.Datagrams = arrived.Received
		switch {
		case arrived.Damaged > 0:
			result.Outcome = event.Ours
		case errors.Is(err, datagram.ErrBlocked):
			result.Reason, result.Port = err.Error(), f.udpPort()
		case err != nil:
			result.Reason = err.Error()
		}
		if result.Outcome == event.Unsettled {
			result.Command = f.settlingCommand()
		}
		results = append(results, control.FollowUp{Direction: direction, FollowUp: result})
	}
	return results
}

// exchange sends datagrams for a few seconds, and returns what each end counted.
func (f *follower) exchange(
	ctx context.Context, directions []event.Direction,
) (dialer, listener control.DatagramCounts, err error) {
	if ctx.Err() != nil || f.state.alive.Err() != nil || f.state.snapshot().theirs.Interrupted {
		return dialer, listener, errors.New(say.FollowUpCutShort)
	}
	parallel, ports := min(max(f.Test.Parallel, leastFlows), mostFlows), f.job.ports()
	if ports != nil {
		// The user has chosen the ports, perhaps to choose the route.
		parallel = min(f.Test.Parallel, mostFlows)
		ports = ports[:parallel*len(directions)]
	}
	f.events.Emit(&event.Notice{Message: say.FollowingUp})
	flows := control.Flows{Parallel: parallel, Directions: directions, MinBitrate: f.fairBitrate()}
	if err := f.openFlows(ctx, flows, ports); err != nil {
		return dialer, listener, err
	}
	sent := make(chan error, 1)
	go func() { sent <- f.sendFlows() }()
	for ticks := time.Tick(followUpPoll); len(sent) == 0 && ctx.Err() == nil; <-ticks {
		if f.aborted() {
			break
		}
	}
	dialer, listener = f.endFlows()
	return dialer, listener, <-sent
}

// fairBitrate is half of what the streams have carried each way.
func (f *follower) fairBitrate() int64 {
	const least, most = 1e6, 100e6
	now := f.state.snapshot()
	bits := 8 * float64(f.counts().Verified.Total()+now.theirs.Counts.Verified.Total())
	seconds := max(now.elapsed(), control.Heartbeat).Seconds()
	return int64(min(most, max(least, bits/seconds/2/float64(len(f.Test.Directions())))))
}

// settlingCommand is the same test with a capture, which sees the very segments.
func (f *follower) settlingCommand() string {
	job := f.job
	job.Test.Capture = true
	return job.Command()
}

// followUpOf is what a pair says of its receiver's checksum errors, or nil if they were not followed up.
func (r *run) followUpOf(pair event.Pair, now snapshot) *event.FollowUp {
	receiver := now.ours
	if pair.Direction == r.outward() {
		receiver = now.theirs
	}
	for _, result := range slices.Concat(now.ours.FollowUps, now.theirs.FollowUps) {
		if result.Direction != pair.Direction {
			continue
		}
		if result.By == event.ByCapture && pair.Discarded == 0 && result.Outcome == event.Ours {
			return nil // the damage that was seen meanwhile got past TCP, and says nothing of its errors
		}
		if pair.Discarded > 0 && result.Outcome != event.Ours {
			// A capture goes on to the end of the run, and has found a rare fault since.
			result.FollowUp = event.FollowUp{By: event.ByCapture, Outcome: event.Ours}
		}
		result.ChecksumErrors = receiver.ChecksumErrors
		if receiver.Final != nil && receiver.Final.TCPChecksumErrors != nil {
			result.ChecksumErrors = *receiver.Final.TCPChecksumErrors
		}
		return &result.FollowUp
	}
	return nil
}
