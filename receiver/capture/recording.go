package capture

import (
	"fmt"
	"sync"
	"sync/atomic"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/link/control"
	"wireproof/internal/packet"
	"wireproof/internal/phrase"
)

// Recording is one end's capture in a run. It knows the run's connections, so that a
// capture can start at any time, and records nothing until then. Any goroutine may call it.
type Recording struct {
	// Asked says that the test has --capture.
	Asked      bool
	Channel    *control.Channel
	Self, Peer event.Host
	// Note adds a sentence to the run's summary.
	Note func(string)
	// Find returns the tap of a stream that is running or has lately ended, or nil.
	Find func(frame.StreamID) *Tap

	mu       sync.Mutex
	recorder *Recorder
	failure  error
	finished bool
	open     map[frame.StreamID]*Tap
	// The control connection has frames both ways, and so a tap for each.
	controlIn, controlOut Tap
}

// Tap is one connection or flow of datagrams, and its packets once they are recorded.
type Tap struct {
	FlowSpec
	// Opaque says that the packets do not hold the frames as they are, as under TLS. They are not recorded.
	Opaque bool
	flow   atomic.Pointer[Flow]
}

// KeepUp is Flow's, and does nothing without a capture.
func (t *Tap) KeepUp() { t.flow.Load().KeepUp() }

// Start records the run's connections from now on. A second call has the first one's result.
func (r *Recording) Start() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recorder != nil || r.failure != nil || r.finished {
		return r.failure
	}
	r.recorder, r.failure = Start()
	if r.failure != nil {
		return r.failure
	}
	conn := r.Channel.Conn
	spec := FlowSpec{Local: conn.LocalAddr().String(), Remote: conn.RemoteAddr().String(), Protocol: packet.TCP}
	r.controlIn.FlowSpec, r.controlOut.FlowSpec = spec, spec
	r.controlIn.Way, r.controlOut.Way = Incoming, Outgoing
	r.controlIn.Format, r.controlOut.Format = r.Channel.Formats()
	r.watch(&r.controlIn)
	r.watch(&r.controlOut)
	for _, tap := range r.open {
		r.watch(tap)
	}
	return nil
}

// Add takes a connection before any frame can be on it, in place of any earlier one of that id.
func (r *Recording) Add(id frame.StreamID, tap *Tap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open == nil {
		r.open = map[frame.StreamID]*Tap{}
	}
	r.open[id] = tap
	r.watch(tap)
}

// Remove takes a connection that has ended.
func (r *Recording) Remove(id frame.StreamID, tap *Tap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open[id] == tap {
		delete(r.open, id)
	}
	if flow := tap.flow.Load(); flow != nil {
		flow.Close()
	}
}

func (r *Recording) watch(tap *Tap) {
	if r.recorder == nil || tap.Opaque {
		return
	}
	flow, err := r.recorder.Watch(tap.FlowSpec)
	if err != nil {
		r.Note(r.Cannot(err))
	}
	tap.flow.Store(flow)
}

func (r *Recording) current() *Recorder {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.recorder
}

// Stats is zero without a capture.
func (r *Recording) Stats() Stats {
	if recorder := r.current(); recorder != nil {
		return recorder.Stats()
	}
	return Stats{}
}

// Finish reports the last discarded segments, and notes what the capture could not see.
func (r *Recording) Finish(carriedData bool) {
	r.mu.Lock()
	r.finished = true
	r.mu.Unlock()
	recorder := r.current()
	if recorder == nil {
		return
	}
	recorder.Finish()
	stats, node := recorder.Stats(), r.Self.Node
	if stats.Missed > 0 {
		r.Note(fmt.Sprintf("The capture on %v missed %s of %s. A lower -b leaves it more time.",
			node, phrase.Grouped(stats.Missed), phrase.Counted(stats.Missed+stats.Packets, "packet")))
	}
	if stats.Unexplained > 0 {
		r.Note(fmt.Sprintf("%v received %s of this run with a wrong checksum, in whose payload no damage was found.",
			node, phrase.Counted(stats.Unexplained, "segment")))
	}
	if r.Asked && !stats.SawFrames && carriedData {
		r.Note(fmt.Sprintf("The capture on %v saw none of the run's data. "+
			"That host may translate the addresses or encrypt the packets before they reach an interface.", node))
	}
}

// Close frees the packets, once no fault needs them.
func (r *Recording) Close() {
	if recorder := r.current(); recorder != nil {
		recorder.Close()
	}
}

// Cannot is the sentence for a capture that was asked for, and failed.
func (r *Recording) Cannot(cause error) string {
	return fmt.Sprintf("%v cannot capture: %v.", r.Self.Node, cause)
}
