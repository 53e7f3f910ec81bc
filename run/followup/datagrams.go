package followup

import (
	"context"
	"errors"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/run/udp"
)

// A follow-up has enough flows to take most routes, whatever -P is.
const leastFlows, mostFlows = 16, 256

// tryDatagrams returns a result for each direction, settled or not.
func (f *Follower) tryDatagrams(ctx context.Context, directions []event.Direction) (results []control.FollowUp) {
	dialer, listener, err := f.exchange(ctx, directions)
	for _, direction := range directions {
		_, arrived := event.Orient(direction, dialer, listener)
		result := event.FollowUp{By: event.ByDatagrams, Outcome: event.Unsettled, Datagrams: arrived.Received}
		switch {
		case arrived.Damaged > 0:
			result.Outcome = event.Ours
		case errors.Is(err, udp.ErrBlocked):
			result.Reason, result.Port = err.Error(), int(f.Datagrams.Remote.Port())
		case err != nil:
			result.Reason = err.Error()
		}
		if result.Outcome == event.Unsettled {
			result.Command = f.Command
		}
		results = append(results, control.FollowUp{Direction: direction, FollowUp: result})
	}
	return results
}

// exchange sends datagrams for a few seconds, and returns what each end counted.
func (f *Follower) exchange(ctx context.Context, ways []event.Direction) (here, there event.Datagrams, _ error) {
	if _, peer := f.Statuses(); ctx.Err() != nil || f.Alive.Err() != nil || peer.Interrupted {
		return here, there, errors.New(followUpCutShort)
	}
	parallel, ports := min(max(f.Test.Parallel, leastFlows), mostFlows), f.Ports
	if ports != nil {
		// The user has chosen the ports, perhaps to choose the route.
		parallel = min(f.Test.Parallel, mostFlows)
		ports = ports[:parallel*len(ways)]
	}
	f.Events.Emit(&event.Notice{Message: followingUp})
	flows := control.Flows{Parallel: parallel, Directions: ways, MinBitrate: f.fairBitrate()}
	if err := f.Datagrams.Open(ctx, flows, ports); err != nil {
		return here, there, err
	}
	sent := make(chan error, 1)
	go func() { sent <- f.Datagrams.Send() }()
	for len(sent) == 0 && ctx.Err() == nil && !f.aborted() {
		time.Sleep(poll)
	}
	here, there = f.Datagrams.Finish()
	return here, there, <-sent
}

// fairBitrate is half of what the streams have carried each way.
func (f *Follower) fairBitrate() int64 {
	const least, most = 1e6, 100e6
	var bits float64
	for _, pair := range f.Pairs() {
		bits += 8 * float64(pair.BytesVerified)
	}
	seconds := max(time.Since(f.began), control.Heartbeat).Seconds()
	return int64(min(most, max(least, bits/seconds/2/float64(len(f.Test.Directions())))))
}

// followingUp is a notice, and FollowUpCutShort a follow-up's reason.
const (
	followingUp      = "TCP checksum errors are rising; sending datagrams to see whether this path is the cause"
	followUpCutShort = "the run was cut short"
)
