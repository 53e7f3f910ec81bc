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
	// passesTCP says that the fault's damage gets past TCP's checksum. Discarded damage is then left
	// aside: the datagrams that look for it take other routes, and no overlay of TCP changes them.
	passesTCP bool
}

func newTester(ctx context.Context, runner fleet.Runner, end run.End, config Config) *tester {
	plan := investigate.Plan{Command: config.command(), Test: config.Job.Test, Budget: config.budget()}
	t := &tester{Config: config, series: investigate.New(runner, end, plan), limit: config.Job.Test.Limit()}
	t.Job.Test = t.Job.Test.With(settings.Default(), settings.TriageFlags()...)
	ctx, t.close = context.WithTimeoutCause(ctx, t.series.Left(), errBudget)
	t.ctx, t.giveUp = context.WithCancelCause(ctx)
	return t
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

// maxKept mismatches are enough to see what a fault is like.
const maxKept = 256

// damage is what the mismatches of one run showed.
type damage struct {
	// hits counts occasions: damage that covers frames in a row is one.
	hits int
	// delivered counts those that TCP let through.
	delivered int
	// earliest is the lowest stream offset with damage.
	earliest int64
	kept     []*event.Mismatch
	// onControl counts the mismatches that were not on a data connection.
	onControl int64
}

func (d *damage) add(m *event.Mismatch) {
	if m.OnControl() {
		d.onControl += m.Count()
		return
	}
	d.hits++
	if !m.Discarded && !m.Datagram {
		d.delivered++
	}
	if d.hits == 1 || m.StreamOffset < d.earliest {
		d.earliest = m.StreamOffset
	}
	if len(d.kept) < maxKept {
		d.kept = append(d.kept, m)
	}
}

// run runs one test, which may keep the given number of dumps.
func (t *tester) run(test settings.Test, dumps int) *runResult {
	got := &runResult{test: test, err: t.stopped()}
	maxRate := t.Job.Test.Bitrate
	if got.err == nil && maxRate > 0 && (test.Bitrate == 0 || test.Bitrate > maxRate) {
		got.err = fmt.Errorf("it would exceed -b %v", maxRate)
	}
	if got.err != nil {
		return got
	}
	job := t.Job
	job.Test = test
	job.Test.MaxDumps = dumps
	job.Test.IgnoreDiscarded = test.IgnoreDiscarded || t.passesTCP && !test.UDP && !test.Capture
	if test.PayloadFile != t.Job.Test.PayloadFile {
		job.File = t.Files[test.PayloadFile]
	}
	outcome, err := t.series.Run(t.ctx, job, got.add)
	if err != nil {
		got.err = err
		// A path may hang up on a version of HTTP that it does not speak.
		if test.HTTPVersion == t.Job.Test.HTTPVersion {
			t.giveUpIfLost(err)
		}
		return got
	}
	s := outcome.Summary
	got.summary, got.exposure = s, exposure{float64(s.BytesVerified), s.Seconds, float64(s.Connections)}
	if outcome.Empty {
		got.err = t.stopped()
		return got
	} else if s.Verdict == event.Incomplete {
		got.err = fmt.Errorf("the run was incomplete: %s", strings.Join(s.Reasons, "; "))
	}
	// Overlays do not change the control connection, so its damage says nothing about them.
	got.damaged = s.Mismatches > got.onControl
	t.justDamaged, t.passesTCP = got.damaged, t.passesTCP || 2*got.delivered > got.hits
	return got
}

// giveUpIfLost ends the triage if a run could not begin because a host is gone.
func (t *tester) giveUpIfLost(err error) {
	if !errors.Is(err, transport.ErrUnreachable) || t.stopped() != nil {
		return
	}
	t.series.AddReason(err.Error())
	if errors.Is(err, fleet.ErrLost) {
		t.giveUp(errDiallerLost)
	} else {
		t.giveUp(errReceiverLost)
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
func (t *tester) expose(test settings.Test, need, had exposure, allowed time.Duration, dumps int) (s batch) {
	const leastTime = 20 * time.Millisecond
	for end := time.Now().Add(allowed); ; {
		next, length := test, time.Until(end)
		switch left := need.minus(had.plus(s.seen)); {
		case leastRun(test) > 0:
			length = leastRun(test)
		case left.seconds > 0:
			length = min(length, seconds(left.seconds))
		case left.bytes > 0:
			next = atMost(next, left.bytes)
		case left.connections > 0:
			next = atMost(next, need.bytes/need.connections*float64(test.Connections()))
		}
		next.Time = settings.Duration(min(max(length, leastTime), t.limitOf(test)))
		s.last = t.run(next, dumps)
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
func (t *tester) limitOf(test settings.Test) time.Duration {
	if test.Limit() > 0 {
		return test.Limit()
	}
	return t.limit
}

// stopped says why no more runs can begin, if none can.
func (t *tester) stopped() error {
	err := context.Cause(t.ctx)
	if err == nil || errors.Is(err, errBudget) || errors.Is(err, errReceiverLost) || errors.Is(err, errDiallerLost) {
		return err
	}
	return errInterrupted
}

func (t *tester) summary() *event.Summary {
	const maxReasons = 3
	s := t.series.Summary()
	s.Seed, s.Reasons = 0, s.Reasons[:min(len(s.Reasons), maxReasons)]
	for i, pair := range s.Pairs {
		if s.Verdict == event.Incomplete && pair.Verdict == event.Intact {
			s.Pairs[i] = result.Decide(pair, pair.BytesVerified, s.Reasons)
		}
	}
	if s.Mismatches > s.Dumps {
		s.Notes = []string{"Every mismatch is counted, but triage dumps and lists only a sample of them."}
	}
	return s
}
