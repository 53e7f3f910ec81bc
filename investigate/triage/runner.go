package triage

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/investigate"
	"wireproof/run"
	"wireproof/run/result"
)

var (
	errBudget = errors.New(budgetSpent)
	errPeer   = errors.New(receiverLost)
	errSignal = errors.New(triageInterrupted)
)

// runner runs the tests of one triage, and adds them up.
type runner struct {
	Config
	// ctx ends with a signal, with the budget, or when the peer is gone.
	ctx    context.Context
	giveUp context.CancelCauseFunc
	close  context.CancelFunc
	events *investigate.Series
	// limit bounds each run that has no -t of its own.
	limit time.Duration

	total result.Totals
	// started says that some run has had a result, and justDamaged that the latest had damage.
	started, justDamaged bool
}

func newRunner(ctx context.Context, end run.End, config Config) *runner {
	events := investigate.New(end, config.command(), config.Job.Test.Interval.Std())
	r := &runner{Config: config, events: events, limit: config.Job.Test.Limit()}
	r.Job.Test = r.Job.Test.With(settings.Default(), settings.TriageFlags()...)
	ctx, r.close = context.WithTimeoutCause(ctx, config.budget(), errBudget)
	r.ctx, r.giveUp = context.WithCancelCause(ctx)
	return r
}

// runResult is what one run showed.
type runResult struct {
	test settings.Test
	// summary is nil if the run did not begin.
	summary *event.Summary
	// err says why the run did not begin, or did not end well.
	err     error
	damaged bool
	exposure
	damage
}

// run runs one test, which may keep the given number of dumps.
func (r *runner) run(test settings.Test, dumps int) *runResult {
	got := &runResult{test: test, err: r.stopped()}
	maxRate := r.Job.Test.Bitrate
	if got.err == nil && maxRate > 0 && (test.Bitrate == 0 || test.Bitrate > maxRate) {
		got.err = fmt.Errorf("it would exceed -b %v", maxRate)
	}
	if got.err != nil {
		return got
	}
	job := r.Job
	job.Parent, job.Test = r.events.ID, test
	job.Test.MaxDumps = min(dumps, r.Job.Test.MaxDumps-int(r.total.Summary().Dumps))
	if test.PayloadFile != r.Job.Test.PayloadFile {
		job.File = r.Files[test.PayloadFile]
	}
	began := time.Now()
	got.summary, got.err = r.dial(job, &got.damage)
	if got.err != nil {
		if errors.Is(got.err, transport.ErrUnreachable) && r.stopped() == nil {
			r.total.AddReason(got.err.Error())
			r.giveUp(errPeer)
		}
		return got
	}
	r.count(got)
	if maxRate > 0 {
		// Each run sends its first batch at once, so many short ones would exceed -b.
		select {
		case <-time.After(time.Until(began.Add(seconds(8 * float64(got.summary.WireBytes) / float64(maxRate))))):
		case <-r.ctx.Done():
		}
	}
	return got
}

// dial tries a run again if it does not begin, as the fault may have hit its
// handshake. An error in the first run is more likely the user's.
func (r *runner) dial(job run.Job, seen *damage) (*event.Summary, error) {
	const maxTries = 3
	for tries := 1; ; tries++ {
		summary, err := r.Dial(r.ctx, r.events.End(seen.add), job)
		if err == nil || tries == maxTries || !r.started || r.stopped() != nil {
			return summary, err
		}
	}
}

func (r *runner) count(got *runResult) {
	s := got.summary
	got.exposure = exposure{float64(s.BytesVerified), s.Seconds, float64(s.Connections)}
	if s.Verdict == event.Incomplete {
		got.err = fmt.Errorf("the run was incomplete: %s", strings.Join(s.Reasons, "; "))
		// A run that ended before it could send anything has lost nothing.
		brief := r.stopped() != nil || got.test.Limit() > 0 && got.test.Limit() < time.Second
		if brief && s.BytesSent == 0 && r.started {
			got.err = r.stopped()
			return
		}
	}
	// Overlays do not change the control connection, so its damage says nothing about them.
	got.damaged = s.Mismatches > got.onControl
	r.started, r.justDamaged = true, got.damaged
	r.total.AddRun(s)
}

// batch is several runs of one test. Only the last can be damaged or have failed.
type batch struct {
	runs []*runResult
	last *runResult
	seen exposure
}

// expose repeats a test until it shows damage, until had and the new exposure together cover need, or
// until the allowed time is over. It covers the seconds first, so that load can build up in one run.
func (r *runner) expose(test settings.Test, need, had exposure, allowed time.Duration, dumps int) (s batch) {
	const leastTime = 20 * time.Millisecond
	for end := time.Now().Add(allowed); ; {
		next, length := test, time.Until(end)
		switch left := need.minus(had.plus(s.seen)); {
		case left.seconds > 0:
			length = min(length, seconds(left.seconds))
		case left.bytes > 0:
			next = atMost(next, left.bytes)
		case left.connections > 0:
			next = atMost(next, need.bytes/need.connections*float64(test.Connections()))
		}
		next.Time = settings.Duration(min(max(length, leastTime), r.limitOf(test)))
		s.last = r.run(next, dumps)
		s.runs, s.seen = append(s.runs, s.last), s.seen.plus(s.last.exposure)
		if s.last.damaged || s.last.err != nil || had.plus(s.seen).covers(need) || !time.Now().Before(end) {
			return s
		}
	}
}

// atMost bounds a test's bytes, but leaves each connection whole frames.
func atMost(test settings.Test, bytes float64) settings.Test {
	round := float64(test.Connections() * test.FrameLength())
	most := settings.Size(min(max(1, math.Ceil(bytes/round))*round, 1<<60))
	if test.Bytes == 0 || most < test.Bytes {
		test.Bytes = most
	}
	return test
}

// limitOf is how long one run of a test may be: -t, unless an overlay sets it.
func (r *runner) limitOf(test settings.Test) time.Duration {
	if test.Limit() > 0 {
		return test.Limit()
	}
	return r.limit
}

func (r *runner) timeLeft() time.Duration {
	deadline, _ := r.ctx.Deadline()
	return time.Until(deadline)
}

// stopped says why no more runs can begin, if none can.
func (r *runner) stopped() error {
	err := context.Cause(r.ctx)
	if err == nil || errors.Is(err, errBudget) || errors.Is(err, errPeer) {
		return err
	}
	return errSignal
}

func (r *runner) summary() *event.Summary {
	const maxReasons = 3
	s := r.total.Summary()
	s.Run, s.Role, s.Command, s.Notes = r.events.ID, event.Coordinator, r.events.Command, nil
	s.Seed, s.Reasons = 0, s.Reasons[:min(len(s.Reasons), maxReasons)]
	for i, pair := range s.Pairs {
		if s.Verdict == event.Incomplete && pair.Verdict == event.Intact {
			s.Pairs[i] = result.Judge(pair, pair.BytesVerified, s.Reasons)
		}
	}
	if s.Mismatches > s.Dumps {
		s.Notes = []string{triageSamples}
	}
	return event.Stamp(s)
}

// triageSamples is the note in the summary of a triage with few dumps.
const triageSamples = "Every mismatch is counted, but triage dumps and lists only a sample of them."

// Why a triage ended early.
const (
	budgetSpent       = "--budget ran out"
	receiverLost      = "the receiver was lost"
	triageInterrupted = "the triage was interrupted"
)
