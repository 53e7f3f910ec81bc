// Package turn shares the processors among streams that never block.
package turn

import "runtime"

// queued holds a place for each stream that is in the scheduler's queue.
var queued = make(chan struct{}, runtime.GOMAXPROCS(0))

// Yield lets every other stream that is waiting run first. With runtime.Gosched
// alone, thousands would stand in the scheduler's queue, and a heartbeat or the
// order to stop would wait a second behind them each time that it woke.
func Yield() {
	queued <- struct{}{}
	runtime.Gosched()
	<-queued
}
