package triage

import (
	"fmt"
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/run"
)

const (
	// maxListed bounds the mismatch events of a triage that have no dump file.
	maxListed = 100
	// maxKept mismatches are enough for plugins to see what a fault is like.
	maxKept = 256
)

// sightings is the damage that one run reported.
type sightings struct {
	// hits counts occasions: damage that covers frames in a row is one.
	hits int
	// earliest is the least stream offset with damage.
	earliest int64
	kept     []*event.Mismatch
}

func (s *sightings) add(m *event.Mismatch) {
	if s.hits++; s.hits == 1 || m.StreamOffset < s.earliest {
		s.earliest = m.StreamOffset
	}
	if len(s.kept) < maxKept {
		s.kept = append(s.kept, m)
	}
}

// feed turns the events of many runs into those of one triage.
type feed struct {
	id      string
	end     run.End
	command string
	every   time.Duration

	mu          sync.Mutex
	began, told time.Time
	// untold holds the counts since the last interval.
	untold event.Summary
	listed int
}

func newFeed(end run.End, config Config) *feed {
	return &feed{id: run.NewID(), end: end, command: config.Command, every: config.Job.Test.Interval.Std()}
}

func (f *feed) emit(e event.Event) {
	e.Head().Run, e.Head().Parent = f.id, ""
	f.end.Events.Emit(event.Stamp(e))
}

func (f *feed) say(format string, args ...any) {
	f.emit(&event.Notice{Message: fmt.Sprintf(format, args...)})
}

// listen returns this node's side of a run whose damage goes to seen.
func (f *feed) listen(seen *sightings) run.End {
	end := f.end
	end.Events = event.SinkFunc(func(e event.Event) {
		f.mu.Lock()
		defer f.mu.Unlock()
		switch e := e.(type) {
		case *event.Start:
			f.start(*e)
		case *event.Interval:
			f.interval(e)
		case *event.Mismatch:
			seen.add(e)
			if f.listed++; f.listed <= maxListed || e.Dump != nil {
				f.end.Events.Emit(e)
			}
		default:
			f.end.Events.Emit(e)
		}
	})
	return end
}

// start lets the first run's start stand for the triage's.
func (f *feed) start(e event.Start) {
	if f.began.IsZero() {
		f.began, f.told = time.Now(), time.Now()
		e.Role, e.Command, e.Seconds, e.Bytes = event.Coordinator, f.command, 0, 0
		f.emit(&e)
	}
}

// interval joins those of short runs, so that progress keeps the pace of -i.
func (f *feed) interval(e *event.Interval) {
	f.untold.Add(&event.Summary{BytesVerified: e.BytesVerified, Mismatches: e.Mismatches, Pairs: e.Pairs})
	now := time.Now()
	// A long run's own intervals may come a little early.
	if since := now.Sub(f.told); since >= f.every*9/10 {
		f.emit(&event.Interval{
			Role: event.Coordinator, BytesVerified: f.untold.BytesVerified, Mismatches: f.untold.Mismatches,
			Pairs: f.untold.Pairs, Seconds: since.Seconds(), Elapsed: now.Sub(f.began).Seconds(),
		})
		f.told, f.untold = now, event.Summary{}
	}
}
