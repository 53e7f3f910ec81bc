package inject

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
	"slices"

	"wireproof/internal/event"
)

// zeroSample is how many bytes tell whether data is zero-heavy.
const zeroSample = 512

// window is how many bytes an edit wants to see.
func (p Plan) window() int {
	size := p.Length
	switch p.Kind {
	case event.Displaced, event.Swapped:
		size += p.Distance
	case event.Duplicated:
		size = p.Distance
	case event.Inserted:
		size = 1
	}
	if p.ZeroHeavy {
		size = max(size, zeroSample)
	}
	return int(size)
}

// edit returns a damaged copy of data, which is not empty. Where data falls
// short of the window, the damage shrinks to fit.
func (p Plan) edit(data []byte, random *rand.Rand) []byte {
	length, distance := min(int(p.Length), len(data)), int(p.Distance)
	out := slices.Clone(data)
	switch p.Kind {
	case event.Displaced:
		end := min(length+distance, len(data))
		return slices.Concat(data[length:end], data[:length], data[end:])
	case event.Swapped:
		length = min(length, len(data)/2)
		distance = min(distance, len(data)-length)
		copy(out, data[distance:distance+length])
		copy(out[distance:], data[:length])
	case event.Bitflip:
		out[0] ^= 1 << random.IntN(8)
		if length > 1 {
			out[length-1] ^= 1 << random.IntN(8)
		}
	case event.Zeroed:
		clear(out[:length])
	case event.Overwritten:
		for i := range length {
			out[i] = substitute(data[i], random)
		}
	case event.Dropped:
		return out[length:]
	case event.Duplicated:
		return slices.Insert(out, min(distance, len(data)), data[:length]...)
	case event.Inserted:
		foreign := make([]byte, p.Length)
		for i := range foreign {
			foreign[i] = substitute(data[0], random)
		}
		return append(foreign, data...)
	}
	return out
}

// bitflipLimit is the most changed bits that still read as a bit flip.
const bitflipLimit = 3

// substitute returns a byte that reads as neither a bit flip of b nor a zeroing.
func substitute(b byte, random *rand.Rand) byte {
	for {
		if other := byte(random.Uint32()); other != 0 && bits.OnesCount8(other^b) > bitflipLimit {
			return other
		}
	}
}

// looksLike says whether the change is large enough to be taken for its kind.
func looksLike(kind event.Kind, original, changed []byte) bool {
	if kind == event.Bitflip || len(original) != len(changed) {
		return true
	}
	flipped := 0
	for i := 0; i < len(original) && flipped <= bitflipLimit; i++ {
		flipped += bits.OnesCount8(original[i] ^ changed[i])
	}
	return flipped > bitflipLimit
}

func zeroHeavy(data []byte) bool {
	return len(data) >= zeroSample/2 && 3*bytes.Count(data, []byte{0}) >= len(data)
}
