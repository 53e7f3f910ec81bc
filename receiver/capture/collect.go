package capture

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame"
	"wireproof/internal/link/control"
	"wireproof/receiver/evidence"
)

// An answer may cross a slow path, but over one that damages the channel it is hardly worth waiting for.
const lookTimeout, strugglingTimeout = 10 * time.Second, 2 * time.Second

// looking asks what the sender's capture holds of a damaged byte. An end that does not capture answers nil.
var looking = control.Method[look, *Sighting]{Name: "look", BulkAnswer: true}

type look struct {
	ID   frame.StreamID
	Spot Spot
}

// Collect adds both ends' packets to a fault that gets a dump, and says where the bytes changed.
func (r *Recording) Collect(f *evidence.Fault, id frame.StreamID) {
	m := &f.Mismatch
	if !f.HasHalves() || !r.Asked && (m.Datagram || r.current() == nil) {
		return
	}
	tap, spot := r.tapOf(id, &r.controlIn), SpotOf(f)
	var sent, arrived Sighting
	if r.current() != nil {
		arrived = tap.flow.Load().Look(spot, f)
		if arrived.Number == 0 {
			m.Notes = append(m.Notes, notCaptured(r.Self.Node))
		}
	}
	if r.Asked {
		timeout := lookTimeout
		if r.Channel.Struggling() {
			timeout = strugglingTimeout
		}
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		told, _ := looking.Call(ctx, r.Channel, look{id, spot})
		sent = *cmp.Or(told, &sent)
		if told != nil && sent.Number == 0 {
			m.Notes = append(m.Notes, notCaptured(r.Peer.Node))
		}
	}
	var spec FlowSpec // the control connection's frames cannot be rebuilt
	if !m.OnControl() {
		spec = tap.FlowSpec
	}
	Attach(f, spec, sent, arrived, r.Self, r.Peer)
}

// Serve answers the other end's Collect.
func (r *Recording) Serve() {
	looking.Handle(r.Channel, func(q look) (*Sighting, error) {
		if r.current() == nil {
			return nil, nil
		}
		return new(r.tapOf(q.ID, &r.controlOut).flow.Load().Look(q.Spot, nil)), nil
	})
}

// tapOf returns an empty tap for a connection that is not known.
func (r *Recording) tapOf(id frame.StreamID, ofControl *Tap) *Tap {
	if id.Connection == event.ControlConnection {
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
