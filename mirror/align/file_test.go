package align

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
)

// inSmallBlocks is a file in which all damage meets the edge of a block.
func inSmallBlocks(r io.ReaderAt, size int) Buffer {
	b := InFile(r, size)
	b.store.file.blockSize = 100
	return b
}

// sample is random bytes, bytes that are mostly zero, or a short period.
func sample(r *rand.Rand, style, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		switch {
		case style == 2:
			data[i] = byte(i % 7)
		case style == 0 || r.IntN(9) == 0:
			data[i] = byte(r.Uint32())
		}
	}
	return data
}

func damaged(r *rand.Rand, data []byte) []byte {
	n := 1 + r.IntN([]int{4, 300, len(data) / 5}[r.IntN(3)])
	at := r.IntN(len(data) - 2*n)
	far := at + n + r.IntN(len(data)-at-2*n)
	head, piece, middle, other, tail := data[:at], data[at:at+n], data[at+n:far], data[far:far+n], data[far+n:]
	return slices.Concat([][][]byte{
		{head, middle, other, tail},
		{head, sample(r, 0, n), piece, middle, other, tail},
		{head, sample(r, 0, n), middle, other, tail},
		{head, make([]byte, n), middle, other, tail},
		{head, other, middle, piece, tail},
		{head, middle, piece, other, tail},
		{head, other, middle, other, tail},
		{head, piece, middle, piece, other, tail},
	}[r.IntN(8)]...)
}

func TestFilesGetTheSameChangesAsMemory(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		a := sample(r, int(seed%3), 30_000)
		b := a
		for range r.IntN(4) {
			b = damaged(r, b)
		}
		want := Compare(InMemory(a), InMemory(b), 100)
		got := Compare(inSmallBlocks(bytes.NewReader(a), len(a)), inSmallBlocks(bytes.NewReader(b), len(b)), 100)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("seed %d: got %+v, want %+v", seed, got, want)
		}
	}
}

// countingReader fails every read that covers the offset bad, unless that is 0.
type countingReader struct {
	data []byte
	bad  int64
	read atomic.Int64
}

var errBadSector = errors.New("bad sector")

func (c *countingReader) ReadAt(p []byte, at int64) (int, error) {
	if c.bad > 0 && at <= c.bad && c.bad < at+int64(len(p)) {
		return 0, errBadSector
	}
	c.read.Add(int64(len(p)))
	return copy(p, c.data[at:]), nil
}

func TestMostlyEqualFilesAreReadAboutOnce(t *testing.T) {
	a := make([]byte, 40<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(a)
	const late = 36 << 20
	for name, parts := range map[string][][]byte{
		"equal":           {a},
		"early insertion": {a[:9], []byte("gained"), a[9:]},
		"loss and a flip": {a[:9], a[5000:late], {a[late] ^ 1}, a[late+1:]},
		"a far swap":      {a[late:][:5000], a[5000:late], a[:5000], a[late+5000:]},
	} {
		original, b := &countingReader{data: a}, slices.Concat(parts...)
		Compare(InFile(original, len(a)), InFile(bytes.NewReader(b), len(b)), 100)
		if read := original.read.Load(); read < int64(len(a)-5000) || read > int64(len(a))*3/2 {
			t.Errorf("%s: read %d bytes of %d", name, read, len(a))
		}
	}
}

func TestAFailedReadEndsTheComparison(t *testing.T) {
	data := make([]byte, 20_000)
	for _, bad := range []int64{0, 1, 150, 9000, 19_999} {
		a := inSmallBlocks(bytes.NewReader(data), len(data))
		b := inSmallBlocks(&countingReader{data: data, bad: bad}, len(data))
		if err := Reading(func() { Compare(a, b, 100) }); errors.Is(err, errBadSector) != (bad > 0) {
			t.Errorf("a bad byte at %d: %v", bad, err)
		}
	}
}
