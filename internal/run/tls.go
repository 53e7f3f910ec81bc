package run

import (
	"sync"

	"wireproof/internal/control"
	"wireproof/internal/event"
	"wireproof/internal/evidence"
	"wireproof/internal/transport"
)

// badRecords are the faults that TLS found. Only the dialler speaks TLS, so it
// tells the listener of both directions' faults.
type badRecords struct {
	mu sync.Mutex
	// early holds those of the handshake, until there is a run to report them.
	early  []*evidence.Fault
	run    *run
	counts map[event.Direction]int64
	// latest is closed when the latest fault is stored, and queued for the listener.
	latest chan struct{}
}

// on returns a connection's OnBadRecord.
func (b *badRecords) on(connection uint32) func(transport.BadRecord) {
	return func(bad transport.BadRecord) {
		f := evidence.OfBadRecord(bad, connection)
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.run == nil {
			b.early = append(b.early, f)
		} else {
			b.report(f)
		}
	}
}

// reportTo has a dialler's run report the faults so far, and all that follow.
func (b *badRecords) reportTo(r *run) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.run, r.badRecords = r, b
	for _, f := range b.early {
		b.report(f)
	}
}

func (b *badRecords) report(f *evidence.Fault) {
	r, m := b.run, &f.Mismatch
	m.Frame, m.Attempt = evidence.RecordFrame(b.add(m.Direction)), r.Reconnects
	Attribute(m, r.Open, r.hosts.self.Host, r.hosts.peer.Host)
	// The caller may be the control connection's own reader, which must not wait.
	earlier, through := b.latest, make(chan struct{})
	b.latest = through
	go func() {
		defer close(through)
		if earlier != nil {
			<-earlier
		}
		r.faults.Report(f)
		r.send(&control.Message{BadRecord: m})
	}()
}

func (b *badRecords) wait() {
	b.mu.Lock()
	latest := b.latest
	b.mu.Unlock()
	if latest != nil {
		<-latest
	}
}

func (b *badRecords) add(direction event.Direction) int64 {
	if b.counts == nil {
		b.counts = map[event.Direction]int64{}
	}
	b.counts[direction]++
	return b.counts[direction]
}

// adoptBadRecord is for the listener.
func (r *run) adoptBadRecord(m *event.Mismatch) {
	f := (&evidence.Packed{Event: *m}).Unpack(nil)
	f.Mismatch.Run = r.Run
	r.badRecords.mu.Lock()
	r.badRecords.add(m.Direction)
	r.badRecords.mu.Unlock()
	r.faults.Report(f)
}

func (b *badRecords) count(direction event.Direction) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.counts[direction]
}

func (b *badRecords) any() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.early)+len(b.counts) > 0
}
