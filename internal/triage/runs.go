package triage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"wireproof/internal/blame"
	"wireproof/internal/event"
	"wireproof/internal/phrase"
	"wireproof/internal/session"
	"wireproof/internal/settings"
)

var (
	errBudget = errors.New("--budget ran out")
	errPeer   = errors.New("the receiver was lost")
	errSignal = errors.New("the triage was interrupted")
)

const (
	// maxUnreached lets one handshake fail, as it may on a faulty path.
	maxUnreached = 2
	maxReasons   = 3
)

// result is what one run showed.
type result struct {
	test settings.Test
	// summary is nil if the run did not begin.
	summary *event.Summary
	// err says why the run did not begin, or did not end well.
	err error
	exposure
	sightings
}

func (r *result) damaged() bool { return r.summary != nil && r.summary.Mismatches > 0 }

// run runs a test up to its first damage, and counts it into the total.
func (t *triage) run(test settings.Test, dumps int) *result {
	r := &result{test: test, err: t.stopped()}
	if most := t.Job.Test.Bitrate; r.err == nil && most > 0 && (test.Bitrate == 0 || test.Bitrate > most) {
		r.err = fmt.Errorf("it would exceed -b %v", most)
	}
	if r.err != nil {
		return r
	}
	job := t.Job
	if job.Parent, job.Test = t.feed.id, test; test.PayloadFile != t.Job.Test.PayloadFile {
		job.File = t.Files[test.PayloadFile]
	}
	job.Test.OnMismatch, job.Test.Reconnect = settings.Abort, false
	job.Test.MaxDumps = min(dumps, t.Job.Test.MaxDumps-int(t.total.Dumps))
	began := time.Now()
	if r.summary, r.err = t.Dial(t.ctx, t.feed.listen(&r.sightings), job); r.err != nil {
		t.failed(r.err)
		return r
	}
	t.count(r)
	t.keepPace(began, r.summary.WireBytes)
	return r
}

// keepPace holds a row of short runs to -b, as each sends its first batch at once.
func (t *triage) keepPace(began time.Time, sent int64) {
	if most := t.Job.Test.Bitrate; most > 0 {
		select {
		case <-time.After(time.Until(began.Add(seconds(8 * float64(sent) / float64(most))))):
		case <-t.ctx.Done():
		}
	}
}

// limitOf is how long one run of a test may be: -t, unless an overlay sets it.
func (t *triage) limitOf(test settings.Test) time.Duration {
	if test.Limit() > 0 {
		return test.Limit()
	}
	return t.limit
}

func (t *triage) failed(err error) {
	if errors.Is(err, session.ErrUnreachable) {
		t.lose(phrase.Cause(err))
		if t.unreached++; t.unreached == maxUnreached {
			t.giveUp(errPeer)
		}
	}
}

func (t *triage) count(r *result) {
	s := r.summary
	t.unreached = 0
	r.exposure = exposure{float64(s.BytesVerified), s.Seconds, float64(s.Connections)}
	if s.Verdict == event.Incomplete {
		r.err = fmt.Errorf("the run was incomplete: %s", strings.Join(s.Reasons, "; "))
		// A run that ended before it could send anything has lost nothing.
		brief := t.stopped() != nil || r.test.Limit() > 0 && r.test.Limit() < time.Second
		if brief && s.BytesSent == 0 && t.total.Verdict != "" {
			r.err = t.stopped()
			return
		}
	}
	t.total.Loopback = s.Loopback
	t.total.Add(s)
	for _, reason := range s.Reasons {
		t.lose(reason)
	}
}

func (t *triage) lose(reason string) {
	t.total.Verdict = t.total.Verdict.Worse(event.Incomplete)
	if len(t.total.Reasons) < maxReasons && !slices.Contains(t.total.Reasons, reason) {
		t.total.Reasons = append(t.total.Reasons, reason)
	}
}

// stopped says why no more runs can begin, if none can.
func (t *triage) stopped() error {
	err := context.Cause(t.ctx)
	if err == nil || errors.Is(err, errBudget) || errors.Is(err, errPeer) {
		return err
	}
	return errSignal
}

func (t *triage) summary() *event.Summary {
	s := &t.total
	s.Run, s.Role, s.Command, s.Notes = t.feed.id, event.Coordinator, t.Command, nil
	for i := range s.Pairs {
		if pair := &s.Pairs[i]; s.Verdict == event.Incomplete && pair.Verdict == event.Intact {
			pair.Verdict, pair.Reason = event.Incomplete, s.Reasons[0]
		}
	}
	s.Suspects = blame.Suspects(s.Pairs)
	if s.Mismatches > s.Dumps {
		s.Notes = []string{"Every mismatch is counted, but triage dumps and lists only a sample of them."}
	}
	return event.Stamp(s)
}
