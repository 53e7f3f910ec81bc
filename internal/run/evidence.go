package run

import (
	"bytes"
	"cmp"
	"net/netip"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/host"
	"wireproof/internal/settings"
	"wireproof/mirror"
	"wireproof/receiver"
)

// inspectPatience is short, as the handshake's facts will do if none come.
const inspectPatience = 2 * time.Second

// sighting is where this end saw damage.
type sighting struct {
	id           streamID
	opened       time.Time
	ours, theirs event.Socket
}

// reportData counts, diagnoses and publishes damage to a data stream.
func (r *run) reportData(s *stream, e *receiver.Evidence, pattern int) {
	m := &e.Mismatch
	m.Attempt, m.Shape, m.Pattern = s.ID.Attempt, string(s.Shape), patternName(pattern)
	m.Stamped = !r.supply.repeats()
	r.countDamage(func(t *tally) { t.Damaged[pattern] += m.Frames })
	r.identify(m, s.ID.Connection)
	mirror.Diagnose(&e.Dump)
	s.damage = signatureOf(m)
	if r.repeatsDamage(s) {
		m.Notes = append(m.Notes, "The same damage came back at the same place in this frame: it depends on the content.")
	}
	r.publish(&e.Dump, sighting{id: s.ID, opened: s.opened, ours: s.socket(), theirs: s.peerView})
}

// reportControl is reportData for the control connection, whose reader must go
// on at once.
func (r *run) reportControl(e *receiver.Evidence) {
	dump := &mirror.Dump{Mismatch: e.Mismatch, Original: bytes.Clone(e.Original), Changed: bytes.Clone(e.Changed)}
	m := &dump.Mismatch
	m.Attempt, m.Layout = r.Leg, []event.Stretch{{Region: event.RegionControl}}
	r.identify(m, 0)
	r.countDamage(func(t *tally) {
		t.ControlDamaged += m.Frames
		r.busy++
	})
	r.background.Go(func() {
		mirror.Diagnose(dump)
		if len(m.Findings) == 0 {
			m.Findings = []event.Finding{{
				Kind: event.Unaligned, Length: int64(len(dump.Changed)), Region: event.RegionControl,
				Text: "a control message failed its checksum, and its original is unknown",
			}}
		}
		r.publish(dump, sighting{ours: host.Socket(r.control.conn.TCPConn), theirs: r.peer.Socket, opened: r.opened})
		r.mu.Lock()
		defer r.mu.Unlock()
		r.rest()
	})
}

func (r *run) countDamage(count func(*tally)) {
	r.mu.Lock()
	count(&r.ours.Tally)
	r.mu.Unlock()
	if r.Test.OnMismatch == settings.Abort {
		r.stop()
	}
}

func (r *run) identify(m *event.Mismatch, connection uint32) {
	m.Run, m.Parent, m.Seed, m.Injected = r.Run, r.Parent, event.Hex64(r.Test.Seed), r.Injected
	m.Direction, m.Connection = opposite(r.outward()), connection
	event.Stamp(m)
}

// publish gives a mismatch that this end found to its user and to the peer.
func (r *run) publish(dump *mirror.Dump, at sighting) {
	m := &dump.Mismatch
	m.Sender = event.Node{Name: r.peer.Host.Node.Name, Address: at.theirs.Local}
	m.Receiver = event.Node{Name: r.Name, Address: at.ours.Local}
	r.mu.Lock()
	dumping, newFlow := r.evidence.claimDump(r.Test.MaxDumps), r.evidence.isNewFlow(m)
	r.mu.Unlock()
	if dumping || newFlow {
		r.addFacts(m, at)
	}
	news := &forwarded{Event: *m}
	if dumping {
		news.Halves = r.pack(dump)
	} else {
		dump = nil
	}
	r.record(*m, dump)
	r.control.send(&message{Mismatch: news})
}

func (r *run) addFacts(m *event.Mismatch, at sighting) {
	told := r.ask(question{Inspect: &at.id}, inspectPatience)
	theirs, sender := *cmp.Or(told.Socket, &at.theirs), *cmp.Or(told.Host, &r.peer.Host)
	dialer := theirs
	if r.role == event.Dialer {
		dialer = at.ours
	}
	source, _ := netip.ParseAddrPort(dialer.Local)
	m.Flow = &event.Flow{
		Direction: m.Direction, Connection: m.Connection, Sender: theirs, Receiver: at.ours,
		SourcePort: int(source.Port()), Opened: at.opened, First: m.Time, Last: m.Time, Mismatches: m.Frames,
	}
	m.Hosts, m.Command = []event.Host{sender, r.facts()}, r.Command
}

// adopt takes in a mismatch that the peer found.
func (r *run) adopt(news *forwarded) {
	m := news.Event
	m.Run, m.Direction, m.Frames = r.Run, r.outward(), max(1, m.Frames)
	r.mu.Lock()
	r.evidence.adopted += m.Frames
	r.evidence.capped = r.evidence.capped || news.Halves == nil
	dumping := news.Halves != nil && r.evidence.claimDump(r.Test.MaxDumps)
	r.mu.Unlock()
	var dump *mirror.Dump
	if dumping {
		dump = r.unpack(m, news.Halves)
	}
	r.record(m, dump)
	if r.Test.OnMismatch == settings.Abort {
		r.stop()
	}
}

// record keeps the dump, if there is one, and emits the mismatch.
func (r *run) record(m event.Mismatch, dump *mirror.Dump) {
	path, kept := "", false
	if dump != nil {
		path, kept = r.Dumps.Keep(dump)
	}
	if m.Dump = nil; path != "" {
		m.Dump = &path
	}
	r.mu.Lock()
	r.evidence.note(&m, kept)
	r.mu.Unlock()
	r.emit(&m)
}

func opposite(d event.Direction) event.Direction {
	if d == event.Forward {
		return event.Reverse
	}
	return event.Forward
}
