package evidence

import (
	"wireproof/internal/event"
	"wireproof/internal/transport"
	"wireproof/report/say"
)

// OfBadRecord is the fault that a bad TLS record shows. It has no halves, as TLS
// gives out no bytes that fail its check. The caller says whose it is.
func OfBadRecord(bad transport.BadRecord, connection uint32) *Fault {
	f := &Fault{}
	m := event.Stamp(&f.Mismatch)
	m.Direction, m.Connection, m.Frames, m.TLSError = bad.Direction, connection, 1, bad.Cause
	m.Findings = []event.Finding{{Kind: event.Unaligned, Text: say.BadRecord(bad.Direction, bad.Cause)}}
	m.Flow = &event.Flow{
		Direction: bad.Direction, Connection: connection, First: m.Time, Last: m.Time, Mismatches: 1,
		Sender: bad.Socket, Receiver: event.Socket{Local: bad.Socket.Remote, Remote: bad.Socket.Local},
		SourcePort: bad.Socket.LocalPort(),
	}
	if bad.Direction == event.Reverse {
		// The TLS server is no wireproof, so nothing can be traced from its end.
		m.Flow.Sender, m.Flow.Receiver = event.Socket{Local: bad.Socket.Remote}, bad.Socket
	}
	return f
}

// Report takes a fault that never had halves, and returns once it is stored.
func (p *Pipeline) Report(f *Fault) {
	p.mu.Lock()
	p.claimFlow(f)
	p.mu.Unlock()
	p.record(f)
}

// RecordFrame is the Frame of a run's nth bad record. It counts down from the
// top, so that the mismatch has an identity of its own.
func RecordFrame(n int64) uint64 { return 1<<53 - uint64(n) }
