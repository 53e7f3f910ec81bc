// Package discard finds the damage that TCP's checksum throws away, and that so
// never reaches a stream's reader. It needs no privilege, and has two ways:
//
//   - The receiving end matches the drops of the run's own sockets with its host's
//     checksum errors (counters.go). It then starts a capture if it may, to get the bytes.
//   - A firewall or NAT drops a damaged segment before TCP counts it, which leaves only a
//     retransmission. So while streams retransmit, datagrams go beside them (share.go).
package discard

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"wireproof/receiver/capture"
	"wireproof/run/core"
	"wireproof/run/stream"
)

// Watch is one end's part. Any goroutine may call it.
type Watch struct {
	run      *core.Run
	peer     *core.Peer
	counters *counters
	share    *share
	stop     context.CancelFunc
	polling  sync.WaitGroup
}

// New returns nil for a run in which no such damage can be seen, or is wanted. Otherwise the caller must Close it.
func New(r *core.Run, peer *core.Peer, recording *capture.Recording) *Watch {
	if _, notIP := netip.ParseAddrPort(r.Dialer.Socket.Local); notIP != nil || r.OverTLS() || !matters(r, peer) {
		return nil
	}
	w := &Watch{run: r, peer: peer, counters: newCounters(r, peer, recording), share: newShare(r, peer)}
	var ctx context.Context
	ctx, w.stop = context.WithCancel(context.Background())
	if r.Tests(r.Inward()) {
		w.polling.Go(func() { poll(ctx, w.counters.poll) })
	}
	if r.Tests(r.Outward()) {
		w.polling.Go(func() { poll(ctx, w.share.poll) })
	}
	return w
}

// matters is false on loopback, where Linux checks no checksum, and for datagrams, which have none.
func matters(r *core.Run, peer *core.Peer) bool {
	return !r.Test.IgnoreDiscarded && !r.Test.UDP && !core.OnLoopback(r.Local.Greeting, peer.Greeting())
}

// poll calls look until ctx ends, after the pause that it asks for.
func poll(ctx context.Context, look func() (pause time.Duration)) {
	for timer := time.NewTimer(0); ; timer.Reset(look()) {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
	}
}

// Add watches a connection until the result is called.
func (w *Watch) Add(c stream.Connection) (closing func()) {
	if c.Plan.Direction == w.run.Outward() {
		return w.share.add(c.Conn)
	}
	return w.counters.add(c)
}

// Allowance is udp.Config's Share.
func (w *Watch) Allowance() int64 { return w.share.allowance.Load() }

// Close follows the last stream and the capture, and makes the counts final.
func (w *Watch) Close() {
	w.stop()
	w.polling.Wait()
	if w.run.Tests(w.run.Inward()) {
		w.counters.close()
	}
}
