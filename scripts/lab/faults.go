//go:build linux

package lab

import "math/rand/v2"

// Fault changes a packet on a Wire.
type Fault func(Packet)

// The faults of the wire. Harmless is the control: it strikes, and changes nothing.
var (
	Harmless Fault = func(Packet) {}
	Shift    Fault = Packet.shift
	Stale    Fault = func(p Packet) { p.replaceLine(p.before) }
	Foreign  Fault = func(p Packet) { p.replaceLine(p.foreign) }
	Blank    Fault = func(p Packet) { p.replaceLine(new(fullPacket)) }
	Words    Fault = Packet.swapWords
	Column   Fault = Packet.flipColumn
	Bit      Fault = func(p Packet) { p.flip(0) }
	Burst    Fault = Packet.burst
	Triplet  Fault = func(p Packet) { p.flip(0, 39, 58) } // a 64b/66b descrambler makes these of one line error
	Stuck    Fault = Packet.stickBit
)

// FaultsByName has each fault that changes something.
var FaultsByName = map[string]Fault{
	"shift": Shift, "stale": Stale, "foreign": Foreign, "blank": Blank, "words": Words, "column": Column,
	"bit": Bit, "burst": Burst, "triplet": Triplet, "stuck": Stuck,
}

// Packet is a full IP packet, whose payload a fault may change.
type Packet struct {
	*rand.Rand
	Data []byte
	// Start is where the payload of TCP or UDP begins.
	Start int
	// before is the flow's previous packet; foreign is another flow's, or nil.
	before, foreign *fullPacket
}

// place picks where some bytes of payload begin, aligned in the packet's buffer.
func (p Packet) place(size, alignment int) int {
	first, last := (p.Start+alignment-1)/alignment, (mtu-size)/alignment
	return alignment * (first + p.IntN(last-first+1))
}

// shift loses a byte, and gains a zero 600 to 820 bytes on.
func (p Packet) shift() {
	distance := 600 + p.IntN(221)
	span := p.Data[p.place(distance+1, 1):][:distance+1]
	copy(span, span[1:])
	span[distance] = 0
}

// replaceLine takes one cache line from the same place in another buffer.
func (p Packet) replaceLine(from *fullPacket) {
	const lineSize = 64
	if at := p.place(lineSize, lineSize); from != nil {
		copy(p.Data[at:at+lineSize], from[at:])
	}
}

// swapWords exchanges two 16-bit words, which never changes the sum.
func (p Packet) swapWords() {
	a, b := (*[2]byte)(p.Data[p.place(2, 2):]), (*[2]byte)(p.Data[p.place(2, 2):])
	*a, *b = *b, *a
}

// flipColumn flips the same bit of two 16-bit words, as a bad data line would.
func (p Packet) flipColumn() {
	lane, bit := p.IntN(2), byte(1)<<p.IntN(8)
	p.Data[p.place(2, 2)+lane] ^= bit
	p.Data[p.place(2, 2)+lane] ^= bit
}

// flip inverts bits at these rising distances from a random one, least
// significant bit first.
func (p Packet) flip(distances ...int) {
	first := 8*p.Start + p.IntN(8*(mtu-p.Start)-distances[len(distances)-1])
	for _, distance := range distances {
		p.Data[(first+distance)/8] ^= 1 << ((first + distance) % 8)
	}
}

// burst inverts two bits up to 31 apart, and each between them by chance.
func (p Packet) burst() {
	distances, last := []int{0}, 1+p.IntN(31)
	for distance := 1; distance <= last; distance++ {
		if distance == last || p.IntN(2) == 0 {
			distances = append(distances, distance)
		}
	}
	p.flip(distances...)
}

// stickBit sets one fixed bit of the buffer, as a bad memory cell would.
func (p Packet) stickBit() { p.Data[777] |= 0x10 }
