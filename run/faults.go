package run

import (
	"bytes"
	"cmp"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/frame/payload"
	"wireproof/internal/frame/wire"
	"wireproof/internal/link/control"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
	"wireproof/run/udp"
)

// This file counts each fault, puts it into the pipeline, and tells the peer of it.

const (
	// inspectTimeout is short, as without an answer the facts from the handshake will do.
	inspectTimeout = 2 * time.Second
	// controlGrace is how long data flows on after damage to a control message,
	// since damaged data is the better evidence.
	controlGrace = time.Second
)

// flow is the connection on which this end saw a fault.
type flow struct {
	id           control.StreamID
	opened       time.Time
	ours, theirs event.Socket
}

// report takes damage to the carrier's stream.
func (c carrier) report(f *evidence.Fault, pattern int) {
	r, m := c.run, &f.Mismatch
	c.mismatches, c.damage = c.mismatches+m.Frames, signatureOf(f)
	if r.repeatsDamage(c.stream) {
		m.Notes = append(m.Notes, dependsOnContent)
	}
	m.Attempt, m.Shape, m.Stamped = c.ID.Attempt, string(c.Shape), !r.source.repeats()
	r.reportData(f, pattern, flow{id: c.ID, opened: c.opened, ours: c.view(), theirs: c.peerView})
}

// reportDiscarded takes a damaged segment that a capture found, and that never reached the stream's reader.
func (r *run) reportDiscarded(f *evidence.Fault, at wire.Mark, id control.StreamID, s *socket) {
	// The segment may have come before the dialler confirmed its stream.
	c, m := carrier{cmp.Or(r.streams.find(id), &stream{Plan: control.Plan{ID: id}}), r}, &f.Mismatch
	m.Attempt, m.Shape, m.Stamped, m.Original = id.Attempt, string(c.Shape), !r.source.repeats(), c.judge().Basis
	c.discarded.Add(1)
	on := flow{id: id, opened: s.opened, ours: s.view(), theirs: s.peerView}
	r.reportData(f, payload.PatternOf(r.source.payloads(), id.Connection, at), on)
}

func (r *run) reportDatagram(d udp.Damage) {
	d.Mismatch.Stamped = d.Pattern != payload.NotGenerated
	id := control.StreamID{Connection: d.Connection}
	r.reportData(&d.Fault, d.Pattern, flow{id: id, opened: d.Opened, ours: d.Receiver, theirs: d.Sender})
}

// reportData counts damage to the test's frames, however it was found.
func (r *run) reportData(f *evidence.Fault, pattern int, on flow) {
	m := &f.Mismatch
	m.Pattern = patternName(pattern)
	r.streams.count(func(counts *control.Counts) {
		counts.Damaged[pattern] += m.Frames
		if m.Discarded { // a datagram's is not known until its diagnosis
			counts.Discarded++
		}
	})
	if r.Test.OnMismatch == settings.Abort {
		r.state.stop()
	}
	r.submit(f, on)
}

// reportBadRecord is for the dialler. Only it speaks TLS, so it tells the listener of both directions' faults.
func (r *run) reportBadRecord(f *evidence.Fault) {
	f.Mismatch.Attempt = r.Reconnects
	Attribute(&f.Mismatch, r.Open, r.hosts.self.Host, r.hosts.peer.Host)
	// The caller may be the control connection's own reader, which must not wait.
	r.faults.Later(func() {
		r.faults.Report(f)
		r.send(&control.Legacy{BadRecord: &f.Mismatch})
	})
}

// adoptBadRecord is for the listener.
func (r *run) adoptBadRecord(m *event.Mismatch) {
	f := (&evidence.Packed{Event: *m}).Unpack(nil)
	f.Mismatch.Run = r.Run
	r.badRecords.Add(m.Direction, 1)
	r.faults.Report(f)
}

// reportControl takes the first damage to the control channel.
func (r *run) reportControl(f *evidence.Fault) {
	f.Mismatch.Attempt = r.Reconnects
	r.submit(f, flow{opened: r.hosts.opened, ours: r.hosts.self.Socket, theirs: r.hosts.peer.Socket})
	if r.Test.OnMismatch == settings.Abort {
		time.AfterFunc(controlGrace, func() {
			r.state.await(r.state.begun)
			time.AfterFunc(controlGrace-r.state.snapshot().elapsed(), r.state.stop)
		})
	}
}

// submit says whose fault it is, and hands it to the pipeline.
func (r *run) submit(f *evidence.Fault, on flow) {
	m := event.Stamp(&f.Mismatch)
	m.Run, m.Parent, m.Seed, m.Injected = r.Run, r.Parent, event.Hex64(r.Test.Seed), r.Injected
	m.Direction, m.Connection = r.outward().Opposite(), on.id.Connection
	m.Sender = event.Node{Name: r.hosts.peer.Host.Node.Name, Address: on.theirs.Local}
	m.Receiver = event.Node{Name: r.hosts.self.Host.Node.Name, Address: on.ours.Local}
	r.faults.Submit(f,
		func(f *evidence.Fault) { r.recording.Collect(f, on.id) },
		func(f *evidence.Fault) { r.collectFacts(&f.Mismatch, on) })
}

// collectFacts adds both ends' views of the connection and of their hosts.
func (r *run) collectFacts(m *event.Mismatch, on flow) {
	told := r.channel.Ask(control.Question{Inspect: &on.id}, inspectTimeout)
	m.SetFlow(*cmp.Or(told.Socket, &on.theirs), on.ours, on.opened)
	m.Hosts, m.Command = []event.Host{*cmp.Or(told.Host, &r.hosts.peer.Host), r.facts()}, r.Command
}

// forward sends the peer a fault that this end found.
func (r *run) forward(f *evidence.Fault) {
	m := &f.Mismatch
	if r.channel.Struggling() && r.faults.Outcome().Forwarded > 1 {
		// The peer has some evidence by now, and the rest would take minutes.
		r.state.note(EvidenceStayed(r.hosts.self.Host.Node))
		brief := &evidence.Packed{Event: *m}
		brief.Event.Excerpt, brief.Event.Hosts, brief.Event.Findings = nil, nil, m.Findings[:min(1, len(m.Findings))]
		r.send(&control.Legacy{Fault: brief})
		return
	}
	if r.channel.Send(&control.Legacy{Fault: r.source.pack(f)}) != nil {
		r.state.note(EvidenceStayed(r.hosts.self.Host.Node))
		r.send(&control.Legacy{Fault: &evidence.Packed{Event: *m}})
	}
}

// adopt takes in a fault that the peer found.
func (r *run) adopt(packed *evidence.Packed) {
	f := packed.Unpack(r.source.originalOf)
	f.Mismatch.Run, f.Mismatch.Direction = r.Run, r.outward()
	r.faults.Adopt(f)
	if f.Mismatch.Connection == 0 {
		r.state.peerControlFault.open()
	}
}

// awaitLastFaults lets both ends report damage to their last messages, which
// comes after their final counts.
func (r *run) awaitLastFaults() {
	r.channel.Flush()
	if _, there := r.channel.Damaged(); there > 0 {
		r.state.awaitFor(r.state.peerControlFault, 2*inspectTimeout)
	}
	r.faults.Wait()
}

// pack leaves out an original half that the other end can rebuild.
func (s *source) pack(f *evidence.Fault) *evidence.Packed {
	m := &f.Mismatch
	// An end that lacks the payload file has only the checksum to go by.
	return f.Pack(m.Connection != 0 && !m.Datagram && s.test.Checksum.Sum(f.Original) == uint64(m.ChecksumRead) &&
		(s.payloads() == nil || bytes.Equal(s.originalOf(m, len(f.Original)), f.Original)))
}

// originalOf rebuilds an original half that is one whole payload, or returns nil.
func (s *source) originalOf(m *event.Mismatch, length int) []byte {
	at := wire.Mark{Frame: m.Frame, Offset: m.StreamOffset - wire.HeaderSize}
	if m.Changed == event.PartSecondHalf {
		at.Offset -= int64(length)
	}
	original := s.rebuild(control.Frame{Connection: m.Connection, Mark: at, Length: length})
	if s.test.Checksum.Sum(original) != uint64(m.ChecksumRead) {
		return nil
	}
	return original
}

func patternName(index int) string {
	if index == payload.NotGenerated {
		return event.PatternFile
	}
	return string(payload.Designs[index].Pattern)
}

const dependsOnContent = "The same damage came back at the same place in this frame: it depends on the content."
