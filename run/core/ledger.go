package core

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wireproof/internal/event"
)

// Ledger holds a run's counts, by peer. A listener's only peer is the dialler.
// The dialler has one too, but several behind an HTTP proxy. Any goroutine may call it.
type Ledger struct {
	// Unknown has the damage that belongs to no known peer. It counts for a peer that is the only one.
	Unknown *Peer
	// connections counts those that carried data, and numbered is the latest number given out.
	connections atomic.Int64
	numbered    atomic.Uint32
	// delivered is payload that datagrams have carried, and that the streams have yet to cede.
	delivered event.ByDirection[atomic.Int64]
	itemised  bool

	mu              sync.Mutex
	peers           []*Peer
	mss             int
	retransmissions *int64
	flows           []FlowResult
	// mismatches are by connection, in an itemised run.
	mismatches map[uint32]int64
}

// FlowResult is what one data connection, or one flow of datagrams, verified.
type FlowResult struct {
	Connection uint32
	Direction  event.Direction
	// SourcePort is the dialler's own view.
	SourcePort                int
	BytesVerified, Mismatches int64
	// MSS is the sender's, when the connection opened.
	MSS int `json:",omitempty"`
	// Lasted is how long a connection was open.
	Lasted time.Duration `json:",omitempty"`
	// FlowLabel is the one that a listener's connection kept.
	FlowLabel uint32 `json:",omitempty"`
	// Datagram says that it is a UDP flow, which may take another route than TCP from the same port.
	Datagram bool `json:",omitempty"`
}

func newLedger(spec Spec) *Ledger {
	unknown := &Peer{greeting: Greeting{Host: event.Host{Node: event.Node{Address: spec.Address}}}}
	return &Ledger{Unknown: unknown, itemised: spec.Itemised, mismatches: map[uint32]int64{}}
}

// AddPeer opens an account.
func (l *Ledger) AddPeer(greeting Greeting) *Peer {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.peers = append(l.peers, &Peer{greeting: greeting})
	return l.peers[len(l.peers)-1]
}

func (l *Ledger) listPeers() []*Peer {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.peers
}

// own is what this end has counted of a peer's traffic.
func (l *Ledger) own(peer *Peer) Account {
	own := peer.Own()
	if peers := l.listPeers(); len(peers) == 1 && peers[0] == peer {
		unknown := l.Unknown.Own()
		own.Forward.Add(unknown.Forward)
		own.Reverse.Add(unknown.Reverse)
	}
	return own
}

// Total is the most that is known of a peer's traffic. Each count is the highest of three accounts of
// it: this end's, the peer's last, and that of the faults which the peer has sent. So nothing counts
// twice, and no damage is left out because a peer was lost or a proxy sent a request again.
func (l *Ledger) Total(peer *Peer) Account {
	total := l.own(peer)
	peer.mu.Lock()
	defer peer.mu.Unlock()
	for _, other := range []*Account{&peer.reported, &peer.adopted} {
		total.Forward.atLeast(other.Forward)
		total.Reverse.atLeast(other.Reverse)
	}
	return total
}

// peerAccount is a peer, and its total.
type peerAccount struct {
	Greeting
	Account
}

// accounts lists at least one peer.
func (l *Ledger) accounts() (all []peerAccount) {
	peers := l.listPeers()
	if len(peers) == 0 || len(peers) > 1 && l.Unknown.Own() != (Account{}) {
		peers = append(slices.Clip(peers), l.Unknown)
	}
	for _, peer := range peers {
		all = append(all, peerAccount{peer.Greeting(), l.Total(peer)})
	}
	return all
}

// Number gives out the numbers of some connections, and returns the first.
func (l *Ledger) Number(count uint32) uint32 { return l.numbered.Add(count) - count + 1 }

// NumberAfter goes on from the numbers of an earlier run.
func (l *Ledger) NumberAfter(earlier *Ledger) { l.numbered.Store(earlier.numbered.Load()) }

// Connections counts the data connections that this end has had.
func (l *Ledger) Connections() int64 { return l.connections.Load() }

// AddConnections counts some that have no socket of their own.
func (l *Ledger) AddConnections(count int) { l.connections.Add(int64(count)) }

// AddSocket takes the last view of a data connection, for the host's facts.
func (l *Ledger) AddSocket(view event.Socket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mss, l.retransmissions = max(l.mss, view.MSS), event.SumKnown(l.retransmissions, view.Retransmissions)
}

func (l *Ledger) sockets() (mss int, retransmissions *int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.mss, l.retransmissions
}

// AddFlow takes a connection that this end has read. The ledger knows its mismatches.
func (l *Ledger) AddFlow(flow FlowResult) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.itemised {
		l.flows = append(l.flows, flow)
	}
}

func (l *Ledger) addFlowMismatch(m *event.Mismatch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.itemised && m.Attempt == 0 {
		l.mismatches[m.Connection] += m.Frames
	}
}

func (l *Ledger) flowResults() []FlowResult {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.flows {
		l.flows[i].Mismatches = l.mismatches[l.flows[i].Connection]
	}
	return l.flows
}

// Deliver takes payload that datagrams have carried beside the streams, which may then leave it out of -n.
func (l *Ledger) Deliver(direction event.Direction, bytes int64) {
	l.delivered.Of(direction).Add(bytes)
}

// Cede returns how many of a stream's remaining bytes datagrams have carried in its place, and counts them.
func (l *Ledger) Cede(peer *Peer, direction event.Direction, left int64) int64 {
	for delivered := l.delivered.Of(direction); ; {
		waiting := delivered.Load()
		ceded := min(waiting, left)
		if ceded <= 0 {
			return 0
		} else if delivered.CompareAndSwap(waiting, waiting-ceded) {
			peer.Count(direction, func(c *Counts) { c.Ceded += ceded })
			return ceded
		}
	}
}

// Peer is another end of the run, and the account of its traffic. Any goroutine may call it.
type Peer struct {
	mu                     sync.Mutex
	greeting               Greeting
	own, reported, adopted Account
	live                   []func(*Account)
}

// Greeting is the peer's account of itself. Once it is done, that has its final facts.
func (p *Peer) Greeting() Greeting {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.greeting
}

// Node is what the run calls the peer.
func (p *Peer) Node() event.Node { return p.Greeting().Host.Node }

// Describe takes a later account, but keeps the node that the run knows the peer as.
func (p *Peer) Describe(greeting Greeting) {
	p.mu.Lock()
	defer p.mu.Unlock()
	greeting.Host.Node = p.greeting.Host.Node
	p.greeting = greeting
}

// Count changes what this end has counted.
func (p *Peer) Count(direction event.Direction, change func(*Counts)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(p.own.Of(direction))
}

// Include takes a function that adds counts which a carrier keeps for itself, as they change with each frame.
func (p *Peer) Include(add func(*Account)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.live = append(p.live, add)
}

// Own is what this end has counted.
func (p *Peer) Own() Account {
	p.mu.Lock()
	own, live := p.own, p.live
	p.mu.Unlock()
	for _, add := range live {
		add(&own)
	}
	return own
}

// Report takes the peer's own account, and its facts if it is done.
func (p *Peer) Report(theirs Account, final *event.Host) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reported = theirs
	if final != nil {
		node := p.greeting.Host.Node
		p.greeting.Host = *final
		p.greeting.Host.Node = node
	}
}

func (p *Peer) adopt(m *event.Mismatch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.adopted.Of(m.Direction).AddMismatch(m)
	p.adopted.Of(m.Direction).addDiagnosed(m)
}
