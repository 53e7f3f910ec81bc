package run

import (
	"cmp"
	"time"

	"wireproof/internal/capture"
	"wireproof/internal/control"
	"wireproof/internal/evidence"
	"wireproof/report/say"
)

// lookTimeout allows for an answer that crosses a slow or damaged path.
const lookTimeout = 10 * time.Second

// flowOf returns nil for a connection that was not recorded. The control connection has a flow each way.
func (c *recording) flowOf(id control.StreamID, sending bool) *capture.Flow {
	if flow, ok := c.datagramFlow(id.Connection); ok {
		return flow.captured
	}
	if s := c.run.streams.find(id); s != nil {
		return s.captured.Load()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case id.Connection != 0:
		for s, offered := range c.open {
			if offered == id {
				return s.captured.Load()
			}
		}
		return nil
	case sending:
		return c.controlOut
	}
	return c.controlIn
}

// look answers the receiver's question.
func (c *recording) look(q *control.Look) *capture.Sighting {
	if c.current() == nil {
		return nil
	}
	return new(c.flowOf(q.ID, true).Look(q.Spot, nil))
}

// collect adds both ends' packets to a fault that gets a dump, and says where the bytes changed.
func (c *recording) collect(f *evidence.Fault, id control.StreamID) {
	r, m := c.run, &f.Mismatch
	if !f.HasHalves() || !r.Test.Capture && (m.Datagram || c.current() == nil) {
		return
	}
	spot := capture.SpotOf(f)
	var sent, arrived capture.Sighting
	if c.current() != nil {
		arrived = c.flowOf(id, false).Look(spot, f)
		if arrived.Number == 0 {
			m.Notes = append(m.Notes, say.NotCaptured(r.hosts.self.Host.Node))
		}
	}
	if r.Test.Capture {
		timeout := lookTimeout
		if r.channel.Struggling() {
			timeout = inspectTimeout
		}
		told := r.channel.Ask(control.Question{Look: &control.Look{ID: id, Spot: spot}}, timeout)
		sent = *cmp.Or(told.Sighting, &sent)
		if told.Sighting != nil && sent.Number == 0 {
			m.Notes = append(m.Notes, say.NotCaptured(r.hosts.peer.Host.Node))
		}
	}
	stream := r.framesOf(id)
	if flow, ok := c.datagramFlow(id.Connection); ok {
		stream = flow.stream
	}
	capture.Attach(f, stream, sent, arrived)
}
