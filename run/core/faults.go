package core

import (
	"cmp"
	"slices"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/receiver/evidence"
)

// controlGrace is how long data flows on after damage to a control message,
// since damaged data is the better evidence.
const controlGrace = time.Second

// Sockets are both ends' views of the connection on which a fault was seen.
type Sockets struct {
	Sender, Receiver event.Socket
	Opened           time.Time
	// EndToEnd says that they are one connection's, so that the nodes go by their addresses.
	EndToEnd bool
}

// Report counts a fault that this end found, and has it diagnosed, stored and forwarded.
// Its mismatch must have its direction. The collectors add what else the carrier knows.
func (r *Run) Report(peer *Peer, f *evidence.Fault, on Sockets, collectors ...evidence.Collector) {
	m := event.Stamp(&f.Mismatch)
	m.Run, m.Parent, m.Seed, m.Injected = r.ID, r.Parent, event.Hex64(r.Test.Seed), r.Injected
	m.Sender, m.Receiver = bySender(r, m.Direction, r.Local.Node(), peer.Node())
	if on.EndToEnd {
		m.Sender.Address, m.Receiver.Address = on.Sender.Local, on.Receiver.Local
	}
	if m.OnControl() || m.TLSError != "" {
		// Nothing else tells these from those of an earlier try.
		m.Attempt = r.Reconnects
	}
	peer.Count(m.Direction, func(c *Counts) { c.AddMismatch(m) })
	r.addFlowMismatch(m)
	r.react(m)
	addFlow := func(f *evidence.Fault) {
		if on != (Sockets{}) {
			f.Mismatch.SetFlow(on.Sender, on.Receiver, on.Opened)
		}
	}
	addHosts := func(f *evidence.Fault) { r.addHosts(&f.Mismatch, peer) }
	r.Faults.Submit(f, func(f *evidence.Fault) {
		peer.Count(f.Mismatch.Direction, func(c *Counts) { c.addDiagnosed(&f.Mismatch) })
		r.Forward(peer, f)
	}, slices.Concat([]evidence.Collector{addFlow}, collectors, []evidence.Collector{addHosts})...)
}

// bySender sorts something of this end and of its peer by who sends in a direction.
func bySender[T any](r *Run, direction event.Direction, ours, theirs T) (sender, receiver T) {
	if direction == r.Outward() {
		return ours, theirs
	}
	return theirs, ours
}

func (r *Run) addHosts(m *event.Mismatch, peer *Peer) {
	theirs := peer.Greeting().Host
	if r.AskFacts != nil {
		theirs = *cmp.Or(r.AskFacts(), &theirs)
	}
	sender, receiver := bySender(r, m.Direction, r.Facts(), theirs)
	m.Hosts, m.Command = []event.Host{sender, receiver}, r.Command
}

// Adopt takes in a fault that a peer found, and returns once it is stored.
func (r *Run) Adopt(peer *Peer, packed *evidence.Packed) {
	f := r.Payloads.Unpack(packed)
	m := &f.Mismatch
	if m.Direction != event.Reverse {
		m.Direction = event.Forward
	}
	m.Run = r.ID
	peer.adopt(m)
	r.react(m)
	r.Faults.Adopt(f)
}

// react does what a mismatch calls for at both ends.
func (r *Run) react(m *event.Mismatch) {
	if m.TLSError != "" {
		r.Note("TLS found damage between the dialler and the TLS server, or inside one of them, and does not " +
			"show which bytes changed. To see its shape, " + tryPlainTCP)
	}
	switch {
	case r.Test.OnMismatch != settings.Abort:
	case m.OnControl():
		time.AfterFunc(controlGrace, func() {
			r.AwaitBegin()
			time.AfterFunc(controlGrace-r.Snapshot().Elapsed(), r.Stop)
		})
	default:
		r.Stop()
	}
}

const tryPlainTCP = "run plain TCP over the same path: " +
	"'wireproof send HOST:PORT', to a receiver on or beside that server."

// Brief leaves a fault's halves behind, for a peer that cannot take them, and notes that.
func (r *Run) Brief(m event.Mismatch) *evidence.Packed {
	r.Note("Some evidence was more than the control connection could carry, and stays at " + r.Local.Node().Name + ".")
	return &evidence.Packed{Event: m}
}
