package report

import (
	"testing"
	"testing/synctest"

	"wireproof/internal/event"
)

func TestAStuckSinkLosesOnlyIntervals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		var intervals, frames uint64
		sink := event.SinkFunc(func(e event.Event) {
			<-stuck
			if m, ok := e.(*event.Mismatch); !ok {
				intervals++
			} else if m.Frame == frames {
				frames++
			}
		})
		queue, interval := NewQueue(sink), &event.Interval{}
		for range maxQueuedIntervals + 1 {
			queue.Emit(interval)
		}
		pushed := make(chan struct{})
		go func() {
			defer close(pushed)
			for frame := range uint64(maxQueuedResults + 1) {
				queue.Emit(&event.Mismatch{Frame: frame})
			}
		}()
		synctest.Wait()
		select {
		case <-pushed:
			t.Error("the queue has no bound")
		default:
		}
		close(stuck)
		<-pushed
		queue.Flush()
		if intervals != maxQueuedIntervals || frames != maxQueuedResults+1 {
			t.Errorf("%d intervals came, and %d mismatches in order", intervals, frames)
		}
	})
}
