// Package capture records a run's own packets at one end. It finds the segments
// that TCP discarded, and says how a damaged byte looked as it passed this host's interface.
//
//	ring -> Recorder: history -> Look: a sighting and a pcapng
//	                  segments with a wrong checksum -> examine -> a fault
package capture

import (
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gopacket/gopacket/layers"

	"wireproof/internal/packet"
)

// ErrNotAllowed is a process without the right to capture.
var ErrNotAllowed = errors.New("it lacks CAP_NET_RAW")

// ends are a flow's addresses, as this host's socket has them, and one of its directions.
type ends struct {
	local, remote netip.AddrPort
	protocol      layers.IPProtocol
	outgoing      bool
}

// Stats counts a recorder's packets.
type Stats struct {
	// Packets were recorded, and Missed found the ring full.
	Packets, Missed int64
	// Unexplained counts the segments with a wrong checksum whose payload was right or not known.
	Unexplained int64
	// SawFrames says that some of the packets held the frames of a data stream.
	SawFrames bool
}

// Recorder captures the flows that it is told to watch. Any goroutine may call it.
type Recorder struct {
	ring     source
	suspects chan suspect
	// stopExamining ends examineAll, which closes examined.
	stopExamining func()
	examined      chan struct{}
	following     sync.WaitGroup
	// skipped counts the calls of KeepUp that left the work to the drain under way.
	skipped atomic.Int64

	mu      sync.Mutex
	flows   map[ends]*Flow
	history history
	// blocks counts the blocks read, and held has the number of the first record of each one not released.
	blocks int64
	held   []int64
	stats  Stats
	closed bool
}

// Start opens the ring, which takes in nothing until Watch.
func Start() (*Recorder, error) {
	ring, err := openRing()
	if err != nil {
		return nil, err
	}
	return start(ring), nil
}

func start(ring source) *Recorder {
	stop := make(chan struct{})
	r := &Recorder{
		ring: ring, flows: map[ends]*Flow{}, suspects: make(chan suspect, maxSuspects),
		stopExamining: sync.OnceFunc(func() { close(stop) }), examined: make(chan struct{}),
	}
	r.following.Go(func() { ring.follow(r.drain) })
	go r.examineAll(stop)
	return r
}

// linger is how long a closed flow's last packets are waited for.
const linger = time.Second

// Watch records a flow from now on.
func (r *Recorder) Watch(spec FlowSpec) (*Flow, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := &Flow{FlowSpec: spec, recorder: r}
	if r.closed {
		return f, nil
	}
	r.drainLocked() // what waits may be of a flow that this one replaces
	key := ends{local: plain(spec.Local), remote: plain(spec.Remote), protocol: spec.Protocol}
	if spec.Way != Outgoing {
		r.flows[key] = f
	}
	if spec.Way != Incoming {
		key.outgoing = true
		r.flows[key] = f
	}
	var all []ends
	for key, flow := range r.flows {
		if flow.isOver(time.Now()) {
			delete(r.flows, key)
		} else {
			all = append(all, key)
		}
	}
	return f, r.ring.filter(all)
}

// plain is an address as a packet has it.
func plain(text string) netip.AddrPort {
	address, _ := netip.ParseAddrPort(text)
	return netip.AddrPortFrom(address.Addr().Unmap().WithZone(""), address.Port())
}

func (r *Recorder) drain() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drainLocked()
}

// drainLocked reads what is there now, and does not chase a ring that keeps filling.
func (r *Recorder) drainLocked() {
	defer r.skipped.Store(0)
	for range ringBlocks {
		if !r.readBlock() {
			return
		}
	}
}

func (r *Recorder) readBlock() bool {
	first := r.history.count
	if r.closed || !r.ring.next(r.take) {
		return false
	}
	r.blocks, r.held = r.blocks+1, append(r.held, first)
	if len(r.held) > heldBlocks {
		r.history.condense(r.held[0], r.held[1])
		r.held = r.held[1:]
		r.ring.release()
	}
	return true
}

func (r *Recorder) take(in captured) {
	var p packet.Packet
	if !p.DecodeIP(in.data, in.length-len(in.data)) {
		return
	}
	key := ends{p.Destination, p.Source, p.Protocol, in.outgoing}
	if in.outgoing {
		key.local, key.remote = key.remote, key.local
	}
	f := r.flows[key]
	if f == nil || f.isOver(in.time) {
		return
	}
	r.stats.Packets++
	entry := newRecord(f, in, &p)
	if p.Protocol == packet.UDP {
		f.placeDatagram(&entry, &p)
	} else if p.Length > 0 {
		f.place(&entry, &p)
		entry.discarded = !in.outgoing && !in.trusted && p.Checksum() == packet.Wrong
	}
	r.stats.SawFrames = r.stats.SawFrames || f.known && f.Rebuildable()
	if entry.discarded && f.Rebuildable() {
		r.suspect(entry, in)
	}
	r.history.add(entry)
}

// catchUp returns once the packets that have passed so far are in the history.
func (r *Recorder) catchUp() {
	const timeout = 250 * time.Millisecond
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drainLocked()
	blocks := r.blocks
	for until := time.Now().Add(timeout); !r.closed && r.blocks == blocks && time.Now().Before(until); {
		if !r.ring.filling() {
			break
		}
		r.mu.Unlock()
		time.Sleep(time.Millisecond)
		r.mu.Lock()
		r.drainLocked()
	}
}

// Stats counts the packets so far.
func (r *Recorder) Stats() Stats {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.stats.Missed += r.ring.missed()
	}
	return r.stats
}

// Finish reports the last discarded segments. The history stays until Close.
func (r *Recorder) Finish() {
	r.catchUp()
	r.stopExamining()
	<-r.examined
}

// Close frees the ring.
func (r *Recorder) Close() {
	r.stopExamining()
	<-r.examined
	r.mu.Lock()
	r.closed, r.history, r.flows = true, history{}, nil
	r.mu.Unlock()
	r.ring.close()
	r.following.Wait()
}
