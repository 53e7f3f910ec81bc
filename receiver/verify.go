// Package receiver verifies streams of frames, whatever carries them. Package
// evidence keeps what it finds, and package capture the packets.
package receiver

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"wireproof/internal/frame"
	"wireproof/internal/frame/payload"
)

// Tally is how far a stream has been verified. Any goroutine may read it.
type Tally struct {
	// Verified counts the payload of the intact frames, by pattern.
	Verified [payload.NotGenerated + 1]atomic.Int64
	// Due is the offset of the next frame. It is kept only after damage, which may have lost bytes.
	Due atomic.Int64
}

// Verify reads a stream to its end, or until damaged returns an error.
func Verify(reader *frame.Reader, stream frame.Stream, tally *Tally, damaged func(*frame.Damage) error) error {
	for clean := true; ; {
		intact, damage, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if clean = clean && damage == nil; !clean {
			tally.Due.Store(reader.Due().Offset)
		}
		if damage == nil {
			tally.Verified[stream.PatternAt(intact.Mark)].Add(int64(len(intact.Payload)))
		} else if err := damaged(damage); err != nil {
			return err
		}
	}
}

// shortReads are sizes that fit no segment, page or frame.
var shortReads = [...]int{1, 7, 511, 1447, 4097, 16<<10 - 1, 3, 32<<10 + 1}

type slowReader struct {
	source  io.Reader
	stopped <-chan struct{}
	reads   int
}

// Slowly makes short reads with pauses, so that the sender meets a full window.
// Once ctx ends it reads at full speed, so that the run can drain.
func Slowly(ctx context.Context, source io.Reader) io.Reader {
	return &slowReader{source: source, stopped: ctx.Done()}
}

func (r *slowReader) Read(buffer []byte) (int, error) {
	select {
	case <-r.stopped:
		return r.source.Read(buffer)
	default:
	}
	r.reads++
	turn := r.reads % len(shortReads)
	if turn == 0 {
		time.Sleep(2 * time.Millisecond)
	}
	return r.source.Read(buffer[:min(len(buffer), shortReads[turn])])
}
