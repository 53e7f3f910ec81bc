package fault

import (
	"bytes"
	"io"

	"wireproof/internal/event"
)

// NewWriter returns one without sockets: connection 0, forward.
func NewWriter(plan Plan, to io.Writer) *Writer {
	p := &path{plan: plan.withDefaults()}
	return p.writer(p.connect(0), event.Forward, to)
}

// Apply returns a damaged copy of a whole stream, and the number of faults in it.
func Apply(plan Plan, data []byte) ([]byte, int64) {
	var out bytes.Buffer
	s := NewWriter(plan, &out)
	_, _ = s.Write(data) // a bytes.Buffer takes everything
	_ = s.Close()
	return out.Bytes(), s.Faults()
}

// Faults counts the faults that changed a byte.
func (s *Writer) Faults() int64 { return s.path.injected() }
