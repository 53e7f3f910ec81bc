package fleet

import (
	"context"
	"fmt"
	"net/netip"
	"sync"

	"wireproof/internal/link/transport"
	"wireproof/run"
)

// relay is a node that keeps its login, and passes on the links of others.
type relay struct {
	*host
	tunnels *tunnels
}

// relays bound the logins that stay open: once there are enough, each later node is reached through one of them.
type relays struct {
	limit int

	mu   sync.Mutex
	all  []relay
	turn int
}

// next returns the relay whose turn it is. While there are too few, the host becomes one instead.
func (r *relays) next(h *host) (_ relay, found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.all) < r.limit {
		r.all = append(r.all, relay{h, newTunnels(h.remote.channel.Channel)})
		return relay{}, false
	}
	r.turn++
	return r.all[r.turn%len(r.all)], true
}

// handOver ends the login of a host that is set up, unless it is among the first.
func (f *fleet) handOver(ctx context.Context, h *host) (err error) {
	address := netip.AddrPortFrom(h.preferred, uint16(h.ready.Port)).String()
	job := run.Job{Address: address, Instance: h.ready.Instance, Test: f.test}
	// The first relay may be the one that is cut off.
	for range 2 {
		via, found := f.relays.next(h)
		if !found {
			return nil
		}
		job.Transport = through{via, address, f.test.ConnectTimeout.Std()}
		member := enrol(ctx, f.end, job)
		if member.Failure == nil {
			_ = h.shell.Reset()
			h.close()
			h.shell, h.remote, h.relay = nil, member.Remote, via.destination
			h.remote.link = fmt.Sprintf("the link to %s through %s", h, via)
			return nil
		}
		err = transport.Mark(fmt.Errorf("through %s: %w", via, member.Failure), transport.ErrUnreachable)
	}
	return err
}
