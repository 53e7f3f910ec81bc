package recheck

import (
	"testing"

	"wireproof/internal/event"
)

// One run of a triage may end before its first interval. It did not take as long as all the runs.
func TestAPairWithoutIntervalsIsNotGivenTheWholeTime(t *testing.T) {
	a, b := event.Node{Name: "a"}, event.Node{Name: "b"}
	long := event.Pair{Sender: a, Receiver: b, Direction: event.Forward, Verdict: event.Corrupt, BytesVerified: 1e9}
	brief := event.Pair{Sender: b, Receiver: a, Direction: event.Reverse, Verdict: event.Corrupt, BytesVerified: 1e6}
	sum := &event.Summary{Command: "wireproof triage b", Pairs: []event.Pair{long, brief}}
	sum.Time, sum.Seconds = at(20), 20
	interval := &event.Interval{Seconds: 19, Pairs: []event.Pair{long}}
	interval.Time = at(19)

	var log Log
	for _, want := range [][2]float64{{20, 20}, {19, 0}} {
		d, err := log.Damage(sum)
		if err != nil {
			t.Fatal(err)
		}
		if got := [2]float64{d.Subjects[0].seconds, d.Subjects[1].seconds}; got != want {
			t.Errorf("with %d intervals, the pairs took %v s, want %v", len(log.intervals), got, want)
		}
		log.Emit(interval)
	}
}
