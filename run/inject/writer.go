package inject

import (
	"io"
	"time"

	"wireproof/internal/event"
)

// Writer damages what is written to it, and writes the result on. It holds
// back the bytes of a fault until it has them all.
type Writer struct {
	path      *path
	conn      *connection
	direction event.Direction
	schedule  schedule // nil if the plan spares this stream
	to        io.Writer
	err       error

	offset  int64
	due     *place // the fault whose bytes are being held
	held    []byte
	flushBy time.Time
	cut     bool // all further bytes are lost
}

// NewWriter returns one without sockets: connection 0, forward.
func NewWriter(plan Plan, to io.Writer) *Writer {
	p := &path{plan: plan.withDefaults()}
	return p.writer(p.connect(0), event.Forward, to)
}

// Faults counts the faults that changed a byte.
func (s *Writer) Faults() int64 { return s.path.injected() }

func (p *path) writer(c *connection, direction event.Direction, to io.Writer) *Writer {
	s := &Writer{path: p, conn: c, direction: direction, to: to}
	if number := 2 * uint64(c.number); p.selects(c, direction) {
		if direction == event.Reverse {
			number++
		}
		s.schedule = newSchedule(p.plan, number)
	}
	if c.repeat {
		s.schedule = newSchedule(Plan{}, 0)
	}
	return s
}

// Write implements io.Writer.
func (s *Writer) Write(data []byte) (int, error) {
	if s.offset == 0 {
		s.path.noteHandshake(s.conn, data)
	}
	if s.offset+int64(len(data)) > handshakeSize {
		s.path.addLoad(s.conn, len(data))
	}
	taken := 0
	for taken < len(data) && s.err == nil {
		n := s.take(data[taken:])
		taken, s.offset = taken+n, s.offset+int64(n)
	}
	return taken, s.err
}

// take handles the start of data, and returns how many bytes it used.
func (s *Writer) take(data []byte) int {
	switch {
	case s.cut:
	case s.schedule == nil:
		s.pass(data)
	case s.due == nil:
		return s.seek(data)
	case s.path.plan.Kind == event.Truncated:
		s.holdTail(data)
	default:
		return s.holdWindow(data)
	}
	return len(data)
}

func (s *Writer) pass(data []byte) {
	if len(data) > 0 && s.err == nil {
		_, s.err = s.to.Write(data)
	}
}

// seek passes on the bytes before the next place.
func (s *Writer) seek(data []byte) int {
	index, at := s.schedule.next(data, s.offset)
	s.pass(data[:index])
	if index == len(data) || !s.conn.repeat && !s.path.admits(s.conn, s.direction, at) {
		return index
	}
	switch plan := &s.path.plan; {
	case plan.Kind != event.Truncated:
		s.due = new(at)
	case s.conn.repeat:
		s.due = &place{}
	case plan.ZeroHeavy && !zeroHeavy(data[index:min(index+zeroSample, len(data))]):
	case plan.Offset != nil:
		s.cut = s.path.commit(s.direction, at)
	default:
		s.due = &place{}
	}
	return index
}

// Flush gives up waiting for more bytes, and passes on those that are held.
func (s *Writer) Flush() error {
	if s.path.plan.Kind == event.Truncated {
		s.release(s.held)
	} else if len(s.held) > 0 {
		s.damageHeld()
	}
	return s.err
}

// Close ends the stream normally. It does not close the writer.
func (s *Writer) Close() error {
	if s.path.plan.Kind == event.Truncated && len(s.held) > 0 && (s.conn.repeat || s.path.commit(s.direction, *s.due)) {
		s.release(nil)
	}
	return s.Flush()
}
