package http

import (
	"slices"
	"sync"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/receiver/evidence"
)

const (
	maxBackends = 1024
	// maxUnsent bounds the faults that wait for one receiver, or for one reply. The accounts count the rest.
	maxUnsent = 1024
)

// backend is one receiver behind the site. The lock of its backends guards it.
type backend struct {
	party
	instance string
	// ticket is what it wants before it opens the run.
	ticket string
	// open says that it has had the run open, and closed that it has heard of the end.
	open, closed bool
	// unsent are faults that it has yet to hear of, after the sent ones.
	unsent []*evidence.Packed
	sent   int
	// connections are those that have reached it.
	connections               map[uint32]bool
	requests, damagedRequests int
}

// backends is what the dialler knows of a run's receivers. Any goroutine may call it.
type backends struct {
	mu   sync.Mutex
	list []*backend
	// site stands for damage that belongs to no known receiver.
	site      backend
	protocols []string
	requests  int64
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
	}
	b := all.list[at]
	b.ticket = a.Ticket
	if !b.open && a.Node != (event.Node{}) {
		b.open, b.Host.Node = true, a.Node
		// Containers may have the same name, and the same address behind a sidecar.
		if slices.ContainsFunc(all.list, func(other *backend) bool { return other != b && other.Host.Node == a.Node }) {
			b.Host.Node.Name += "#" + a.Instance
		}
	}
	return b
}

// with calls use under the lock.
func (all *backends) with(use func()) {
	all.mu.Lock()
	defer all.mu.Unlock()
	use()
}

// describe takes a receiver's account of itself, but keeps the node that the run knows it as.
func (b *backend) describe(greeting control.Greeting) {
	greeting.Host.Node = b.Host.Node
	b.Greeting = greeting
}

func (all *backends) greetingOf(b *backend) control.Greeting {
	all.mu.Lock()
	defer all.mu.Unlock()
	return b.Greeting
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
	return all.whereLocked(meets)
}

func (all *backends) whereLocked(meets func(*backend) bool) []*backend {
	return slices.DeleteFunc(slices.Clone(all.list), func(b *backend) bool { return !meets(b) })
}

func isOpen(b *backend) bool { return b.open }
func isUsed(b *backend) bool { return b.Connections > 0 }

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

// count adds a request that has a result.
func (all *backends) count(b *backend, f *frames, size int64, v *verified) {
	all.mu.Lock()
	defer all.mu.Unlock()
	t := b.Of(f.Direction)
	t.add(v)
	t.Wire += size
	if f.Attempt == 0 {
		t.Sent += f.Bytes
	}
	if b.connections == nil {
		b.connections = map[uint32]bool{}
	}
	b.connections[f.Connection] = true
	b.Connections = int64(len(b.connections))
	all.requests, b.requests = all.requests+1, b.requests+1
	if v.Damaged.Total() > 0 {
		b.damagedRequests++
	}
}

// queue holds a fault for the receiver that it concerns.
func (all *backends) queue(packed *evidence.Packed) {
	all.mu.Lock()
	defer all.mu.Unlock()
	open := all.whereLocked(isOpen)
	for _, b := range open {
		concerned := len(open) == 1 || b.Host.Node == packed.Event.Sender || b.Host.Node == packed.Event.Receiver
		if concerned && len(b.unsent) < maxUnsent {
			b.unsent = append(b.unsent, packed)
		}
	}
}

// parties lists the receivers that have had the run open, and their accounts by
// instance. The site's damage counts for a receiver only if there is no other.
func (all *backends) parties() (parties []party, accounts map[string]account) {
	all.mu.Lock()
	defer all.mu.Unlock()
	open, site := all.whereLocked(isOpen), all.site.party
	accounts = map[string]account{}
	for _, b := range open {
		p := b.party
		if len(open) == 1 {
			p.Forward.merge(site.Forward)
			p.Reverse.merge(site.Reverse)
		}
		parties, accounts[b.instance] = append(parties, p), p.account
	}
	if len(open) == 0 || len(open) > 1 && site.damaged() {
		parties = append(parties, site)
	}
	return parties, accounts
}
