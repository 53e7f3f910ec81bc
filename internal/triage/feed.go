package triage

import (
	"sync"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/result"
	"wireproof/internal/run"
)

const (
	// maxListed bounds the mismatch events of a triage that have no dump file.
	maxListed = 100
	// maxKept mismatches are enough to see what a fault is like.
	maxKept = 256
)

// damage is what the mismatches of one run showed.
type damage struct {
	// hits counts occasions: damage that covers frames in a row is one.
	hits int
	// earliest is the least stream offset with damage.
	earliest int64
	kept     []*event.Mismatch
	// onControl counts the mismatches that were not on a data connection.
	onControl int64
}

func (d *damage) add(m *event.Mismatch) {
	if m.Connection == 0 {
		d.onControl += max(1, m.Frames)
		return
	}
	d.hits++
	if d.hits == 1 || m.StreamOffset < d.earliest {
		d.earliest = m.StreamOffset
	}
	if len(d.kept) < maxKept {
		d.kept = append(d.kept, m)
	}
}

// feed turns the events of many runs into those of one triage.
type feed struct {
	id      string
	end     run.End
	command string
	every   time.Duration

	mu                  sync.Mutex
	began, lastInterval time.Time
	// pending holds the counts since the last interval.
	pending result.Totals
	listed  int
}

func newFeed(end run.End, config Config) *feed {
	return &feed{id: run.NewID(), end: end, command: config.command(), every: config.Job.Test.Interval.Std()}
}

func (f *feed) emit(e event.Event) {
	e.Head().Run, e.Head().Parent = f.id, ""
	f.end.Events.Emit(event.Stamp(e))
}

func (f *feed) notify(message string) { f.emit(&event.Notice{Message: message}) }

// listen returns this node's side of a run whose damage goes to seen.
func (f *feed) listen(seen *damage) run.End {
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
			f.listed++
			if f.listed <= maxListed || e.Dump != nil {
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
		f.began, f.lastInterval = time.Now(), time.Now()
		e.Role, e.Command, e.Seconds, e.Bytes = event.Coordinator, f.command, 0, 0
		f.emit(&e)
	}
}

// interval joins those of short runs, so that progress keeps the pace of -i.
func (f *feed) interval(e *event.Interval) {
	for _, pair := range e.Pairs {
		f.pending.AddPair(pair)
	}
	now := time.Now()
	// A long run's own intervals may come a little early.
	if since := now.Sub(f.lastInterval); since >= f.every*9/10 {
		sum := f.pending.Summary()
		f.emit(&event.Interval{
			Role: event.Coordinator, BytesVerified: sum.BytesVerified, Mismatches: sum.Mismatches,
			Pairs: sum.Pairs, Seconds: since.Seconds(), Elapsed: now.Sub(f.began).Seconds(),
		})
		f.lastInterval, f.pending = now, result.Totals{}
	}
}
