// Package recording is one end's packet capture in a run. It knows the run's
// connections, so that a capture can start at any time, and it asks the other
// end for its packets of a fault. Package capture does the capturing.
package recording

import (
	"fmt"
	"sync"
	"sync/atomic"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/packet"
	"wireproof/internal/phrase"
	"wireproof/receiver/capture"
)

// Recording records nothing until Start. Any goroutine may call it.
type Recording struct {
	// Asked says that the test has --capture.
	Asked      bool
	Channel    *control.Channel
	Self, Peer control.Greeting
	// Note adds a sentence to the run's summary.
	Note func(string)
	// Find returns the tap of a stream that is running or has lately ended, or nil.
	Find func(control.StreamID) *Tap

	mu       sync.Mutex
	recorder *capture.Recorder
	failure  error
	finished bool
	open     map[control.StreamID]*Tap
	// The control connection has frames both ways, and so a tap for each.
	controlIn, controlOut Tap
}

// Tap is one connection or flow of datagrams, and its packets once they are recorded.
type Tap struct {
	capture.FlowSpec
	// Opaque says that the packets do not hold the frames as they are, as under TLS. They are not recorded.
	Opaque bool
	flow   atomic.Pointer[capture.Flow]
}

// KeepUp is capture.Flow's, and does nothing without a capture.
func (t *Tap) KeepUp() { t.flow.Load().KeepUp() }

// Start records the run's connections from now on. A second call has the first one's result.
func (r *Recording) Start() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recorder != nil || r.failure != nil || r.finished {
		return r.failure
	}
	r.recorder, r.failure = capture.Start()
	if r.failure != nil {
		return r.failure
	}
	spec := capture.FlowSpec{Local: r.Self.Socket.Local, Remote: r.Self.Socket.Remote, Protocol: packet.TCP}
	r.controlIn.FlowSpec, r.controlOut.FlowSpec = spec, spec
	r.controlIn.Way, r.controlOut.Way = capture.Incoming, capture.Outgoing
	r.controlIn.Format, r.controlOut.Format = r.Channel.Formats()
	r.watch(&r.controlIn)
	r.watch(&r.controlOut)
	for _, tap := range r.open {
		r.watch(tap)
	}
	return nil
}

// Add takes a connection before any frame can be on it, in place of any earlier one of that id.
func (r *Recording) Add(id control.StreamID, tap *Tap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open == nil {
		r.open = map[control.StreamID]*Tap{}
	}
	r.open[id] = tap
	r.watch(tap)
}

// Remove takes a connection that has ended.
func (r *Recording) Remove(id control.StreamID, tap *Tap) {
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
		r.Note(CannotCapture(r.Self.Host.Node, err))
	}
	tap.flow.Store(flow)
}

func (r *Recording) current() *capture.Recorder {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.recorder
}

// Stats is zero without a capture.
func (r *Recording) Stats() capture.Stats {
	if recorder := r.current(); recorder != nil {
		return recorder.Stats()
	}
	return capture.Stats{}
}

// Finish reports the last discarded segments, and notes what the capture could not see of a run with these counts.
func (r *Recording) Finish(counts control.Counts) {
	r.mu.Lock()
	r.finished = true
	r.mu.Unlock()
	recorder := r.current()
	if recorder == nil {
		return
	}
	recorder.Finish()
	stats, node := recorder.Stats(), r.Self.Host.Node
	if stats.Missed > 0 {
		r.Note(captureMissed(node, stats.Missed, stats.Packets))
	}
	if stats.Unexplained > 0 {
		r.Note(captureUnexplained(node, stats.Unexplained))
	}
	if r.Asked && !stats.SawFrames && counts.Sent+counts.Verified.Total() > 0 {
		r.Note(captureBlind(node))
	}
}

// Close frees the packets, once no fault needs them.
func (r *Recording) Close() {
	if recorder := r.current(); recorder != nil {
		recorder.Close()
	}
}

// CannotCapture names an end that was asked to capture.
func CannotCapture(node event.Node, cause error) string {
	return fmt.Sprintf("%v cannot capture: %v.", node, cause)
}

// captureMissed counts the packets that an end did not get to look at.
func captureMissed(node event.Node, missed, seen int64) string {
	return fmt.Sprintf("The capture on %v missed %s of %s. A lower -b leaves it more time.",
		node, phrase.Grouped(missed), phrase.Counted(missed+seen, "packet"))
}

// captureBlind is for an end whose capture saw none of the run's frames.
func captureBlind(node event.Node) string {
	return fmt.Sprintf("The capture on %v saw none of the run's data. "+
		"That host may translate the addresses or encrypt the packets before they reach an interface.", node)
}

// captureUnexplained counts the segments that had a wrong checksum, but no damage in their payload.
func captureUnexplained(node event.Node, segments int64) string {
	return fmt.Sprintf("%v received %s of this run with a wrong checksum, in whose payload no damage was found.",
		node, phrase.Counted(segments, "segment"))
}
