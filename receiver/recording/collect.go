package recording

import (
	"cmp"
	"fmt"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/receiver/capture"
	"wireproof/receiver/evidence"
)

// An answer may cross a slow path, but over one that damages the channel it is hardly worth waiting for.
const lookTimeout, strugglingTimeout = 10 * time.Second, 2 * time.Second

// Collect adds both ends' packets to a fault that gets a dump, and says where the bytes changed.
func (r *Recording) Collect(f *evidence.Fault, id control.StreamID) {
	m := &f.Mismatch
	if !f.HasHalves() || !r.Asked && (m.Datagram || r.current() == nil) {
		return
	}
	tap, spot := r.tapOf(id, &r.controlIn), capture.SpotOf(f)
	var sent, arrived capture.Sighting
	if r.current() != nil {
		arrived = tap.flow.Load().Look(spot, f)
		if arrived.Number == 0 {
			m.Notes = append(m.Notes, notCaptured(r.Self.Host.Node))
		}
	}
	if r.Asked {
		timeout := lookTimeout
		if r.Channel.Struggling() {
			timeout = strugglingTimeout
		}
		told := r.Channel.Ask(control.Question{Look: &control.Look{ID: id, Spot: spot}}, timeout)
		sent = *cmp.Or(told.Sighting, &sent)
		if told.Sighting != nil && sent.Number == 0 {
			m.Notes = append(m.Notes, notCaptured(r.Peer.Host.Node))
		}
	}
	var spec capture.FlowSpec // the control connection's frames cannot be rebuilt
	if id.Connection != 0 {
		spec = tap.FlowSpec
	}
	capture.Attach(f, spec, sent, arrived)
}

// Look answers the other end's Collect. It is nil without a capture.
func (r *Recording) Look(q *control.Look) *capture.Sighting {
	if r.current() == nil {
		return nil
	}
	return new(r.tapOf(q.ID, &r.controlOut).flow.Load().Look(q.Spot, nil))
}

// tapOf returns an empty tap for a connection that is not known.
func (r *Recording) tapOf(id control.StreamID, ofControl *Tap) *Tap {
	if id.Connection == 0 {
		return ofControl
	}
	r.mu.Lock()
	open := r.open[id]
	r.mu.Unlock()
	return cmp.Or(r.Find(id), open, new(Tap))
}

// notCaptured is for an end whose capture lacks a damaged packet.
func notCaptured(node event.Node) string {
	return fmt.Sprintf("The capture on %v does not hold this packet.", node)
}
