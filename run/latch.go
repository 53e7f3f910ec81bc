package run

import "sync"

// latch is a flag that goroutines can wait for.
type latch struct {
	opened chan struct{}
	open   func()
}

func newLatch() latch {
	opened := make(chan struct{})
	return latch{opened, sync.OnceFunc(func() { close(opened) })}
}

func (l latch) isOpen() bool {
	select {
	case <-l.opened:
		return true
	default:
		return false
	}
}

// signal wakes one goroutine, however often it was raised.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
