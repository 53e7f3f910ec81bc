// Package investigate drives many runs towards one question. Each investigation but a mesh is a Series.
package investigate

import (
	"context"
	"math"
	"sync"
	"time"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/internal/trace"
	"wireproof/run"
	"wireproof/run/result"
)

// Plan is what the user asked of a whole series.
type Plan struct {
	// Command is the shell line that runs it again.
	Command string
	// Test has the -b, -i and --max-dumps, which hold for all the runs together.
	Test settings.Test
	// Budget is how long it may take. Zero is no limit.
	Budget time.Duration
	// Seconds and Directions, if set, replace those of the first run in the start event.
	Seconds    float64
	Directions []event.Direction
	// Nodes are those of a series that has many pairs.
	Nodes []event.Node
}

// Series makes runs within a plan's limits. It adds them up, and publishes them as one. Any goroutine may call it.
type Series struct {
	*log
	runner fleet.Runner
	opened time.Time

	counting sync.Mutex
	totals   result.Totals
	// kept counts the dumps of pairs, which may run side by side.
	kept int
	// begun says that some run has been counted.
	begun bool
}

// New begins the plan's budget.
func New(runner fleet.Runner, end run.End, plan Plan) *Series {
	return &Series{log: newLog(end, plan), runner: runner, opened: time.Now()}
}

// Outcome is what one run of a series came to.
type Outcome struct {
	*event.Summary
	// Took is how long the run took, with its set-up.
	Took time.Duration
	// Failed has the errors of the tries before this one.
	Failed []error
	// Empty says that the run ended before it could send anything. It lost nothing, and is not counted.
	Empty bool
}

// Run makes one run, whose mismatches go to seen, one at a time. It returns when -b allows the next.
// An error means that the run could not begin.
func (s *Series) Run(ctx context.Context, job run.Job, seen func(*event.Mismatch)) (Outcome, error) {
	return s.run(ctx, s.runner, job, s.plan.Test.Bitrate, seen)
}

// RunPair is Run between two nodes of many. Pairs may run side by side, and the job's -b is then its share.
func (s *Series) RunPair(ctx context.Context, pair Pair, job run.Job, seen func(*event.Mismatch)) (Outcome, error) {
	return s.run(ctx, named{pair, s}, job, job.Test.Bitrate, seen)
}

func (s *Series) run(
	ctx context.Context, runner fleet.Runner, job run.Job, rate settings.Rate, seen func(*event.Mismatch),
) (Outcome, error) {
	job.Parent = s.id
	job.Test.MaxDumps = min(job.Test.MaxDumps, s.dumpsLeft())
	began := time.Now()
	got, err := s.dial(ctx, runner, job, seen)
	if err != nil {
		return got, err
	}
	brief := ctx.Err() != nil || job.Test.Limit() > 0 && job.Test.Limit() < time.Second
	got.Empty = s.Begun() && brief && got.Verdict == event.Incomplete && got.BytesSent == 0
	if !got.Empty {
		s.add(got.Summary)
	}
	// Each run sends its first batch at once, so many short ones would exceed -b.
	if rate > 0 {
		due := time.Duration(min(8*float64(got.WireBytes)/float64(rate), 1e9) * float64(time.Second))
		trace.Pause(ctx, due-time.Since(began))
	}
	return got, nil
}

func (s *Series) add(run *event.Summary) {
	s.counting.Lock()
	defer s.counting.Unlock()
	s.begun = true
	s.totals.AddRun(run)
}

func (s *Series) dumpsLeft() int {
	s.counting.Lock()
	defer s.counting.Unlock()
	return max(0, s.plan.Test.MaxDumps-int(s.totals.Sum().Dumps))
}

// dial tries a run again if it does not begin, as the fault may have hit its
// handshake. An error in the first run is more likely the user's.
func (s *Series) dial(
	ctx context.Context, runner fleet.Runner, job run.Job, seen func(*event.Mismatch),
) (got Outcome, err error) {
	const maxTries = 3
	for {
		began := time.Now()
		got.Summary, err = runner.Run(ctx, s.endFor(seen), job)
		got.Took = time.Since(began)
		if err == nil || !s.Begun() || len(got.Failed)+1 == maxTries || ctx.Err() != nil || s.Left() <= 0 {
			return got, err
		}
		got.Failed = append(got.Failed, err)
	}
}

// Left is what remains of the budget.
func (s *Series) Left() time.Duration {
	if s.plan.Budget == 0 {
		return math.MaxInt64
	}
	return s.plan.Budget - time.Since(s.opened)
}

// Begun says whether any run has had a result.
func (s *Series) Begun() bool {
	s.counting.Lock()
	defer s.counting.Unlock()
	return s.begun
}

// AddReason records why the series cannot be intact.
func (s *Series) AddReason(reason string) {
	s.counting.Lock()
	defer s.counting.Unlock()
	s.totals.AddReason(reason)
}

// Summary adds up the runs so far, as the command's own result. It leaves out their notes.
func (s *Series) Summary() *event.Summary {
	s.counting.Lock()
	defer s.counting.Unlock()
	sum := s.totals.Summary()
	if s.plan.Nodes != nil {
		sum.Seconds = time.Since(s.opened).Seconds()
	}
	sum.Run, sum.Role, sum.Command, sum.Notes = s.id, event.Coordinator, s.plan.Command, nil
	return event.Stamp(sum)
}
