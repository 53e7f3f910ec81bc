package evidence

import (
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
)

// BadRecords makes faults of the bad TLS records of one run. Those of a handshake
// wait until there is a run to report them. Any goroutine may call it.
type BadRecords struct {
	mu     sync.Mutex
	count  int64
	early  []*Fault
	report func(*Fault)
}

// On returns a connection's OnBadRecord.
func (b *BadRecords) On(connection uint32) func(transport.BadRecord) {
	return func(bad transport.BadRecord) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.count++
		if f := ofBadRecord(bad, connection, b.count); b.report == nil {
			b.early = append(b.early, f)
		} else {
			b.report(f)
		}
	}
}

// ReportTo has report called with the faults so far, and with all that follow.
// It runs in the goroutine that reads the damaged connection, so it must not wait for the peer.
func (b *BadRecords) ReportTo(report func(*Fault)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, f := range b.early {
		report(f)
	}
	b.early, b.report = nil, report
}

// Any says whether there has been one.
func (b *BadRecords) Any() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.count > 0
}

// ofBadRecord has no halves, as TLS gives out no bytes that fail its check.
func ofBadRecord(bad transport.BadRecord, connection uint32, number int64) *Fault {
	finding := `a TLS record changed on its way to the TLS server, which answered "` + bad.Cause + `"`
	sender, receiver := bad.Socket, event.Socket{Local: bad.Socket.Remote, Remote: bad.Socket.Local}
	if bad.Direction == event.Reverse {
		finding = "a TLS record changed on its way from the TLS server (" + bad.Cause + ")"
		// The TLS server is no wireproof, so nothing can be traced from its end.
		sender, receiver = event.Socket{Local: bad.Socket.Remote}, bad.Socket
	}
	m := event.Mismatch{Direction: bad.Direction, Connection: connection, Segment: number, TLSError: bad.Cause}
	f := Unseen(m, finding)
	event.Stamp(&f.Mismatch).SetFlow(sender, receiver, time.Time{})
	return f
}
