package align

import (
	"io"
	"iter"
	"slices"
)

// Buffer is a range of bytes, which lie in memory or are read from a file as they are needed. Like a
// slice, it is cheap to copy and to cut. Code that uses a file's buffer must run within Reading.
type Buffer struct {
	store    *store
	from, to int
}

// store has either all of the data, or a file.
type store struct {
	data []byte
	file *file
}

// InMemory returns a buffer of data, which it does not copy.
func InMemory(data []byte) Buffer { return Buffer{&store{data: data}, 0, len(data)} }

// InFile returns a buffer of the first size bytes of r, of which it keeps a few megabytes in memory.
func InFile(r io.ReaderAt, size int) Buffer {
	return Buffer{&store{file: &file{reader: r, size: size, blockSize: fileBlock}}, 0, size}
}

// Len counts the bytes.
func (b Buffer) Len() int { return b.to - b.from }

// Offset is where b begins in the buffer that it was first cut from.
func (b Buffer) Offset() int { return b.from }

// Slice is b[from:to].
func (b Buffer) Slice(from, to int) Buffer {
	if from < 0 || from > to || to > b.Len() {
		panic("align: slice out of range")
	}
	return Buffer{b.store, b.from + from, b.from + to}
}

// From is b[from:].
func (b Buffer) From(from int) Buffer { return b.Slice(from, b.Len()) }

// First returns the first n bytes, or all if there are fewer.
func (b Buffer) First(n int) Buffer { return b.Slice(0, min(n, b.Len())) }

// At is b[i].
func (b Buffer) At(i int) byte {
	if b.store.file == nil {
		return b.store.data[b.from+i]
	}
	return b.From(i).head()[0]
}

// Bytes returns all of b at once, so b should be short. The caller must not change them.
func (b Buffer) Bytes() []byte {
	if head := b.head(); len(head) == b.Len() {
		return head
	}
	data := make([]byte, 0, b.Len())
	for rest := b; rest.Len() > 0; rest = b.From(len(data)) {
		data = append(data, rest.head()...)
	}
	return data
}

// Pieces cuts b into pieces of a size, and a shorter last one. It yields each after its index in b.
func (b Buffer) Pieces(size int) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for at := 0; at < b.Len(); at += size {
			if !yield(at, b.From(at).First(size).Bytes()) {
				return
			}
		}
	}
}

// Piece is a good size for Pieces. It holds whole words.
const Piece = 32 << 10

// head and tail return as much of each end as lies in memory in one piece.
func (b Buffer) head() []byte {
	if b.store.file == nil || b.Len() == 0 {
		return b.inMemory()
	}
	data, start := b.store.file.blockAt(b.from)
	return data[b.from-start : min(len(data), b.to-start)]
}

func (b Buffer) tail() []byte {
	if b.store.file == nil || b.Len() == 0 {
		return b.inMemory()
	}
	data, start := b.store.file.blockAt(b.to - 1)
	return data[max(0, b.from-start) : b.to-start]
}

func (b Buffer) inMemory() []byte {
	if b.Len() == 0 {
		return nil
	}
	return b.store.data[b.from:b.to:b.to]
}

// ReadAt implements io.ReaderAt.
func (b Buffer) ReadAt(p []byte, at int64) (n int, err error) {
	part := b.From(min(int(at), b.Len())).First(len(p))
	if f := b.store.file; f != nil {
		f.read(p[:part.Len()], part.from)
	} else {
		copy(p, part.inMemory())
	}
	if part.Len() < len(p) {
		err = io.EOF
	}
	return part.Len(), err
}

// Reader reads b from its start.
func (b Buffer) Reader() io.Reader { return io.NewSectionReader(b, 0, int64(b.Len())) }

// CommonPrefix counts the bytes with which both b and other begin.
func (b Buffer) CommonPrefix(other Buffer) int {
	if b.store.file == nil && other.store.file == nil {
		return CommonPrefix(b.inMemory(), other.inMemory())
	}
	return walk{x: b, y: other}.common()
}

// CommonSuffix counts the bytes with which both b and other end.
func (b Buffer) CommonSuffix(other Buffer) int {
	if b.store.file == nil && other.store.file == nil {
		return CommonSuffix(b.inMemory(), other.inMemory())
	}
	return walk{x: b, y: other, backward: true}.common()
}

// Equal says that both hold the same bytes.
func (b Buffer) Equal(other Buffer) bool {
	return b.Len() == other.Len() && b.CommonPrefix(other) == b.Len()
}

func (b Buffer) leadingZeros() int {
	if b.Len() == 0 || b.At(0) != 0 {
		return 0
	}
	return 1 + b.CommonPrefix(b.From(1))
}

func (b Buffer) trailingZeros() int {
	if b.Len() == 0 || b.At(b.Len()-1) != 0 {
		return 0
	}
	return 1 + b.CommonSuffix(b.First(b.Len()-1))
}

func (b Buffer) allZero() bool { return b.leadingZeros() == b.Len() }

// index returns where needle first stands in b, or -1.
func (b Buffer) index(needle Buffer) int {
	if b.store.file == nil && needle.store.file == nil || needle.Len() <= sureLength {
		return b.indexBytes(needle.Bytes())
	}
	// A long needle is found by a probe. After a false hit, the probe moves to where that failed.
	const probeSize = 128
	probe, last := landmark(needle, 0, probeSize), b.Len()-needle.Len()
	for at, wasted := 0, 0; at <= last && wasted < 4*b.Len(); at++ {
		skip := b.Slice(at+probe, last+probe+probeSize).indexBytes(needle.Slice(probe, probe+probeSize).Bytes())
		if skip < 0 {
			break
		}
		at += skip
		matched := b.From(at).CommonPrefix(needle)
		if matched == needle.Len() {
			return at
		}
		probe, wasted = min(max(0, matched-probeSize/2), needle.Len()-probeSize), wasted+matched+probeSize
	}
	return -1
}

func (b Buffer) indexBytes(needle []byte) int {
	for at := 0; at+len(needle) <= b.Len(); {
		head := b.From(at).head()
		if skip := Index(head, needle); skip >= 0 {
			return at + skip
		}
		end := at + len(head)
		seam := max(at, end-len(needle)+1)
		if skip := Index(b.Slice(seam, min(b.Len(), end+len(needle)-1)).Bytes(), needle); skip >= 0 {
			return seam + skip
		}
		at = end
	}
	return -1
}

// concat returns one buffer after another, and copies them only if they are short.
func concat(first, second Buffer) Buffer {
	size := first.Len() + second.Len()
	if size <= fileBlock {
		return InMemory(slices.Concat(first.Bytes(), second.Bytes()))
	}
	return InFile(joined{first, second}, size)
}

type joined struct{ first, second Buffer }

func (j joined) ReadAt(p []byte, at int64) (int, error) {
	n, _ := j.first.ReadAt(p, at)
	more, err := j.second.ReadAt(p[n:], max(0, at-int64(j.first.Len())))
	return n + more, err
}
