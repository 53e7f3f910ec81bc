package main

import (
	"bytes"
	"math/rand/v2"
	"os"
	"time"
)

// impairment is what a network may do to whole packets, each to one in so many; 0 is never.
type impairment struct {
	lose, reorder, duplicate int
	delay                    time.Duration
}

// delayed holds each packet back before deliver gets it, and loses those past a full queue.
func delayed(delay time.Duration, deliver func([]byte)) func([]byte) {
	type queued struct {
		due    time.Time
		packet []byte
	}
	queue := make(chan queued, 1<<15)
	go func() {
		for next := range queue {
			time.Sleep(time.Until(next.due))
			deliver(next.packet)
		}
	}()
	return func(packet []byte) {
		select {
		case queue <- queued{time.Now().Add(delay), bytes.Clone(packet)}:
		default:
		}
	}
}

// forward shows visit each packet that it does not lose.
func (l impairment) forward(from, to *os.File, random *rand.Rand, visit func(packet []byte)) {
	oneIn := func(n int) bool { return n > 0 && random.IntN(n) == 0 }
	deliver := func(packet []byte) { _, _ = to.Write(packet) } // a device that is down loses packets
	if l.delay > 0 {
		deliver = delayed(l.delay, deliver)
	}
	var buffer, held = make([]byte, mtu), []byte(nil)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if oneIn(l.lose) {
			continue
		}
		packet := buffer[:n]
		visit(packet)
		if len(held) == 0 && oneIn(l.reorder) {
			held = append(held, packet...)
			continue
		}
		deliver(packet)
		if oneIn(l.duplicate) {
			deliver(packet)
		}
		if len(held) > 0 {
			deliver(held)
			held = held[:0]
		}
	}
}
