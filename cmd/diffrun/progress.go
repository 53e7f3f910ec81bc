package diffrun

import (
	"io"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progress counts the bytes that were read of some files, and shows them as a bar on a terminal.
type progress struct {
	// bar is nil where there is no terminal, or too little to read.
	bar   *progressbar.ProgressBar
	total int64
	// left is what the present pair may still add. Damage is read more than once.
	left atomic.Int64
}

func newProgress(terminal io.Writer, total int64) *progress {
	p := &progress{total: total}
	if terminal != nil && total > largeFile {
		// The bar stops drawing once it is full, so it has room for one byte more.
		p.bar = progressbar.NewOptions64(total+1,
			progressbar.OptionSetWriter(terminal),
			progressbar.OptionSetDescription("comparing"),
			progressbar.OptionSetWidth(20),
			progressbar.OptionShowBytes(true),
			progressbar.OptionUseIECUnits(true),
			progressbar.OptionThrottle(100*time.Millisecond))
	}
	return p
}

// nextPair counts what is left of one pair as read, and goes on to files of a size.
func (p *progress) nextPair(size int64) {
	p.add(p.total)
	p.left.Store(size)
}

// add counts bytes that were read. Any goroutine may call it.
func (p *progress) add(n int64) {
	if n = min(n, p.left.Add(-n)+n); n > 0 && p.bar != nil {
		_ = p.bar.Add64(n)
	}
}

// clear makes room for text. The next bytes draw the bar again.
func (p *progress) clear() {
	if p != nil && p.bar != nil {
		_ = p.bar.Clear()
	}
}
