package investigate

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"wireproof/internal/event"
	"wireproof/internal/settings"
	"wireproof/run"
)

// logged returns a log that reports once a second, and the events that it publishes.
func logged() (*log, *[]event.Event) {
	published := new([]event.Event)
	sink := event.SinkFunc(func(e event.Event) { *published = append(*published, e) })
	return newLog(run.End{Events: sink}, Plan{Command: "wireproof triage vm2", Test: settings.Default()}), published
}

func TestShortRunsLookLikeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, log := logged()
		for range 6 {
			events, child := s.endFor(nil).Events, event.Header{Run: run.NewID(), Parent: s.id}
			events.Emit(&event.Start{Header: child, Role: event.Dialer, Command: "wireproof send vm2", Bytes: 100})
			time.Sleep(400 * time.Millisecond)
			events.Emit(&event.Interval{Header: child, Pairs: []event.Pair{{BytesVerified: 100, Mismatches: 1}}})
		}
		header := func(name string, ago time.Duration) event.Header {
			return event.Header{Event: name, Schema: event.Schema, Run: s.id, Time: time.Now().Add(-ago)}
		}
		interval := func(ago time.Duration, elapsed float64) *event.Interval {
			return &event.Interval{
				Header: header("interval", ago), Role: event.Coordinator, Seconds: 1.2, Elapsed: elapsed,
				BytesVerified: 300, Mismatches: 3, Pairs: []event.Pair{{BytesVerified: 300, Mismatches: 3}},
			}
		}
		want := []event.Event{
			&event.Start{
				Header: header("start", 2400*time.Millisecond), Role: event.Coordinator, Command: s.plan.Command,
			},
			interval(1200*time.Millisecond, 1.2), interval(0, 2.4),
		}
		if diff := cmp.Diff(want, *log); diff != "" {
			t.Error(diff)
		}
	})
}

func TestEveryMismatchIsSeenAndEveryDumpListed(t *testing.T) {
	s, log := logged()
	seen := 0
	events := s.endFor(func(*event.Mismatch) { seen++ }).Events
	for range 2 * maxListed {
		events.Emit(&event.Mismatch{})
	}
	dumped := &event.Mismatch{Dump: new("late.dump")}
	events.Emit(dumped)
	if seen != 2*maxListed+1 || len(*log) != maxListed+1 || (*log)[maxListed] != dumped {
		t.Errorf("%d mismatches were seen, and %d listed", seen, len(*log))
	}
}

func TestANoticeThatEveryRunRepeatsIsGivenOnce(t *testing.T) {
	s, log := logged()
	for _, message := range []string{"capturing", "following up", "capturing"} {
		s.endFor(nil).Events.Emit(&event.Notice{Message: message})
	}
	if len(*log) != 2 {
		t.Errorf("%d notices were given", len(*log))
	}
}
