// Package investigate makes many runs, one after another, look like one in a log. Triage and locate are such series.
package investigate

import (
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/run"
	"wireproof/run/result"
)

// maxListed bounds the mismatch events of a series that have no dump file.
const maxListed = 100

// Series turns the events of many runs, one after another, into those of one command.
type Series struct {
	// ID is the command's run id, and the Parent of its jobs.
	ID string
	// Command is the shell line that runs it again.
	Command string
	// Seconds and Directions, if set, replace those of the first run in the start event.
	Seconds    float64
	Directions []event.Direction
	end        run.End
	every      time.Duration

	mu                  sync.Mutex
	began, lastInterval time.Time
	// pending holds the counts since the last interval.
	pending result.Totals
	listed  int
}

// New reports progress as often as -i says.
func New(end run.End, command string, every time.Duration) *Series {
	return &Series{ID: run.NewID(), Command: command, end: end, every: every}
}

// Emit publishes an event as the command's own.
func (s *Series) Emit(e event.Event) {
	e.Head().Run, e.Head().Parent = s.ID, ""
	s.end.Events.Emit(event.Stamp(e))
}

// Notify publishes a notice.
func (s *Series) Notify(message string) { s.Emit(&event.Notice{Message: message}) }

// End returns this node's side of one run, whose mismatches go to seen, one at a time.
func (s *Series) End(seen func(*event.Mismatch)) run.End {
	end := s.end
	end.Events = event.SinkFunc(func(e event.Event) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch e := e.(type) {
		case *event.Start:
			s.start(*e)
		case *event.Interval:
			s.interval(e)
		case *event.Mismatch:
			seen(e)
			s.listed++
			if s.listed <= maxListed || e.Dump != nil {
				s.end.Events.Emit(e)
			}
		default:
			s.end.Events.Emit(e)
		}
	})
	return end
}

// start publishes the first run's start event as the command's, and drops the later ones.
func (s *Series) start(e event.Start) {
	if !s.began.IsZero() {
		return
	}
	s.began, s.lastInterval = time.Now(), time.Now()
	e.Role, e.Command, e.Seconds, e.Bytes = event.Coordinator, s.Command, s.Seconds, 0
	if s.Directions != nil {
		e.Directions = s.Directions
	}
	s.Emit(&e)
}

// interval joins those of short runs, so that progress keeps the pace of -i.
func (s *Series) interval(e *event.Interval) {
	for _, pair := range e.Pairs {
		s.pending.AddPair(pair)
	}
	now := time.Now()
	// A long run's own intervals may come a little early.
	if since := now.Sub(s.lastInterval); since >= s.every*9/10 {
		sum := s.pending.Summary()
		s.Emit(&event.Interval{
			Role: event.Coordinator, BytesVerified: sum.BytesVerified, Mismatches: sum.Mismatches,
			Pairs: sum.Pairs, Seconds: since.Seconds(), Elapsed: now.Sub(s.began).Seconds(),
		})
		s.lastInterval, s.pending = now, result.Totals{}
	}
}
