package main

import (
	"math/rand/v2"
	"os"
)

// link does what a network may do to whole packets, each to one in so many; 0 is never.
type link struct{ lose, reorder, duplicate int }

// forward shows visit each packet that it does not lose.
func (l link) forward(from, to *os.File, random *rand.Rand, visit func(packet []byte)) {
	oneIn := func(n int) bool { return n > 0 && random.IntN(n) == 0 }
	deliver := func(packet []byte) { _, _ = to.Write(packet) } // a device that is down loses packets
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
