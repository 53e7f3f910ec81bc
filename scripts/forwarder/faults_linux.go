package main

import "math/rand/v2"

var faults = map[string]func(segment){
	"none":    func(segment) {},
	"shift":   segment.shift,
	"stale":   func(s segment) { s.replaceLine(s.before) },
	"foreign": func(s segment) { s.replaceLine(s.foreign) },
	"blank":   func(s segment) { s.replaceLine(new(packet)) },
	"words":   segment.swapWords,
	"column":  segment.flipColumn,
	"bit":     func(s segment) { s.flip(0) },
	"burst":   segment.burst,
	"triplet": func(s segment) { s.flip(0, 39, 58) }, // a 64b/66b descrambler makes these of one line error
	"stuck":   segment.stickBit,
}

// segment is one packet that a fault may change from start, its payload, on.
type segment struct {
	*rand.Rand
	data  []byte
	start int
	// before is the flow's previous segment; foreign is another flow's, or nil.
	before, foreign *packet
}

// place picks where some bytes of payload begin, aligned in the packet's buffer.
func (s segment) place(size, alignment int) int {
	first, last := (s.start+alignment-1)/alignment, (mtu-size)/alignment
	return alignment * (first + s.IntN(last-first+1))
}

// shift loses a byte, and gains a zero 600 to 820 bytes on.
func (s segment) shift() {
	distance := 600 + s.IntN(221)
	span := s.data[s.place(distance+1, 1):][:distance+1]
	copy(span, span[1:])
	span[distance] = 0
}

// replaceLine takes one cache line from the same place in another buffer.
func (s segment) replaceLine(from *packet) {
	const lineSize = 64
	if at := s.place(lineSize, lineSize); from != nil {
		copy(s.data[at:at+lineSize], from[at:])
	}
}

// swapWords exchanges two 16-bit words, which never changes the sum.
func (s segment) swapWords() {
	a, b := (*[2]byte)(s.data[s.place(2, 2):]), (*[2]byte)(s.data[s.place(2, 2):])
	*a, *b = *b, *a
}

// flipColumn flips the same bit of two 16-bit words, as a bad data line would.
func (s segment) flipColumn() {
	lane, bit := s.IntN(2), byte(1)<<s.IntN(8)
	s.data[s.place(2, 2)+lane] ^= bit
	s.data[s.place(2, 2)+lane] ^= bit
}

// flip inverts bits at these rising distances from a random one, least
// significant bit first.
func (s segment) flip(distances ...int) {
	first := 8*s.start + s.IntN(8*(mtu-s.start)-distances[len(distances)-1])
	for _, distance := range distances {
		s.data[(first+distance)/8] ^= 1 << ((first + distance) % 8)
	}
}

// burst inverts two bits up to 31 apart, and each between them by chance.
func (s segment) burst() {
	distances, last := []int{0}, 1+s.IntN(31)
	for distance := 1; distance <= last; distance++ {
		if distance == last || s.IntN(2) == 0 {
			distances = append(distances, distance)
		}
	}
	s.flip(distances...)
}

// stickBit sets one fixed bit of the buffer, as a bad memory cell would.
func (s segment) stickBit() { s.data[777] |= 0x10 }
