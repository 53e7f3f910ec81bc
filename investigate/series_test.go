package investigate

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"wireproof/fleet"
	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/run"
)

// scripted is a Runner whose runs take a second each, and end with its summaries in turn. A nil one cannot begin.
type scripted struct {
	fleet.Runner
	summaries []*event.Summary
	jobs      []run.Job
}

var errHandshake = errors.New("no handshake")

func (r *scripted) Run(_ context.Context, _ run.End, job run.Job) (*event.Summary, error) {
	time.Sleep(time.Second)
	r.jobs = append(r.jobs, job)
	if summary := r.summaries[len(r.jobs)-1]; summary != nil {
		return summary, nil
	}
	return nil, errHandshake
}

func ran(verdict event.Verdict, bytes, dumps int64) *event.Summary {
	return &event.Summary{
		Verdict: verdict, BytesSent: bytes, WireBytes: bytes, Dumps: dumps,
		Pairs: []event.Pair{{Verdict: verdict, BytesVerified: bytes}},
	}
}

func TestOnlyALaterRunIsDialledAgainAndWithinTheBudget(t *testing.T) {
	clean := ran(event.Intact, 1, 0)
	for name, c := range map[string]struct {
		summaries []*event.Summary
		budget    time.Duration
		want      error
	}{
		"a first run":     {[]*event.Summary{nil}, 0, errHandshake},
		"two failures":    {[]*event.Summary{clean, nil, nil, clean}, 0, nil},
		"three failures":  {[]*event.Summary{clean, nil, nil, nil}, 0, errHandshake},
		"past the budget": {[]*event.Summary{clean, nil}, 2 * time.Second, errHandshake},
	} {
		synctest.Test(t, func(t *testing.T) {
			runner := &scripted{summaries: c.summaries}
			s := New(runner, run.End{}, Plan{Budget: c.budget})
			got, err := s.Run(t.Context(), run.Job{}, nil)
			if err == nil {
				got, err = s.Run(t.Context(), run.Job{}, nil)
			}
			if !errors.Is(err, c.want) || len(runner.jobs) != len(c.summaries) || err == nil && len(got.Failed) != 2 {
				t.Errorf("%s: after %d dials, got %+v and %v", name, len(runner.jobs), got, err)
			}
		})
	}
}

func TestTheRunsShareTheRateAndTheDumps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		test, began := settings.Test{Bitrate: 8000, MaxDumps: 5}, time.Now()
		runner := &scripted{summaries: slices.Repeat([]*event.Summary{ran(event.Corrupt, 4000, 3)}, 3)}
		s := New(runner, run.End{}, Plan{Test: test, Budget: time.Minute})
		for i, dumps := range []int{5, 2, 0} {
			got, err := s.Run(t.Context(), run.Job{Test: test}, nil)
			if job := runner.jobs[i]; err != nil || got.Took != time.Second || job.Test.MaxDumps != dumps ||
				job.Parent != s.Summary().Run {
				t.Errorf("run %d was %+v, and gave %+v and %v", i, job, got, err)
			}
		}
		if took := time.Since(began); took != 12*time.Second || s.Left() != 48*time.Second {
			t.Errorf("12,000 bytes at 1,000 a second took %v, and left %v", took, s.Left())
		}
	})
}

func TestARunIsLeftOutOnlyIfItHadNoTimeAndLostNothing(t *testing.T) {
	for name, c := range map[string]struct {
		limit time.Duration
		last  *event.Summary
		want  event.Verdict
	}{
		"no time to send": {time.Millisecond, ran(event.Incomplete, 0, 0), event.Intact},
		"time to send":    {time.Minute, ran(event.Incomplete, 0, 0), event.Incomplete},
		"bytes lost":      {time.Millisecond, ran(event.Incomplete, 1, 0), event.Incomplete},
		"control damage":  {time.Millisecond, ran(event.Corrupt, 0, 0), event.Corrupt},
	} {
		synctest.Test(t, func(t *testing.T) {
			runner := &scripted{summaries: []*event.Summary{ran(event.Intact, 1, 0), c.last}}
			s, job := New(runner, run.End{}, Plan{}), run.Job{Test: settings.Test{Time: settings.Duration(c.limit)}}
			for range runner.summaries {
				if _, err := s.Run(t.Context(), job, nil); err != nil {
					t.Fatal(err)
				}
			}
			if got := s.Summary().Verdict; got != c.want {
				t.Errorf("%s: the series is %s", name, got)
			}
		})
	}
}
