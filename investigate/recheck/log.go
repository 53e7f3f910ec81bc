package recheck

import (
	"cmp"
	"time"

	"wireproof/internal/event"
)

// maxHeld bounds the mismatches and the intervals that are kept of a log. Fewer only make a recheck longer.
const maxHeld = 1 << 18

// Log keeps what a recheck needs of saved events, beyond their sum. It is an event.Sink.
type Log struct {
	// commands are those of the runs that no other run started, by their ids.
	commands  map[string]string
	hits      []hit
	seen      map[event.MismatchID]bool
	intervals []interval
	locates   []*event.Locate
}

// hit is a mismatch, without its bytes.
type hit struct {
	event.Ends
	time      time.Time
	direction event.Direction
	// run is the one that the user started, and command that of the test, which may be a part of it.
	run, command string
	isPart       bool
	// flow is nil for one that has no dump. stream tells its connection from the others.
	flow   *event.Flow
	stream event.MismatchID
	// reached is how far the stream had got, with the damaged frames.
	count, reached int64
	seed           event.Hex64
	// inBody says that it reached that far within one HTTP body, and not the whole connection.
	inBody bool
}

// interval is a time in which a pair carried data.
type interval struct {
	event.Ends
	Span
	direction event.Direction
	damaged   bool
}

// Emit implements event.Sink.
func (l *Log) Emit(e event.Event) {
	if l.commands == nil {
		l.commands, l.seen = map[string]string{}, map[event.MismatchID]bool{}
	}
	switch e := e.(type) {
	case *event.Plan:
		l.addCommand(e.Header, e.Command)
	case *event.Start:
		l.addCommand(e.Header, e.Command)
	case *event.Summary:
		l.addCommand(e.Header, e.Command)
	case *event.Interval:
		l.addInterval(e)
	case *event.Mismatch:
		l.addMismatch(e)
	case *event.Diff:
		if e.Mismatch != nil {
			l.addMismatch(e.Mismatch)
		}
	case *event.Locate:
		l.locates = append(l.locates, e)
	}
}

func (l *Log) addCommand(h event.Header, command string) {
	if h.Parent == "" && len(l.commands) < maxHeld {
		l.commands[h.Run] = cmp.Or(l.commands[h.Run], command)
	}
}

func (l *Log) addInterval(e *event.Interval) {
	span := Span{e.Time.Add(-time.Duration(e.Seconds * float64(time.Second))), e.Time}
	for _, p := range e.Pairs {
		if (p.BytesVerified > 0 && len(l.intervals) < maxHeld) || (p.Mismatches > 0 && len(l.intervals) < 2*maxHeld) {
			l.intervals = append(l.intervals, interval{p.Ends(), span, p.Direction, p.Mismatches > 0})
		}
	}
}

func (l *Log) addMismatch(m *event.Mismatch) {
	if l.seen[m.ID()] || len(l.hits) >= maxHeld {
		return
	}
	l.seen[m.ID()] = true
	l.hits = append(l.hits, hit{
		Ends: event.Ends{Sender: m.Sender, Receiver: m.Receiver}, time: m.Time, direction: m.Direction,
		run: cmp.Or(m.Parent, m.Run), command: m.Command, isPart: m.Parent != "", flow: m.Flow,
		stream: event.MismatchID{Run: m.Run, Connection: m.Connection},
		count:  m.Count(), reached: m.StreamOffset + m.OriginalBytes, seed: m.Seed, inBody: m.Request != 0,
	})
}
