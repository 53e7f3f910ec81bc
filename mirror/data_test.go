package mirror_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"wireproof/internal/event"
	"wireproof/mirror"
)

// skipUnderRace leaves out a test that is twenty times slower there, and has no goroutines to check.
func skipUnderRace(t *testing.T) {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok &&
		slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("it runs without -race")
	}
}

type generator func(r *rand.Rand, size int) []byte

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func fill(size int, more func(data []byte) []byte) []byte {
	data := make([]byte, 0, size+512)
	for len(data) < size {
		data = more(data)
	}
	return data[:size:size]
}

func random(r *rand.Rand, size int) []byte {
	return fill(size, func(data []byte) []byte { return binary.LittleEndian.AppendUint64(data, r.Uint64()) })
}

// columns is 64-bit decimals of a narrow range, in runs.
func columns(r *rand.Rand, size int) []byte {
	return fill(size, func(data []byte) []byte {
		value := 2_450_000 + r.Uint64N(3000)
		for range 1 + r.IntN(24) {
			data = binary.LittleEndian.AppendUint64(data, value)
		}
		return data
	})
}

// text is lines from a small vocabulary, so that phrases recur by chance.
func text(r *rand.Rand, size int) []byte {
	words := strings.Fields(
		"the of and to in is that for it with as was on be by at this have from or one had not but what all " +
			"were when we there can an your which their said if do will each about how up " +
			"out them then she many some so these would",
	)
	return fill(size, func(data []byte) []byte {
		if r.IntN(5) == 0 {
			return fmt.Appendf(data, "Content-Type: text/plain\r\nContent-Length: %d\r\n", r.IntN(100_000))
		}
		for range 3 + r.IntN(10) {
			data = append(append(data, words[r.IntN(len(words))]...), ' ')
		}
		return append(data, "\r\n"...)
	})
}

func periodic(cell ...byte) generator {
	return func(_ *rand.Rand, size int) []byte { return bytes.Repeat(cell, size/len(cell)+1)[:size:size] }
}

// fault is a known change to some data.
type fault struct {
	kind                     event.Kind
	offset, length, distance int
}

// spread draws from 1 to most, with each order of magnitude as likely as the next.
func spread(r *rand.Rand, most int) int {
	return min(most, int(math.Exp(r.Float64()*math.Log(float64(most)+1))))
}

// damage applies a fault of the given kind and up to the given length. Wrong bytes come from foreign.
func damage(r *rand.Rand, data []byte, kind event.Kind, longest int, foreign generator) ([]byte, fault) {
	f := fault{kind: kind, length: spread(r, longest)}
	switch kind {
	case event.Bitflip:
		f.length = 1 + r.IntN(8)
	case event.Duplicated:
		f.length = max(f.length, 8)
		f.distance = f.length + r.IntN(2)*spread(r, longest)
	case event.Swapped:
		f.distance = f.length + r.IntN(2)*spread(r, longest)
	case event.Displaced:
		f.distance = f.length + spread(r, longest)
	}
	f.offset = r.IntN(len(data) - f.length - f.distance)
	at, end := f.offset, f.offset+f.length
	changed := slices.Clone(data)
	switch kind {
	case event.Bitflip:
		for _, i := range []int{at, end - 1, at + r.IntN(f.length)}[:min(f.length, 2+r.IntN(2))] {
			changed[i] ^= 1 << r.IntN(8)
		}
	case event.Zeroed:
		clear(changed[at:end])
	case event.Overwritten:
		copy(changed[at:], foreign(r, f.length))
	case event.Truncated:
		f.offset = len(data) - f.length
		changed = changed[:f.offset]
	case event.Dropped:
		changed = slices.Delete(changed, at, end)
	case event.Inserted:
		changed = slices.Insert(changed, at, foreign(r, f.length)...)
	case event.Duplicated:
		f.offset, f.distance = at+f.distance, 0
		changed = slices.Insert(changed, f.offset, data[at:end]...)
	case event.Swapped:
		copy(changed[at:end], data[at+f.distance:])
		copy(changed[at+f.distance:], data[at:end])
	case event.Displaced:
		if r.IntN(2) == 0 {
			f.offset, f.distance = at+f.distance, -f.distance
		}
		changed = displace(data, f.offset, f.length, f.distance)
	}
	return changed, f
}

func displace(data []byte, offset, length, distance int) []byte {
	rest := slices.Delete(slices.Clone(data), offset, offset+length)
	return slices.Insert(rest, offset+distance, data[offset:offset+length]...)
}

func compare(original, changed []byte) event.Diagnosis {
	return mirror.Halves{Original: original, Changed: changed}.Compare(mirror.View{Context: 2, Findings: 50})
}

// rebuild applies findings to the original. It looks at the changed half only
// for bytes that nothing else can supply.
func rebuild(original, changed []byte, findings []event.Finding) []byte {
	type splice struct {
		at, remove, order int64
		insert            []byte
	}
	var splices []splice
	for _, f := range findings {
		s := splice{at: f.Offset, remove: f.Length, order: f.ChangedOffset}
		piece := func(at int64) []byte { return slices.Clone(original[at : at+f.Length]) }
		switch f.Kind {
		case event.Bitflip:
			s.insert = piece(f.Offset)
			for _, bit := range f.Bits {
				s.insert[bit/8] ^= 1 << (bit % 8)
			}
		case event.Zeroed:
			s.insert = make([]byte, f.Length)
		case event.Overwritten, event.Unaligned:
			s.insert = changed[f.ChangedOffset:][:f.ChangedLength]
		case event.Inserted:
			s.remove, s.insert = 0, changed[f.ChangedOffset:][:f.Length]
		case event.Duplicated:
			s.remove, s.insert = 0, piece(*f.CopyOf)
		case event.Swapped:
			s.insert = piece(f.Offset + f.Distance)
			splices = append(splices, splice{f.Offset + f.Distance, f.Length, f.ChangedOffset, piece(f.Offset)})
		case event.Displaced:
			to := f.Offset + f.Distance
			if f.Distance > 0 {
				to += f.Length
			}
			splices = append(splices, splice{to, 0, f.ChangedOffset, piece(f.Offset)})
		}
		splices = append(splices, s)
	}
	slices.SortFunc(splices, func(x, y splice) int {
		return slices.Compare([]int64{x.at, x.remove, x.order}, []int64{y.at, y.remove, y.order})
	})
	var rebuilt []byte
	var done int64
	for _, s := range splices {
		rebuilt = append(append(rebuilt, original[done:s.at]...), s.insert...)
		done = s.at + s.remove
	}
	return append(rebuilt, original[done:]...)
}
