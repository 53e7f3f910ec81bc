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

// log turns the events of many runs into those of one command.
type log struct {
	// id is the command's run id, and the Parent of its jobs.
	id   string
	plan Plan
	end  run.End

	mu                  sync.Mutex
	began, lastInterval time.Time
	// pending holds the counts since the last interval.
	pending result.Totals
	listed  int
	// noticed has the runs' notices so far, since each run would repeat them.
	noticed map[string]bool
}

func newLog(end run.End, plan Plan) *log {
	return &log{id: run.NewID(), plan: plan, end: end, noticed: map[string]bool{}}
}

// Emit publishes an event as the command's own.
func (l *log) Emit(e event.Event) {
	e.Head().Run, e.Head().Parent = l.id, ""
	l.end.Events.Emit(event.Stamp(e))
}

// Notify publishes a notice.
func (l *log) Notify(message string) { l.Emit(&event.Notice{Message: message}) }

// endFor returns this process's side of one run, whose mismatches go to seen, one at a time.
func (l *log) endFor(seen func(*event.Mismatch)) run.End {
	end := l.end
	end.Events = event.SinkFunc(func(e event.Event) {
		l.mu.Lock()
		defer l.mu.Unlock()
		switch e := e.(type) {
		case *event.Start:
			l.start(*e)
		case *event.Interval:
			l.interval(e)
		case *event.Mismatch:
			seen(e)
			l.listed++
			if l.listed <= maxListed || e.Dump != nil {
				l.end.Events.Emit(e)
			}
		case *event.Notice:
			if !l.noticed[e.Message] {
				l.noticed[e.Message] = true
				l.end.Events.Emit(e)
			}
		default:
			l.end.Events.Emit(e)
		}
	})
	return end
}

// start publishes the first run's start event as the command's, and drops the later ones.
func (l *log) start(e event.Start) {
	if !l.began.IsZero() {
		return
	}
	l.began, l.lastInterval = time.Now(), time.Now()
	e.Role, e.Command, e.Seconds, e.Bytes = event.Coordinator, l.plan.Command, l.plan.Seconds, 0
	if l.plan.Directions != nil {
		e.Directions = l.plan.Directions
	}
	if l.plan.Nodes != nil {
		e.Dialer, e.Listener, e.Nodes = event.Node{}, event.Node{}, l.plan.Nodes
	}
	l.Emit(&e)
}

// interval joins those of short runs, so that progress keeps the pace of -i.
func (l *log) interval(e *event.Interval) {
	for _, pair := range e.Pairs {
		l.pending.AddPair(pair)
	}
	now := time.Now()
	// A long run's own intervals may come a little early.
	if since := now.Sub(l.lastInterval); since >= l.plan.Test.Interval.Std()*9/10 {
		sum := l.pending.Summary()
		l.Emit(&event.Interval{
			Role: event.Coordinator, BytesVerified: sum.BytesVerified, Mismatches: sum.Mismatches,
			Pairs: sum.Pairs, Seconds: since.Seconds(), Elapsed: now.Sub(l.began).Seconds(),
		})
		l.lastInterval, l.pending = now, result.Totals{}
	}
}
