package align

import (
	"bytes"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

const (
	// A file is read in blocks, of which the latest few are kept.
	fileBlock  = 128 << 10
	keptBlocks = 64
	// A match of longMatch blocks is remembered, and the rest of it is compared in parallel.
	longMatch = 2
	// Each of up to maxReaders then takes at most longestShare blocks at a time.
	maxReaders   = 4
	longestShare = 128
)

// file holds the part of a file that is in use.
type file struct {
	reader          io.ReaderAt
	size, blockSize int
	// matches spare reading a long stretch again, when its damage is named.
	matches []knownMatch

	mu sync.Mutex
	// blocks are in the order of their last use, latest first. Their data is never overwritten.
	blocks []keptBlock
}

type keptBlock struct {
	start int
	data  []byte
}

// knownMatch says that a file's bytes from one index to another stand in a store too, shift bytes later.
type knownMatch struct {
	from, to int
	in       *store
	shift    int
}

// readFailure carries an error from the depth of a search up to Reading.
type readFailure struct{ error }

// Reading runs work, and ends it with an error as soon as a file's buffer cannot be read.
func Reading(work func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case readFailure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	work()
	return nil
}

func (f *file) read(p []byte, at int) {
	if n, err := f.reader.ReadAt(p, int64(at)); n < len(p) {
		panic(readFailure{err})
	}
}

// blockAt returns the block that holds an index, and where it starts.
func (f *file) blockAt(index int) (data []byte, start int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	start = index - index%f.blockSize
	i := slices.IndexFunc(f.blocks, func(b keptBlock) bool { return b.start == start })
	if i < 0 {
		data = make([]byte, min(f.blockSize, f.size-start))
		f.read(data, start)
		i = min(len(f.blocks), keptBlocks-1)
		f.blocks = append(f.blocks[:i], keptBlock{start, data})
	}
	found := f.blocks[i]
	copy(f.blocks[1:], f.blocks[:i])
	f.blocks[0] = found
	return found.data, start
}

// walk compares two buffers, of which one at least is a file's, from their starts or from their ends.
type walk struct {
	x, y     Buffer
	backward bool
}

// part returns the bytes of both that lie between two distances from where the walk begins.
func (w walk) part(from, to int) (x, y Buffer) {
	if w.backward {
		return w.x.Slice(w.x.Len()-to, w.x.Len()-from), w.y.Slice(w.y.Len()-to, w.y.Len()-from)
	}
	return w.x.Slice(from, to), w.y.Slice(from, to)
}

// common counts the equal bytes.
func (w walk) common() (done int) {
	if w.x.store.file == nil {
		w.x, w.y = w.y, w.x
	}
	f, size := w.x.store.file, min(w.x.Len(), w.y.Len())
	long := longMatch * f.blockSize
	done = w.byBlocks(0, min(long, size))
	if done < long {
		return done
	}
	for more := true; more && done < size; {
		if known := w.known(done, size); known > 0 {
			done += known
		} else {
			done, more = w.inParallel(done, size)
		}
	}
	done = w.byBlocks(done, size)
	x, y := w.part(0, done)
	f.matches = append(f.matches, knownMatch{x.from, x.to, y.store, y.from - x.from})
	return done
}

// byBlocks goes on from one distance up to another, and returns where the first difference lies.
func (w walk) byBlocks(done, limit int) int {
	edge, common := Buffer.head, CommonPrefix
	if w.backward {
		edge, common = Buffer.tail, CommonSuffix
	}
	for done < limit {
		x, y := w.part(done, limit)
		p, q := edge(x), edge(y)
		equal := common(p, q)
		done += equal
		if equal < min(len(p), len(q)) {
			break
		}
	}
	return done
}

// known counts the next bytes that an earlier walk found equal.
func (w walk) known(done, limit int) int {
	x, y := w.part(done, limit)
	for _, m := range x.store.file.matches {
		switch {
		case m.in != y.store || m.shift != y.from-x.from:
		case w.backward && m.from < x.to && x.to <= m.to:
			return min(x.Len(), x.to-m.from)
		case !w.backward && m.from <= x.from && x.from < m.to:
			return min(x.Len(), m.to-x.from)
		}
	}
	return 0
}

// inParallel gives each reader a share of the next bytes, and passes the shares that are equal. Shares
// grow with the match, so that little is read in vain.
func (w walk) inParallel(done, limit int) (passed int, all bool) {
	size := w.x.store.file.blockSize
	share := min(max(done/size/16, 1), longestShare) * size
	equal := make([]bool, min(runtime.GOMAXPROCS(0), maxReaders))
	var readers errgroup.Group
	for i := range equal {
		x, y := w.part(min(done+i*share, limit), min(done+(i+1)*share, limit))
		readers.Go(func() error { return Reading(func() { equal[i] = readsEqual(x, y, size) }) })
	}
	if err := readers.Wait(); err != nil {
		panic(readFailure{err})
	}
	if i := slices.Index(equal, false); i >= 0 {
		return done + i*share, false
	}
	return min(done+len(equal)*share, limit), true
}

var scratch = sync.Pool{New: func() any { return new([2][fileBlock]byte) }}

// readsEqual compares two buffers of one length without keeping their blocks. It always reads forward, as disks prefer.
func readsEqual(x, y Buffer, blockSize int) bool {
	blocks := scratch.Get().(*[2][fileBlock]byte)
	defer scratch.Put(blocks)
	for at := int64(0); at < int64(x.Len()); at += int64(blockSize) {
		n, _ := x.ReadAt(blocks[0][:blockSize], at)
		_, _ = y.ReadAt(blocks[1][:blockSize], at)
		if !bytes.Equal(blocks[0][:n], blocks[1][:n]) {
			return false
		}
	}
	return true
}
