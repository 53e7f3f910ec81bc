package followup

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"wireproof/internal/event"
	"wireproof/internal/link/control"
	"wireproof/internal/settings"
	"wireproof/run/udp"
)

// listener is the receiving end of a simulated run of 10 s, in which no datagram can be sent.
type listener struct {
	// errorsPerSecond is how fast its checksum errors rise.
	errorsPerSecond float64
	// capture is what its capture has seen.
	capture control.Answer
	// damagedAfter is when the run sees damage, unless it is zero.
	damagedAfter time.Duration
}

func (l listener) followUps() (results []string) {
	began := time.Now()
	streams, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	errors := func() int64 { return int64(l.errorsPerSecond * time.Since(began).Seconds()) }
	f := Follower{
		Test: settings.Default(), Alive: context.Background(), Streams: streams, Datagrams: &udp.Client{},
		Events: event.SinkFunc(func(event.Event) {}),
		Ask: func(direction event.Direction, _ control.Question) *control.Answer {
			if direction == event.Reverse {
				return &control.Answer{}
			}
			answer := l.capture
			answer.ChecksumErrors = errors()
			return &answer
		},
		Statuses: func() (_, _ control.Status) { return control.Status{}, control.Status{ChecksumErrors: errors()} },
		Pairs: func() []event.Pair {
			if l.damagedAfter == 0 || time.Since(began) < l.damagedAfter {
				return nil
			}
			return []event.Pair{{Direction: event.Forward, Mismatches: 1}}
		},
		Record: func(r control.FollowUp) { results = append(results, string(r.Outcome)+" by "+string(r.By)) },
	}
	f.Watch(context.Background())
	return results
}

func TestARiseIsFollowedUpOnceAndClaimsOnlyWhatWasShown(t *testing.T) {
	unsettled, cleared := []string{"unsettled by datagrams"}, []string{"not_ours by capture"}
	whole := control.Answer{Captured: 1000}
	for name, c := range map[string]struct {
		listener
		want []string
	}{
		"no errors":                    {listener{capture: whole}, nil},
		"damage was seen before":       {listener{10, whole, time.Millisecond}, nil},
		"the capture finds damage":     {listener{10, whole, time.Second}, []string{"ours by capture"}},
		"the capture finds none":       {listener{10, whole, 0}, cleared},
		"it missed a few packets":      {listener{10, control.Answer{Captured: 900, Missed: 100}, 0}, cleared},
		"it missed most":               {listener{10, control.Answer{Captured: 100, Missed: 900}, 0}, unsettled},
		"it saw none of the run":       {listener{10, control.Answer{}, 0}, unsettled},
		"no error came in its time":    {listener{0.25, whole, 0}, unsettled},
		"it cannot start":              {listener{10, control.Answer{Error: "no permission"}, 0}, unsettled},
		"the error comes with the end": {listener{0.101, whole, 0}, unsettled},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := c.followUps(); !cmp.Equal(got, c.want) {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		})
	}
}

func TestAPairHasItsReceiversCountAndTheLatestEvidence(t *testing.T) {
	listener := control.Status{ChecksumErrors: 3, Final: &event.Host{TCPChecksumErrors: new(int64(7))}}
	ours := event.FollowUp{By: event.ByCapture, Outcome: event.Ours}
	unsettled := event.FollowUp{By: event.ByDatagrams, Outcome: event.Unsettled}
	forward, reverse := event.Pair{Direction: event.Forward}, event.Pair{Direction: event.Reverse}
	discarded := event.Pair{Direction: event.Forward, Discarded: 1}
	counting := func(f event.FollowUp, errors int64) *event.FollowUp {
		f.ChecksumErrors = errors
		return &f
	}
	for name, c := range map[string]struct {
		pair  event.Pair
		found control.FollowUp
		want  *event.FollowUp
	}{
		"the final count":        {forward, result(event.Forward, unsettled), counting(unsettled, 7)},
		"the dialler's count":    {reverse, result(event.Reverse, unsettled), counting(unsettled, 2)},
		"the other direction's":  {reverse, result(event.Forward, unsettled), nil},
		"damage that got past":   {forward, result(event.Forward, ours), nil},
		"a later, discarded one": {discarded, result(event.Forward, unsettled), counting(ours, 7)},
	} {
		dialer := control.Status{ChecksumErrors: 2, FollowUps: []control.FollowUp{c.found}}
		if diff := cmp.Diff(c.want, Of(c.pair, dialer, listener)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func result(direction event.Direction, found event.FollowUp) control.FollowUp {
	return control.FollowUp{Direction: direction, FollowUp: found}
}
