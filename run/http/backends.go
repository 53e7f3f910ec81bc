package http

import (
	"slices"
	"sync"
	"sync/atomic"

	"wireproof/internal/event"
	"wireproof/receiver/evidence"
	"wireproof/run/core"
)

const (
	maxBackends = 1024
	// maxUnsent bounds the faults that wait for one receiver, or for one reply. The ledger counts the rest.
	maxUnsent = 1024
)

// backend is one receiver behind the site.
type backend struct {
	instance string
	// peer is the ledger's unknown one until the receiver has had the run open.
	peer atomic.Pointer[core.Peer]
	// connections counts those of the dialler that have reached it.
	connections, requests, damagedRequests atomic.Int64

	// The lock of its backends guards the rest. ticket is what it wants before it opens the run.
	ticket string
	// open says that it has had the run open, and closed that it has been told of the end.
	open, closed bool
	// unsent are faults that it has yet to be told of, after the sent ones.
	unsent []*evidence.Packed
	sent   int
	tally  tally
}

// backends is what the dialler knows of a run's receivers. Any goroutine may call it.
type backends struct {
	ledger *core.Ledger
	// site stands for a response that no known receiver gave.
	site backend

	mu        sync.Mutex
	list      []*backend
	protocols []string
}

func (all *backends) init(ledger *core.Ledger) {
	all.ledger = ledger
	all.site.peer.Store(ledger.Unknown)
}

// of returns the receiver that gave an answer, or the site for nil.
func (all *backends) of(a *answer) *backend {
	if a == nil {
		return &all.site
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	at := slices.IndexFunc(all.list, func(b *backend) bool { return b.instance == a.Instance })
	if at < 0 && len(all.list) == maxBackends {
		return &all.site
	} else if at < 0 {
		at, all.list = len(all.list), append(all.list, &backend{instance: a.Instance})
		all.list[at].peer.Store(all.ledger.Unknown)
	}
	b := all.list[at]
	b.ticket = a.Ticket
	if node := a.Node; !b.open && node != (event.Node{}) {
		// Containers may have the same name, and the same address behind a sidecar.
		if slices.ContainsFunc(all.list, func(other *backend) bool { return other.peer.Load().Node() == node }) {
			node.Name += "#" + a.Instance
		}
		b.open = true
		b.peer.Store(all.ledger.AddPeer(core.Greeting{Host: event.Host{Node: node}}))
	}
	return b
}

// with calls use under the lock.
func (all *backends) with(use func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	use()
}

func (all *backends) spoke(protocol string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if protocol == "HTTP/2.0" {
		protocol = "HTTP/2"
	}
	if !slices.Contains(all.protocols, protocol) && len(all.protocols) < 3 {
		all.protocols = append(all.protocols, protocol)
	}
}

// where lists the receivers that meet a condition.
func (all *backends) where(meets func(*backend) bool) []*backend {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(all.list), func(b *backend) bool { return !meets(b) })
}

func isOpen(b *backend) bool { return b.open }

func (all *backends) anyOpen() bool { return len(all.where(isOpen)) > 0 }

// tries is how many requests are all but sure to reach each receiver, if a proxy chooses at random.
func (all *backends) tries() int {
	all.mu.Lock()
	defer all.mu.Unlock()
	return 16 * max(1, len(all.list))
}

func (all *backends) tickets() (tickets []string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, b := range all.list {
		if b.ticket != "" {
			tickets = append(tickets, b.ticket)
		}
	}
	return tickets
}

// queue holds a fault for the receiver that it concerns.
func (all *backends) queue(peer *core.Peer, packed *evidence.Packed) {
	open := all.where(isOpen)
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, b := range open {
		if (len(open) == 1 || b.peer.Load() == peer) && len(b.unsent) < maxUnsent {
			b.unsent = append(b.unsent, packed)
		}
	}
}
