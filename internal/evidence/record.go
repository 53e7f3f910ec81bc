package evidence

import (
	"sync"
	"sync/atomic"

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

// BadRecords counts the bad TLS records of one run, and reports them in order. Any goroutine may call it.
type BadRecords struct {
	forward, reverse atomic.Int64

	mu sync.Mutex
	// waiting holds faults until there is a run to report them, as there is none during the handshake.
	waiting []*Fault
	report  func(*Fault)
	// latest is closed when the latest one has been reported.
	latest chan struct{}
}

// On returns a connection's OnBadRecord.
func (b *BadRecords) On(connection uint32) func(transport.BadRecord) {
	return func(bad transport.BadRecord) {
		f := OfBadRecord(bad, connection)
		b.mu.Lock()
		defer b.mu.Unlock()
		f.Mismatch.Frame = RecordFrame(b.Add(bad.Direction))
		b.waiting = append(b.waiting, f)
		b.flush()
	}
}

// ReportTo has report called with the faults so far, and with all that follow.
func (b *BadRecords) ReportTo(report func(*Fault)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.report = report
	b.flush()
}

// flush does not wait, as its caller may be the control connection's own reader.
func (b *BadRecords) flush() {
	if b.report == nil || b.waiting == nil {
		return
	}
	faults, earlier, through := b.waiting, b.latest, make(chan struct{})
	b.waiting, b.latest = nil, through
	go func() {
		defer close(through)
		if earlier != nil {
			<-earlier
		}
		for _, f := range faults {
			b.report(f)
		}
	}()
}

// Wait returns when those so far have been reported.
func (b *BadRecords) Wait() {
	b.mu.Lock()
	latest := b.latest
	b.mu.Unlock()
	if latest != nil {
		<-latest
	}
}

// Add counts one, and returns the count of its direction.
func (b *BadRecords) Add(direction event.Direction) int64 { return b.of(direction).Add(1) }

// Count is how many a direction has had.
func (b *BadRecords) Count(direction event.Direction) int64 { return b.of(direction).Load() }

// Any says whether there has been one.
func (b *BadRecords) Any() bool { return b.forward.Load()+b.reverse.Load() > 0 }

func (b *BadRecords) of(direction event.Direction) *atomic.Int64 {
	if direction == event.Reverse {
		return &b.reverse
	}
	return &b.forward
}
