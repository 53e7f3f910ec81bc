package align

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math/bits"
)

// Long equal stretches go through bytes.Equal, a block at a time.
const block = 2048

func word(p []byte, at int) uint64 { return binary.LittleEndian.Uint64(p[at:]) }

// CommonPrefix counts the bytes with which both x and y begin.
func CommonPrefix(x, y []byte) int {
	n, i := min(len(x), len(y)), 0
	for ; i+8 <= n; i += 8 {
		if i == 64 {
			for i+block+8 <= n && bytes.Equal(x[i:i+block], y[i:i+block]) {
				i += block
			}
		}
		if differing := word(x, i) ^ word(y, i); differing != 0 {
			return i + bits.TrailingZeros64(differing)/8
		}
	}
	for i < n && x[i] == y[i] {
		i++
	}
	return i
}

// CommonSuffix counts the bytes with which both x and y end.
func CommonSuffix(x, y []byte) int {
	n := min(len(x), len(y))
	x, y = x[len(x)-n:], y[len(y)-n:]
	i := n
	for ; i >= 8; i -= 8 {
		if i == n-64 {
			for i >= block+8 && bytes.Equal(x[i-block:i], y[i-block:i]) {
				i -= block
			}
		}
		if differing := word(x, i-8) ^ word(y, i-8); differing != 0 {
			return n - i + bits.LeadingZeros64(differing)/8
		}
	}
	for i > 0 && x[i-1] == y[i-1] {
		i--
	}
	return n - i
}

// AllZero says whether p holds nothing but zeros.
func AllZero(p []byte) bool { return len(p) == 0 || p[0] == 0 && CommonPrefix(p, p[1:]) == len(p)-1 }

// Index is bytes.Index, but hunts for the needle's rarest byte, not its first.
// In zero-heavy data that is many times faster.
func Index(hay, needle []byte) int {
	if len(hay) < block || len(needle) == 0 || len(needle) > len(hay) {
		return bytes.Index(hay, needle)
	}
	rare, last, wasted := rarest(hay, needle), len(hay)-len(needle), 0
	for at := 0; at <= last; at++ {
		skip := bytes.IndexByte(hay[at+rare:last+rare+1], needle[rare])
		if skip < 0 {
			break
		}
		at += skip
		matched := CommonPrefix(hay[at:], needle)
		if matched == len(needle) {
			return at
		}
		wasted += 8 + matched/8
		if wasted > at+block {
			if rest := bytes.Index(hay[at:], needle); rest >= 0 {
				return at + rest
			}
			break
		}
	}
	return -1
}

// rarest returns the position in needle of the byte that a sample of hay has least of.
func rarest(hay, needle []byte) int {
	var seen [256]int32
	for i, step := 0, max(len(hay)>>12, 16)|1; i < len(hay); i += step {
		seen[hay[i]]++
	}
	best := 0
	for i, c := range needle[:min(len(needle), block)] {
		if seen[c] < seen[needle[best]] {
			best = i
		}
	}
	return best
}

// surprising says that p[i] repeats neither the byte, the word nor the cache
// line before it. Only such bytes tell one place in the data from another.
func surprising(p []byte, i int) bool {
	return i >= 8 && p[i] != p[i-1] && p[i] != p[i-8] && (i < 64 || p[i] != p[i-64])
}

// surprises yields the indexes of the surprising bytes in a short range.
func (b Buffer) surprises(from, to int) iter.Seq[int] {
	return func(yield func(int) bool) {
		if from >= to {
			return
		}
		start := max(0, from-64)
		p := b.Slice(start, to).Bytes()
		for i := from; i < to; i++ {
			if surprising(p, i-start) && !yield(i) {
				return
			}
		}
	}
}

// informative says whether b[from:to] has at least the given number of surprising bytes.
func informative(b Buffer, from, to, enough int) bool {
	for range b.surprises(from, to) {
		enough--
		if enough == 0 {
			return true
		}
	}
	return false
}
