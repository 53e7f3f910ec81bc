package evidence

import (
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
)

// ofBadRecord is the fault that a bad TLS record shows. It has no halves, as TLS
// gives out no bytes that fail its check. The caller says whose it is.
func ofBadRecord(bad transport.BadRecord, connection uint32) *Fault {
	f := &Fault{}
	m := event.Stamp(&f.Mismatch)
	m.Direction, m.Connection, m.Frames, m.TLSError = bad.Direction, connection, 1, bad.Cause
	m.Findings = []event.Finding{{Kind: event.Unaligned, Text: badRecord(bad.Direction, bad.Cause)}}
	if bad.Direction == event.Reverse {
		// The TLS server is no wireproof, so nothing can be traced from its end.
		m.SetFlow(event.Socket{Local: bad.Socket.Remote}, bad.Socket, time.Time{})
	} else {
		m.SetFlow(bad.Socket, event.Socket{Local: bad.Socket.Remote, Remote: bad.Socket.Local}, time.Time{})
	}
	return f
}

// BadRecords counts and numbers the bad TLS records of one run. Any goroutine may call it.
type BadRecords struct {
	Backlog

	mu     sync.Mutex
	counts event.ByDirection[int64]
}

// On returns a connection's OnBadRecord.
func (b *BadRecords) On(connection uint32) func(transport.BadRecord) {
	return func(bad transport.BadRecord) {
		f := ofBadRecord(bad, connection)
		// Frame counts down from the top, so that the mismatch has an identity of its own.
		f.Mismatch.Frame = 1<<53 - uint64(b.Add(bad.Direction, 1))
		b.Put(f)
	}
}

// Add returns a direction's new count.
func (b *BadRecords) Add(direction event.Direction, records int64) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	*b.counts.Of(direction) += records
	return *b.counts.Of(direction)
}

// Count is how many a direction has had.
func (b *BadRecords) Count(direction event.Direction) int64 { return b.Add(direction, 0) }

// Any says whether there has been one.
func (b *BadRecords) Any() bool { return b.Count(event.Forward)+b.Count(event.Reverse) > 0 }

// badRecord is the finding of a TLS record that failed its check.
func badRecord(direction event.Direction, cause string) string {
	if direction == event.Forward {
		return "a TLS record changed on its way to the TLS server, which answered " + `"` + cause + `"`
	}
	return "a TLS record changed on its way from the TLS server (" + cause + ")"
}
