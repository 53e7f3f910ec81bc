package inject

import (
	"bytes"
	"sync"

	"wireproof/internal/event"
)

// Datagrams follows a plan over flows of datagrams. Each flow is one stream,
// and no fault reaches from one datagram into the next.
type Datagrams struct {
	path path

	mu      sync.Mutex
	streams map[uint32]*Writer
	out     bytes.Buffer
}

// NewDatagrams takes a plan that is valid.
func NewDatagrams(plan Plan) *Datagrams {
	d := &Datagrams{path: path{plan: plan.withDefaults()}, streams: map[uint32]*Writer{}}
	d.path.connect(0) // in the place of the control connection
	return d
}

// Faults counts the faults so far that changed a byte.
func (d *Datagrams) Faults() int64 { return d.path.injected() }

// Damage returns what becomes of a datagram. Any goroutine may call it.
func (d *Datagrams) Damage(flow uint32, sourcePort int, direction event.Direction, datagram []byte) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.streams[flow]
	if s == nil {
		c := d.path.connect(sourcePort)
		c.number = int64(flow)
		s = d.path.writer(c, direction, &d.out)
		d.streams[flow] = s
	}
	d.out.Reset()
	_, _ = s.Write(datagram) // a bytes.Buffer takes everything
	_ = s.Close()
	if s.path.plan.Kind == event.Truncated {
		s.cut, s.due = false, nil
	}
	return bytes.Clone(d.out.Bytes())
}
