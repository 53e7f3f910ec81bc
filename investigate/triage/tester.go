package triage

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/link/transport"
	"wireproof/internal/settings"
	"wireproof/investigate"
	"wireproof/run"
	"wireproof/run/result"
)

// Why a triage ends early.
var (
	errBudget       = errors.New("--budget ran out")
	errReceiverLost = errors.New("the receiver was lost")
	errDiallerLost  = errors.New("the dialling host was lost")
	errInterrupted  = errors.New("the triage was interrupted")
)

// tester runs the tests of one triage.
type tester struct {
	Config
	// ctx ends with a signal, with the budget, or when either host is gone.
	ctx    context.Context
	giveUp context.CancelCauseFunc
	close  context.CancelFunc
	series *investigate.Series
	// limit bounds each run that has no -t of its own.
	limit time.Duration
	// justDamaged says that the latest run had damage.
	justDamaged bool
}

func newTester(ctx context.Context, runner fleet.Runner, end run.End, config Config) *tester {
	plan := investigate.Plan{Command: config.command(), Test: config.Job.Test, Budget: config.budget()}
	r := &tester{Config: config, series: investigate.New(runner, end, plan), limit: config.Job.Test.Limit()}
	r.Job.Test = r.Job.Test.With(settings.Default(), settings.TriageFlags()...)
	ctx, r.close = context.WithTimeoutCause(ctx, r.series.Left(), errBudget)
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
func (r *tester) run(test settings.Test, dumps int) *runResult {
	got := &runResult{test: test, err: r.stopped()}
	maxRate := r.Job.Test.Bitrate
	if got.err == nil && maxRate > 0 && (test.Bitrate == 0 || test.Bitrate > maxRate) {
		got.err = fmt.Errorf("it would exceed -b %v", maxRate)
	}
	if got.err != nil {
		return got
	}
	job := r.Job
	job.Test = test
	job.Test.MaxDumps = dumps
	if test.PayloadFile != r.Job.Test.PayloadFile {
		job.File = r.Files[test.PayloadFile]
	}
	outcome, err := r.series.Run(r.ctx, job, got.add)
	if err != nil {
		got.err = err
		r.giveUpIfLost(err)
		return got
	}
	s := outcome.Summary
	got.summary, got.exposure = s, exposure{float64(s.BytesVerified), s.Seconds, float64(s.Connections)}
	if outcome.Empty {
		got.err = r.stopped()
		return got
	} else if s.Verdict == event.Incomplete {
		got.err = fmt.Errorf("the run was incomplete: %s", strings.Join(s.Reasons, "; "))
	}
	// Overlays do not change the control connection, so its damage says nothing about them.
	got.damaged = s.Mismatches > got.onControl
	r.justDamaged = got.damaged
	return got
}

// giveUpIfLost ends the triage if a run could not begin because a host is gone.
func (r *tester) giveUpIfLost(err error) {
	if !errors.Is(err, transport.ErrUnreachable) || r.stopped() != nil {
		return
	}
	r.series.AddReason(err.Error())
	if errors.Is(err, fleet.ErrLost) {
		r.giveUp(errDiallerLost)
	} else {
		r.giveUp(errReceiverLost)
	}
}

// batch is several runs of one test. Only the last can be damaged or have failed.
type batch struct {
	runs []*runResult
	last *runResult
	seen exposure
}

// expose repeats a test until it shows damage, until had and the new exposure together cover need, or
// until the allowed time is over. It covers the seconds first, so that load can build up in one run.
func (r *tester) expose(test settings.Test, need, had exposure, allowed time.Duration, dumps int) (s batch) {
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
func (r *tester) limitOf(test settings.Test) time.Duration {
	if test.Limit() > 0 {
		return test.Limit()
	}
	return r.limit
}

// stopped says why no more runs can begin, if none can.
func (r *tester) stopped() error {
	err := context.Cause(r.ctx)
	if err == nil || errors.Is(err, errBudget) || errors.Is(err, errReceiverLost) || errors.Is(err, errDiallerLost) {
		return err
	}
	return errInterrupted
}

func (r *tester) summary() *event.Summary {
	const maxReasons = 3
	s := r.series.Summary()
	s.Seed, s.Reasons = 0, s.Reasons[:min(len(s.Reasons), maxReasons)]
	for i, pair := range s.Pairs {
		if s.Verdict == event.Incomplete && pair.Verdict == event.Intact {
			s.Pairs[i] = result.Judge(pair, pair.BytesVerified, s.Reasons)
		}
	}
	if s.Mismatches > s.Dumps {
		s.Notes = []string{"Every mismatch is counted, but triage dumps and lists only a sample of them."}
	}
	return s
}
