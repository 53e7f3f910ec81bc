package udp

import (
	"errors"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/net/ipv4"
)

// batch is some frames of one flow, and their memory.
type batch struct {
	flow     *flow
	messages []ipv4.Message
	memory   []byte
}

// writers share out the kernel's work, which is most of what a datagram costs.
// A flow keeps to one of them, and so stays in order.
type writers struct {
	queues           []chan *batch
	free             chan *batch
	pending, running sync.WaitGroup
	tooLarge         atomic.Bool
}

func startWriters(flows, frames, size int) *writers {
	count := min(flows, processors())
	w := &writers{free: make(chan *batch, 2*count)}
	for range cap(w.free) {
		b := &batch{memory: make([]byte, frames*size), messages: make([]ipv4.Message, frames)}
		for i := range b.messages {
			b.messages[i].Buffers = make([][]byte, 1)
		}
		w.free <- b
	}
	for range count {
		queue := make(chan *batch, cap(w.free))
		w.queues = append(w.queues, queue)
		w.running.Go(func() { w.serve(queue) })
	}
	return w
}

func (w *writers) serve(queue <-chan *batch) {
	for b := range queue {
		if errors.Is(b.flow.route.Load().write(b.messages), syscall.EMSGSIZE) {
			w.tooLarge.Store(true)
		}
		w.free <- b
		w.pending.Done()
	}
}

// take waits for a batch to fill. The caller must write it.
func (w *writers) take(f *flow, frames int) *batch {
	b := <-w.free
	b.flow, b.messages = f, b.messages[:frames]
	return b
}

func (w *writers) write(b *batch) {
	w.pending.Add(1)
	w.queues[int(b.flow.index)%len(w.queues)] <- b
}

func (w *writers) flush() { w.pending.Wait() }

func (w *writers) stop() {
	for _, queue := range w.queues {
		close(queue)
	}
	w.running.Wait()
}
