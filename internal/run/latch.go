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
